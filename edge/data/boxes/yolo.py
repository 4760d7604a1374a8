"""YOLO: a text file for each picture, with a class number and a box or a polygon on each line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import say
from edge.data import LabelledBox, Skipped
from edge.data.boxes import Annotation, Source
from edge.data.boxes.contents import Contents
from edge.data.boxes.geometry import around
from edge.data.boxes.pairing import NO_PICTURE, pair_by_stem
from edge.data.boxes.parsing import text_in
from edge.data.boxes.yolo_names import Description, description_of
from edge.data.labels.label_files import Unusable
from edge.util.files import as_given

STARTS_AS_LABELS = re.compile(r"\s*\d+(?:\.0*)?(?:[ \t,]+[-+]?[\d.][\d.,eE+-]*){4}")


def read_yolo(contents: Contents, skipped: Skipped, labels: Sequence[str]) -> list[Source]:
    """A source for each folder of labels. `labels` name the class numbers of a set that does not."""
    files = [path for path in contents.files(".txt") if path.parent.parent.name != "ImageSets"]
    pairs = pair_by_stem(files, contents.pictures)
    folders = {file.parent: Source(file.parent, {}) for file in pairs}
    descriptions = {folder: description_of(folder, contents) for folder in folders}
    # A model that learned from bare numbers has those as its names.
    known = {} if all(label.isdecimal() for label in labels) else dict(enumerate(labels))
    names = {folder: (each and each.names) or known for folder, each in descriptions.items()}
    for file in (file for file in files if file.parent in folders):
        if file in pairs:
            annotation = _annotation(file, names[file.parent], descriptions[file.parent])
            folders[file.parent].annotations[pairs[file]] = annotation
        elif _holds_labels(file):
            skipped.add(file, NO_PICTURE)
    return [
        source._replace(labels=[name for _, name in sorted(names[folder].items())])
        for folder, source in folders.items()
    ]


def say_if_unnamed(sources: Sequence[Source], contents: Contents, labels: Sequence[str]) -> None:
    folders = (
        each.path for each in sources if next(iter(each.annotations.values())).file.suffix.lower() == ".txt"
    )
    if any(not (found := description_of(folder, contents)) or not found.names for folder in folders):
        taken = "The model's classes are used, in their order" if labels else "Their numbers are used"
        cure = "To name them, put a classes.txt with one name a line at the top of the set."
        say(f"{as_given(contents.data)} does not name its classes. {taken}. {cure}")


def _holds_labels(file: Path) -> bool:
    try:
        return bool(STARTS_AS_LABELS.match(text_in(file)))
    except Unusable:
        return False


def _annotation(file: Path, names: dict[int, str], description: Description | None) -> Annotation:
    try:
        lines = text_in(file).splitlines()
    except Unusable as error:
        return Annotation(file, fault=error.reason.replace("it", "the file", 1))
    has_keypoints = bool(description and "kpt_shape" in description.fields)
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
            box = around("", values)
    except ValueError:
        raise ValueError("is not a class number with a box or a polygon") from None
    if not number.is_integer() or number < 0 or (names and int(number) not in names):
        raise ValueError(f"has class {words[0]}, which is not one of the {len(names) or 'numbered'} classes")
    if min(values[:4]) > 1.5:
        raise ValueError("is in pixels, where YOLO has shares of the picture from 0 to 1")
    return box._replace(label=names[int(number)] if names else str(int(number)))
