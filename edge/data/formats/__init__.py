"""One reader for each format of labels. It gives all that a file holds, and says what it could not read."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from edge.data import LabelledBox
from edge.data.parsing import MALFORMED, cause_of

BOX_FORMATS = (
    "Export the set with its pictures as YOLO, Pascal VOC, COCO, CVAT, Label Studio or LabelMe, "
    "or as a CSV file with the columns filename, class, xmin, ymin, xmax and ymax."
)
NOT_READ = "its shapes are in a form that is not read"
# As a share of a box's longer side: how far outside it one of its keypoints may lie.
KEYPOINT_MARGIN = 0.1


class Entry(NamedTuple):
    """What a file says of one picture, before that has been checked."""

    file: str
    # Those of the whole picture. There may be none, or several.
    labels: Sequence[str] = ()
    role: str | None = None
    group: str = ""
    # As a message names it: "line 7".
    place: str = ""
    # In pixels of `size`, or in shares of the upright picture where that is None.
    boxes: Sequence[LabelledBox] = ()
    # The stated width and height, with 0 for what is not stated.
    size: tuple[float, float] | None = None
    # Whether it has shapes, read or not; and why they cannot be used.
    drawn: bool = False
    fault: str = ""
    # The scan fills these in: the file that says so, and the pictures that fit the name best.
    source: Path = Path()
    pictures: Sequence[Path] = ()


@dataclass(eq=False)
class Reading:
    """One file that labels many pictures, or a folder of files that each label one."""

    path: Path
    entries: list[Entry]
    # The tool that wrote it, if its format tells.
    tool: str = ""
    # The classes that it declares, in order.
    classes: Sequence[str] = ()
    # Whether it says that `labels` are classes, which the only other column of a table does not.
    declared: bool = True
    # Whether its format is for shapes, so that a picture with none shows no object.
    for_shapes: bool = False
    per_picture: bool = False

    @property
    def drawn(self) -> bool:
        return any(entry.drawn for entry in self.entries)

    @property
    def labelled(self) -> bool:
        return any(entry.labels for entry in self.entries)

    @property
    def outlined(self) -> bool:
        return any(box.outline for entry in self.entries for box in entry.boxes)

    def paired(self) -> list[tuple[Path, Entry]]:
        """The entries that name one picture beyond doubt."""
        return [(entry.pictures[0], entry) for entry in self.entries if len(entry.pictures) == 1]


def class_name(value: object) -> str:
    """Empty for anything but text or a whole number."""
    text = str(value).replace("\xa0", " ") if isinstance(value, (str, int)) else ""
    return unicodedata.normalize("NFC", text).strip()


def with_shapes(
    entry: Entry,
    marks: Sequence[Any] | None,
    read: Callable[[Any], LabelledBox | Iterable[complex]],
    size: Sequence[Any] | None = None,
) -> Entry:
    """Every shape of every format passes here. One that cannot be used is the whole picture's fault.

    `read` gives a mark's box, or its keypoints. Those only belong to an object if they lie in its box.
    """
    if marks is None:
        return entry._replace(fault="it is not labelled yet")
    try:
        stated = (float(size[0] or 0), float(size[1] or 0)) if size else None
        shapes = list(map(read, marks))
        boxes = [shape for shape in shapes if isinstance(shape, LabelledBox)]
        points = [point for shape in shapes if not isinstance(shape, LabelledBox) for point in shape]
    except MALFORMED as error:
        return entry._replace(drawn=bool(marks), fault=f"a shape or the size is broken ({cause_of(error)})")
    lone = not all(any(is_within(point, box) for box in boxes) for point in points)
    fault = "a point lies in no box or outline, so the size of its object is not known" * lone
    return entry._replace(boxes=boxes, size=stated, drawn=bool(marks), fault=fault)


def is_within(point: complex, box: LabelledBox) -> bool:
    margin = KEYPOINT_MARGIN * max(box.right - box.left, box.bottom - box.top)
    gaps = box.left - point.real, point.real - box.right, box.top - point.imag, point.imag - box.bottom
    return max(gaps) <= margin
