"""From what the user typed as DATA to its photos, by role."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from edge.core.errors import UserError
from edge.data import LAYOUT, Part, Skipped
from edge.data.archive import bare_name, unpacked
from edge.data.folders import as_label, class_photos, is_class, is_taught, past_wrappers
from edge.data.groups import with_augmented_grouped
from edge.data.layout import in_file, in_folder
from edge.data.merge import classes_of, merged
from edge.data.names import FILLERS, UNLABELLED, class_key, role_of
from edge.data.review import is_review, with_reviews
from edge.util.files import as_given
from edge.util.listing import listed_once, subfolders

NO_LABEL = "marks pictures that have no label; rename it if it is a class"
CLASS_OR_SET = (
    "may be one class, or a folder of classes. Name it as DATA if it holds classes; "
    "else put its photos straight into it."
)


@listed_once()
def find_datasets(paths: Sequence[Path], skipped: Skipped) -> dict[str, Part]:
    """Several sets, merged by class name. What is not split is "train", unless it is named val or test."""
    paths = list({path.resolve(): path for path in paths}.values())
    if reviews := list(filter(is_review, paths)):
        others = [path for path in paths if path not in reviews]
        return with_reviews(find_datasets(others, skipped) if others else {}, reviews, skipped)
    if len(paths) == 1:
        return find_dataset(paths[0], skipped)
    # Each set tells which of the others' folders are classes: by its own folders, until it has been read.
    classes = {path: _likely_classes(path) for path in paths}

    def known_to(path: Path) -> set[str]:
        return {name for other, names in classes.items() if other != path for name in names}

    found = {}
    for path in sorted(paths, key=_is_wrapped):
        found[path] = _beside_others(path, skipped, known_to(path))
        classes[path] = classes_of(found[path])
    for path in paths:
        _refuse_lone_folder(path, found[path], known_to(path))
    return merged([found[path] for path in paths])


def require_train(paths: Sequence[Path], parts: dict[str, Part]) -> None:
    if "train" not in parts:
        named = " and ".join(map(str, paths))
        raise UserError(f"{named} has {' and '.join(parts)} photos but no train folder. Add one.")


def _is_wrapped(path: Path) -> bool:
    return path.is_dir() and (not subfolders(path) or past_wrappers(path) != path)


def _likely_classes(path: Path) -> set[str]:
    if not (folder := unpacked(path)).is_dir():
        return set()
    root = past_wrappers(folder)
    splits = [inner for inner in subfolders(root) if role_of(inner.name)]
    return {inner.name for each in splits or [root] for inner in subfolders(each)}


def _beside_others(path: Path, skipped: Skipped, known: Collection[str]) -> dict[str, Part]:
    if path.is_dir() and is_class(path, known) and not any(is_class(f, known) for f in subfolders(path)):
        photos = class_photos(as_label(path.name, path.parent), path, skipped)
        return with_augmented_grouped({role_of(path.parent.name) or "train": Part(photos, str(path))})
    parts = find_dataset(path, skipped, known)
    role = role_of(bare_name(path)) or "train"
    return {role: parts["train"]} if list(parts) == ["train"] else parts


def _refuse_lone_folder(path: Path, parts: dict[str, Part], known: Collection[str]) -> None:
    """more/bird/monday looks just as download/pets/cat does."""
    lone, folder = Path(next(iter(parts.values())).origin), unpacked(path)
    wraps = class_key(lone.name) in {*FILLERS, class_key(bare_name(path))} or role_of(lone.name)
    all_new = set(map(class_key, classes_of(parts))).isdisjoint(map(class_key, known))
    inside = lone.parent == path != lone and (folder / lone.name).is_dir()
    if inside and all_new and (not wraps or is_class(lone, known)):
        raise UserError(f"{lone} {CLASS_OR_SET}" + " Unpack the archive first." * (folder != path))


@listed_once()
def find_dataset(data: Path, skipped: Skipped, labels: Collection[str] = ()) -> dict[str, Part]:
    """Takes a folder, an archive or a file of labels. What is not split is all "train".

    `labels` are known classes.
    """
    try:
        if unpacked(data).is_dir():
            parts = in_folder(data, skipped, labels)
        else:
            parts = with_reviews({}, [data], skipped) if is_review(data) else in_file(data, skipped)
        parts = _labelled(parts, data, skipped, labels)
    except UserError as error:
        message = as_given(str(error))
        raise UserError(message + " Unpack the archive first." * (message != str(error))) from error
    return with_augmented_grouped({role: Part(p.photos, as_given(p.origin)) for role, p in parts.items()})


def _labelled(parts: dict[str, Part], data: Path, skipped: Skipped, known: Iterable[str]) -> dict[str, Part]:
    """Without what a tool marks as having no label. A name that was taught, or is known, is a class."""
    marks = set() if is_taught(data) else set(filter(UNLABELLED.fullmatch, classes_of(parts))) - set(known)
    kept = {}
    for role, (photos, origin) in parts.items():
        for photo in (photo for photo in photos if photo.target in marks):
            skipped.add(photo.path, f"{photo.target} {NO_LABEL}")
        if rest := [photo for photo in photos if photo.target not in marks]:
            kept[role] = Part(rest, origin)
    if not kept:
        raise UserError(f"{data} has no labelled picture that can be read. {LAYOUT}")
    return kept
