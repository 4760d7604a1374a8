"""Pictures labelled with boxes, for detection. `find.find_boxes` is the way in."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edge.data import LabelledBox, Part

FORMATS = "Export the set as YOLO, Pascal VOC or COCO JSON, with its pictures."


class BoxSet(NamedTuple):
    # In the set's own order. Each has at least one box.
    labels: list[str]
    # By role.
    parts: dict[str, Part]


class Annotation(NamedTuple):
    """What a file says of one picture, before it has been checked."""

    file: Path
    # In pixels of `size`, or in shares of the upright picture where that is None.
    boxes: Sequence[LabelledBox] = ()
    # The stated width and height, with 0 for what is not stated.
    size: tuple[float, float] | None = None
    role: str | None = None
    # Why it cannot be used.
    fault: str = ""


class Source(NamedTuple):
    """One file that labels many pictures, or all the files of a format that has one for each picture."""

    path: Path
    annotations: dict[Path, Annotation]
    # The classes that it declares, in order.
    labels: Sequence[str] = ()
    # Whether it lists its backgrounds too, so that any other picture is no part of the set.
    complete: bool = False
    # Whether the set gives only numbers for its classes.
    unnamed: bool = False


def class_name(value: object) -> str:
    """Empty for anything but text or a whole number."""
    return unicodedata.normalize("NFC", str(value)).strip() if isinstance(value, (str, int)) else ""
