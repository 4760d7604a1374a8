"""Finding good photos, and photos of each kind of defect."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import Part, Sample, Skipped, Tentative
from edge.data.archive import bare_name, is_archive, unpacked
from edge.data.fetched import is_labelled_part
from edge.data.find import find_dataset, require_train
from edge.data.folders import (
    MASK_FOLDERS,
    class_photos,
    is_class,
    is_media,
    loose_files,
    past_wrappers,
    subfolders,
)
from edge.data.formats.dispatch import may_hold_labels
from edge.data.formats.mask_files import read_runs
from edge.data.groups import with_augmented_grouped
from edge.data.merge import classes_of, merged
from edge.data.names import GOOD_NAMES, YAML, class_key, role_of
from edge.data.videos import frames_of
from edge.imaging.loading import UnreadablePicture, is_video, visible_files
from edge.tasks.anomaly.memory import GOOD
from edge.util.files import as_given
from edge.util.text import label_of

# Photos under such a name are never taken for good ones, even if there are no others.
BAD_NAMES = re.compile(
    r"\b(?:defect|abnormal|broken|faulty|damage|reject|(?:bad|ng|nok|not ok)(?![a-z]))"
    r"|^(?:anomal(?:y|ies|ous)|fail(?:ed)?)$"
)


def is_good_alone(paths: Sequence[Path]) -> bool:
    """Whether all that there is to train on is a class named as good, as in MVTec's layout."""
    return all(map(_is_good_alone, paths))


def _is_good_alone(path: Path) -> bool:
    root, name = _root(path), class_key(_name(path))
    if not root.is_dir():
        return name in GOOD_NAMES
    # A folder named fine more often holds fine-grained classes.
    if name in GOOD_NAMES and name != "fine" and _has_no_classes(root, name):
        if len(subfolders(root)) > 1:
            say(f"All the folders in {path} are taken as good. If they are classes, give --task classify.")
        return True
    train, held = _train_folder(root) or root, _held_beside_good(root).values()
    classes = [folder for folder in _with_photos(train) if folder not in held]
    if not classes:
        return name in GOOD_NAMES
    return all(is_class(folder, GOOD_NAMES) for folder in classes) or bool(_several_sets(root))


def find_photos(paths: Sequence[Path], skipped: Skipped) -> dict[str, Part]:
    """By role. A target is GOOD or a kind of defect. Photos without a class are good."""
    sets = [_find(path, skipped) for path in {path.resolve(): path for path in paths}.values()]
    parts = with_augmented_grouped(merged(sets))
    good = {name for name in classes_of(parts) if class_key(name) in GOOD_NAMES}
    parts = {role: _with_good(_without_masks(part, skipped), good) for role, part in parts.items()}
    # Alone, a class that is only scored may be a kind of defect.
    return _with_lone_class_good(parts) if len(parts) > 1 and "train" in parts else parts


def find_for_fitting(paths: Sequence[Path], skipped: Skipped) -> dict[str, Part]:
    """As `find_photos`, with good photos to train on. A lone class is good, unless its name says not."""
    parts = find_photos(paths, skipped)
    require_train(paths, parts)
    parts = _with_lone_class_good(parts)
    # A board's photos must not turn the lone class that its model learned into a kind of defect.
    own = [path for path in paths if not is_labelled_part(path) and not _is_bad(_name(path))]
    if own and any(map(is_labelled_part, paths)) and "train" in (earlier := find_photos(own, Tentative())):
        lone = _lone_class(earlier) - {GOOD}
        parts = {role: _with_good(part, lone) for role, part in parts.items()}
        for name in lone:
            say(f"The photos of {name} are taken as good, as {earlier['train'].origin} has no other class.")
    if GOOD not in (names := {photo.target for photo in parts["train"].photos}):
        raise UserError(
            f"{parts['train'].origin} has {', '.join(sorted(names)[:10])}, and no class named good, ok or "
            "normal. Put the photos of good parts in a folder named good."
        )
    return parts


def _with_lone_class_good(parts: dict[str, Part]) -> dict[str, Part]:
    lone = _lone_class(parts)
    return {role: _with_good(part, lone) for role, part in parts.items()}


def _lone_class(parts: dict[str, Part]) -> set[str]:
    """Empty if there are several, or if it is named as a defect."""
    names = {photo.target for photo in parts["train"].photos}
    return names if len(names) == 1 and not _is_bad(min(names)) else set()


def _without_masks(part: Part, skipped: Skipped) -> Part:
    """A folder of masks beside the kinds of defect is not one of them."""
    kinds, photos = {photo.target: photo.path for photo in part.photos}, part.photos
    for kind, path in kinds.items():
        with suppress(UnreadablePicture):
            if len(kinds) > 1 and MASK_FOLDERS.fullmatch(kind) and read_runs(path).looks_like_mask():
                skipped.ignore(Path(part.origin, kind), "it holds masks")
                photos = [photo for photo in photos if photo.target != kind]
    return Part(photos, part.origin)


def _with_good(part: Part, names: set[str]) -> Part:
    return Part([p._replace(target=GOOD) if p.target in names else p for p in part.photos], part.origin)


def _root(path: Path) -> Path:
    folder = unpacked(path)
    return past_wrappers(folder, GOOD_NAMES) if folder.is_dir() else folder


def _name(path: Path) -> str:
    return bare_name(path.resolve()) if path.is_dir() or is_archive(path) else path.stem


def _find(path: Path, skipped: Skipped) -> dict[str, Part]:
    root, beside_good = _root(path), _holds_good(path.resolve().parent)
    # A folder beside a good one is a kind of defect, and so is one with such a name wherever it lies.
    name = _name(path)
    target = name if (beside_good and path.is_dir()) or _is_bad(name) else GOOD
    if root.is_file() and is_video(root):
        photos = [Sample(frame, target, str(root)) for frame in frames_of(root, skipped)]
    elif root.is_dir() and _has_no_classes(root, name):
        photos = class_photos(target, root, skipped)
    elif plain := _plain_training_folder(root):
        held = ((role, folder) for folder in subfolders(root) if (role := role_of(folder.name)))
        parts = {role: _find(folder, skipped)["train"] for role, folder in held}
        return {**parts, "train": _with_good(parts["train"], {plain.name})}
    elif beside := _held_beside_good(root):
        classes = (folder for folder in _with_photos(root) if folder not in beside.values())
        photos = [
            photo for folder in classes for photo in class_photos(label_of(folder.name), folder, skipped)
        ]
        parts = {role: _find(folder, skipped)["train"] for role, folder in beside.items()}
        return {"train": Part(photos, str(path)), **parts}
    elif sets := _several_sets(root):
        raise UserError(
            f"{path} holds a set for each of several parts, and a model inspects one. Name one as DATA, "
            f"such as {as_given(sets[0])}.{' Unpack the archive first.' * path.is_file()} "
            "To tell the parts apart instead, give `train` --task classify."
        )
    else:
        return find_dataset(path, skipped, GOOD_NAMES)
    if not photos:
        raise UserError(f"{path} has no picture that can be read. Name a folder or a video of good parts.")
    return {"train": Part(photos, str(path))}


def _with_photos(root: Path) -> list[Path]:
    """Its subfolders, without those such as runs and logs."""
    folders = subfolders(root) if root.is_dir() else []
    return [folder for folder in folders if any(map(is_media, visible_files(folder)))]


def _train_folder(root: Path) -> Path | None:
    return next((f for f in subfolders(root) if role_of(f.name) == "train"), None) if root.is_dir() else None


def _holds_good(folder: Path) -> bool:
    return folder.is_dir() and any(is_class(inner, GOOD_NAMES) for inner in subfolders(folder))


def _plain_training_folder(root: Path) -> Path | None:
    train = _train_folder(root)
    return train if train and not _has_table(root) and _has_no_classes(train, train.name) else None


def _held_beside_good(root: Path) -> dict[str, Path]:
    """By role: test/good beside good, with no folder named train."""
    folders = subfolders(root) if _holds_good(root) and not _train_folder(root) else []
    return {role: folder for folder in folders if (role := role_of(folder.name)) and _holds_good(folder)}


def _several_sets(root: Path) -> list[Path]:
    """MVTec's download has bottle/train/good beside cable/train/good."""
    sets = _with_photos(root)
    several = len(sets) > 1 and all(_train_folder(each) and _is_good_alone(each) for each in sets)
    return sets if several and not any(is_class(each, GOOD_NAMES) for each in sets) else []


def _has_no_classes(folder: Path, name: str) -> bool:
    inner, files = subfolders(folder), loose_files(folder)
    if inner:
        sorts = any(is_class(f, GOOD_NAMES) or role_of(f.name) or _is_bad(f.name) for f in inner)
        return class_key(name) in GOOD_NAMES and not sorts
    # Files such as good.mp4 and defect_1.jpg name their classes, unless their folder does.
    named = any(_is_bad(p.stem) or (is_video(p) and class_key(p.stem) in GOOD_NAMES) for p in files)
    return class_key(name) in GOOD_NAMES or _is_bad(name) or not (named or _has_table(folder))


def _has_table(folder: Path) -> bool:
    return any(
        may_hold_labels(path) and path.suffix.lower() not in (".txt", *YAML) for path in loose_files(folder)
    )


def _is_bad(name: str) -> bool:
    return class_key(name) not in GOOD_NAMES and bool(BAD_NAMES.search(class_key(name)))
