"""YOLO: a text file for each picture, with a class number and a box or a polygon on each line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from edge.data import LabelledBox, Skipped
from edge.data.boxes import Annotation, Source
from edge.data.boxes.contents import LABEL_FOLDERS, Contents
from edge.data.boxes.geometry import outlined
from edge.data.boxes.pairing import NO_PICTURE, pair_by_stem
from edge.data.boxes.parsing import text_in
from edge.data.boxes.yolo_names import description_of
from edge.data.labels.label_files import Unusable

STARTS_AS_LABELS = re.compile(r"\s*\d+(?:\.0*)?(?:[ \t,]+[-+]?[\d.][\d.,eE+-]*){4}")


def read_yolo(contents: Contents, skipped: Skipped, labels: Sequence[str]) -> list[Source]:
    """A source for each folder of labels. `labels` name the class numbers of a set that does not."""
    files = [path for path in contents.files(".txt") if path.parent.parent.name != "ImageSets"]
    pairs = pair_by_stem(files, contents.pictures)
    described = {
        folder: description_of(folder, contents) for folder in dict.fromkeys(f.parent for f in pairs)
    }
    # A model that learned from bare numbers has those as its names.
    known = {} if all(label.isdecimal() for label in labels) else dict(enumerate(labels))
    names = {folder: each.names or known for folder, each in described.items()}
    folders = {
        folder: Source(
            folder, {}, [name for _, name in sorted(names[folder].items())], unnamed=not each.names
        )
        for folder, each in described.items()
    }
    for folder in sorted({file.parent for file in files} - folders.keys()):
        if LABEL_FOLDERS.fullmatch(folder.name) or LABEL_FOLDERS.fullmatch(folder.parent.name):
            skipped.ignore(folder, "its files label none of the pictures")
    for file in (file for file in files if file.parent in folders):
        if file in pairs:
            annotation = _annotation(file, names[file.parent], described[file.parent].has_keypoints)
            folders[file.parent].annotations[pairs[file]] = annotation
        elif _holds_labels(file):
            skipped.add(file, NO_PICTURE)
    return list(folders.values())


def _holds_labels(file: Path) -> bool:
    try:
        return bool(STARTS_AS_LABELS.match(text_in(file)))
    except Unusable:
        return False


def _annotation(file: Path, names: dict[int, str], has_keypoints: bool) -> Annotation:
    try:
        lines = text_in(file).splitlines()
    except Unusable as error:
        return Annotation(file, fault=error.reason.replace("it", "the file", 1))
    boxes = []
    for number, line in enumerate(lines, 1):
        # Some tools write decimal commas, where the system's language has them.
        words = line.partition("#")[0].replace(", ", " ").replace(",", ".").split()
        try:
            boxes += [_box(words[:5] if has_keypoints else words, names)] if words else []
        except ValueError as error:
            return Annotation(file, fault=f"line {number} {error}")
    return Annotation(file, boxes)


def _box(words: list[str], names: dict[int, str]) -> LabelledBox:
    try:
        number, *values = map(float, words)
        # A sixth number is a confidence or a track's identity.
        if len(values) in (4, 5):
            x, y, width, height = values[:4]
            box = LabelledBox("", x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        else:
            box = outlined("", values)
    except ValueError:
        raise ValueError("is not a class number with a box or a polygon") from None
    if not number.is_integer() or number < 0 or (names and int(number) not in names):
        raise ValueError(f"has class {words[0]}, which is not one of the {len(names) or 'numbered'} classes")
    if min(values[:4]) > 1.5:
        raise ValueError("is in pixels, where YOLO has shares of the picture from 0 to 1")
    return box._replace(label=names[int(number)] if names else str(int(number)))
