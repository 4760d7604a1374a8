"""Classes that stand in the names of files: Teachable Machine's, Edge Impulse's, and Kaggle's cat.1.jpg."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from edge.data import Part, Sample, Skipped, Tentative
from edge.data.archive import bare_name, is_archive, unpacked
from edge.data.folders import as_label, class_photos
from edge.data.formats.mask_pairs import masks_among
from edge.data.named_files import NamedFiles
from edge.data.names import class_key, role_of
from edge.imaging.loading import is_picture
from edge.util.listing import loose_files, subfolders

# A browser numbers a second download of the same name.
SAMPLES = re.compile(r"(.+)-samples(?: ?\(\d+\)| \d+)?")
IN_PROJECT = re.compile(r"(.+)-!-\d+")
# Not a date or a camera's count, as in "2024.05.01" and "PXL_20240501.MP", nor Roboflow's `.rf.`.
BEFORE_A_DOT = re.compile(r"(?![^.]*\d{4})([^.]*[^\W\d_][^.]*)\.(?!rf\.).+")


def _samples_class(path: Path) -> str | None:
    """The class of Teachable Machine's download of one, or of the folder that it unpacks to."""
    match = SAMPLES.fullmatch(bare_name(path))
    return as_label(match[1], path.parent) if match and (path.is_dir() or is_archive(path)) else None


def in_samples(data: Path, root: Path, skipped: Skipped) -> dict[str, Part]:
    """Empty unless DATA is such a download, or its folder `root` has no other folders than those."""
    folders, files, photos = subfolders(root), loose_files(root), []
    if _samples_class(data) and not subfolders(unpacked(data)) and all(map(is_picture, files)):
        root, files = data, [data]
    if not all(map(_samples_class, folders)) or not any(map(_samples_class, folders + files)):
        return {}
    for path in folders + files:
        if not (label := _samples_class(path)):
            skipped.add(path, "it is in no class's samples")
        # Where a download has been unpacked beside itself, it counts once.
        elif path in folders or path.with_name(bare_name(path)) not in folders:
            photos += class_photos(label, unpacked(path), skipped)
    return {"train": Part(photos, str(root))}


def in_file_names(files: NamedFiles, skipped: Skipped, labels: Collection[str]) -> dict[str, Part]:
    """By role. Empty unless the names fall into a few classes."""
    by_folder: dict[Path, list[Path]] = {}
    parts: dict[str, Part] = {}
    notes, masks = Tentative(), masks_among(files.pictures)
    for path in files.pictures:
        if path in masks:
            notes.add(path, "it is the mask of a photo")
        else:
            by_folder.setdefault(path.parent, []).append(path)
    for folder, paths in by_folder.items():
        classes = {path: _class_in(path) for path in paths}
        if sum(map(bool, classes.values())) <= len(paths) / 2:
            notes.ignore(folder, "the names of its pictures give no classes")
            continue
        role = files.role(paths[0]) or "train"
        for path, label in classes.items():
            if label:
                parts.setdefault(role, Part([], str(folder))).photos.append(Sample(path, label))
            else:
                notes.add(path, "its name gives no class")
    photos = [photo for part in parts.values() for photo in part.photos]
    names = {photo.target for photo in photos}
    sure = all(IN_PROJECT.fullmatch(photo.path.stem) for photo in photos)
    known = set(map(class_key, names)) <= set(map(class_key, labels))
    if not photos or not (sure or known or 1 < len(names) <= len(photos) / 2):
        return {}
    notes.confirm(skipped)
    return parts


def _class_in(path: Path) -> str | None:
    match = IN_PROJECT.fullmatch(path.stem) or BEFORE_A_DOT.fullmatch(path.stem)
    # Edge Impulse calls a test picture that has no label "testing".
    if not match or (role_of(match[1]) and match[1] == path.parent.name):
        return None
    return as_label(match[1], path.parent)
