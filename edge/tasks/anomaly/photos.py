"""Finding good photos, and photos of each kind of defect."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError
from edge.data import Part, Sample, Skipped
from edge.data.archive import bare_name, is_archive, unpacked
from edge.data.find import find_dataset, require_train
from edge.data.folders import class_photos, is_class, loose_files, past_wrappers, subfolders
from edge.data.groups import with_augmented_grouped
from edge.data.labels.label_files import may_hold_labels
from edge.data.merge import classes_of, merged
from edge.data.names import GOOD_NAMES, class_key, role_of
from edge.data.videos import frames_of
from edge.imaging.loading import is_video
from edge.tasks.anomaly.memory import GOOD

# Photos under such a name are never taken for good ones, even if there are no others.
BAD_NAMES = re.compile(r"\b(?:defect|abnormal|broken|faulty|damage|reject|(?:bad|ng|nok|not ok)(?![a-z]))")


def is_good_alone(paths: Sequence[Path]) -> bool:
    """Whether all that there is to train on is a class named as good, as in MVTec's layout."""

    def names(path: Path) -> list[str]:
        root = _root(path)
        if not root.is_dir():
            return [path.stem]
        train = next((inner for inner in subfolders(root) if role_of(inner.name) == "train"), root)
        return [inner.name for inner in subfolders(train) if any(inner.iterdir())] or [_name(path)]

    return all(class_key(name) in GOOD_NAMES for path in paths for name in names(path))


def find_photos(paths: Sequence[Path], skipped: Skipped) -> dict[str, Part]:
    """By role. A target is GOOD or a kind of defect. Photos without a class are good."""
    sets = [_find(path, skipped) for path in {path.resolve(): path for path in paths}.values()]
    parts = with_augmented_grouped(merged(sets))
    good = {name for name in classes_of(parts) if class_key(name) in GOOD_NAMES}
    return {role: _with_good(part, good) for role, part in parts.items()}


def find_for_fitting(paths: Sequence[Path], skipped: Skipped) -> dict[str, Part]:
    """As `find_photos`, with good photos to train on. A lone class is good, unless its name says not."""
    parts = find_photos(paths, skipped)
    require_train(paths, parts)
    names = {photo.target for photo in parts["train"].photos}
    if GOOD in names:
        return parts
    if len(names) > 1 or _is_bad(min(names)):
        raise UserError(
            f"{parts['train'].origin} has {', '.join(sorted(names)[:10])}, and no class named good, ok or "
            "normal. Put the photos of good parts in a folder named good."
        )
    return {role: _with_good(part, names) for role, part in parts.items()}


def _with_good(part: Part, names: set[str]) -> Part:
    return Part([p._replace(target=GOOD) if p.target in names else p for p in part.photos], part.origin)


def _root(path: Path) -> Path:
    folder = unpacked(path) if path.is_file() and is_archive(path) else path
    return past_wrappers(folder, GOOD_NAMES) if folder.is_dir() else folder


def _name(path: Path) -> str:
    return bare_name(path.resolve()) if path.is_dir() or is_archive(path) else path.stem


def _find(path: Path, skipped: Skipped) -> dict[str, Part]:
    root, home = _root(path), path.resolve().parent
    beside_good = home.is_dir() and any(is_class(folder, GOOD_NAMES) for folder in subfolders(home))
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
    else:
        return find_dataset(path, skipped, GOOD_NAMES)
    if not photos:
        raise UserError(f"{path} has no picture that can be read. Name a folder or a video of good parts.")
    return {"train": Part(photos, str(path))}


def _plain_training_folder(root: Path) -> Path | None:
    folders = subfolders(root) if root.is_dir() and not _has_table(root) else []
    return next((f for f in folders if role_of(f.name) == "train" and _has_no_classes(f, f.name)), None)


def _has_no_classes(folder: Path, name: str) -> bool:
    inner, files = subfolders(folder), loose_files(folder)
    if inner:
        sorts = any(is_class(f, GOOD_NAMES) or role_of(f.name) or _is_bad(f.name) for f in inner)
        return class_key(name) in GOOD_NAMES and not sorts
    # Files such as good.mp4 and defect_1.jpg name their classes, unless their folder does.
    named = any(_is_bad(p.stem) or (is_video(p) and class_key(p.stem) in GOOD_NAMES) for p in files)
    return class_key(name) in GOOD_NAMES or _is_bad(name) or not (named or _has_table(folder))


def _has_table(folder: Path) -> bool:
    return any(may_hold_labels(path) and path.suffix.lower() != ".txt" for path in loose_files(folder))


def _is_bad(name: str) -> bool:
    return class_key(name) not in GOOD_NAMES and bool(BAD_NAMES.search(class_key(name)))
