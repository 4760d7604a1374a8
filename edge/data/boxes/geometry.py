"""From the coordinates that a file states to checked boxes in shares of the upright picture."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from edge.core.frame import Turn
from edge.data import LabelledBox, Outline, Skipped
from edge.data.boxes import Annotation
from edge.imaging.loading import ORIENTATION_TAG, UnreadablePicture, opened_picture
from edge.util.text import is_plain

# A box may pass the picture's edge by this share of its side, and is then clipped.
MOST_OVERSHOOT = 0.05
# For each EXIF orientation: whether to swap the axes, and then whether to mirror x and y.
TURNS = {
    2: (False, True, False), 3: (False, True, True), 4: (False, False, True),
    5: (True, False, False), 6: (True, True, False), 7: (True, True, True), 8: (True, False, True),
}  # fmt: skip
NO_TURN = (False, False, False)


class Header(NamedTuple):
    stored: tuple[float, float]
    turn: tuple[bool, bool, bool]

    @property
    def upright(self) -> tuple[float, float]:
        return self.stored[::-1] if self.turn[0] else self.stored


def around(label: str, points: Sequence[float]) -> LabelledBox:
    """The bounding box of a polygon, which is given as x, y, x, y and so on."""
    if len(points) < 4 or len(points) % 2 or not all(map(math.isfinite, points)):
        raise ValueError("a polygon needs pairs of numbers")
    xs, ys = points[::2], points[1::2]
    return LabelledBox(label, min(xs), min(ys), max(xs), max(ys))


def outlined(label: str, points: Sequence[float]) -> LabelledBox:
    """As `around`, and it keeps the polygon."""
    return around(label, points)._replace(outline=Outline([points]))


def rotated(box: LabelledBox, degrees: float, pivot: complex) -> LabelledBox:
    """The bounding box of one that is turned clockwise about `pivot`."""
    if not degrees:
        return box
    corners = (complex(x, y) for x in (box.left, box.right) for y in (box.top, box.bottom))
    turned = (pivot + (corner - pivot) * cmath.rect(1, math.radians(degrees)) for corner in corners)
    return around(box.label, [value for corner in turned for value in (corner.real, corner.imag)])


def checked_boxes(
    annotations: dict[Path, Annotation], skipped: Skipped
) -> dict[Path, tuple[LabelledBox, ...]]:
    """A picture with a broken box is left out whole, as its object would be learned as background."""
    headers = {path: header_of(path) for path, each in annotations.items() if each.size and each.boxes}
    stored = {path: _is_of_stored(annotations[path], header) for path, header in headers.items() if header}
    # A half turn leaves the size as it is, so such a picture goes the way of the others.
    votes = list(stored.values())
    mostly_stored = votes.count(True) > votes.count(False)
    checked = {}
    for path, annotation in annotations.items():
        boxes, fault = annotation.boxes, annotation.fault
        if header := headers.get(path):
            of_stored = mostly_stored if stored[path] is None else bool(stored[path])
            boxes, fault = _in_shares(annotation, header, of_stored)
        elif path in headers:
            skipped.add(path, "it cannot be read as a picture")
            continue
        if fault := fault or next(filter(None, map(_fault, boxes, annotation.boxes)), ""):
            skipped.add(path, f"in {annotation.file}, {fault}")
            continue
        kept = [box for box in map(_clipped, boxes) if box.left < box.right and box.top < box.bottom]
        if len(kept) < len(boxes):
            # A stray click marks no object, so the other boxes are still complete.
            left_out = "only that box is left out" if kept else "it has no other"
            skipped.add(path, f"in {annotation.file}, a box has no area; {left_out}")
        if kept or not boxes:
            checked[path] = tuple(dict.fromkeys(kept))
    return checked


def header_of(path: Path) -> Header | None:
    try:
        with opened_picture(path) as image:
            tiff = getattr(image, "tag_v2", None)
            # A PNG's own method would decode the pixels, and newer Pillows give a TIFF's upright size.
            tags = tiff or Image.Image.getexif(image)
            stored = (tiff[256], tiff[257]) if tiff else image.size
            return Header(stored, TURNS.get(tags.get(ORIENTATION_TAG, 1), NO_TURN))
    except (OSError, ValueError, SyntaxError, RuntimeError, Image.DecompressionBombError, UnreadablePicture):
        return None


def _stated(annotation: Annotation) -> tuple[float, float] | None:
    size = annotation.size
    return size if size and all(0 < side < math.inf for side in size) else None


def _fits(annotation: Annotation, size: tuple[float, float]) -> bool:
    width, height = (side * (1 + MOST_OVERSHOOT) for side in size)
    return all(box.right <= width and box.bottom <= height for box in annotation.boxes)


def _lie_across(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """True if one is landscape and the other portrait."""
    return (first[0] - first[1]) * (second[0] - second[1]) < 0


def _drawn_on(annotation: Annotation, size: tuple[float, float]) -> tuple[float, float]:
    """Some tools state the width and the height the wrong way round, which the boxes may show."""
    return size[::-1] if _fits(annotation, size[::-1]) and not _fits(annotation, size) else size


def _is_of_stored(annotation: Annotation, header: Header) -> bool | None:
    """Whether the boxes were drawn on the picture as it is stored. None if nothing tells."""
    size = _stated(annotation)
    if not header.turn[0] or header.stored[0] == header.stored[1] or (size and size[0] == size[1]):
        return None
    if not size and _fits(annotation, header.stored) == _fits(annotation, header.upright):
        return None
    return _lie_across(_drawn_on(annotation, size or header.upright), header.upright)


def _in_shares(annotation: Annotation, header: Header, of_stored: bool) -> tuple[list[LabelledBox], str]:
    """The boxes, or why there are none. A stated size that differs is that before the picture was resized."""
    real = header.stored if of_stored else header.upright
    width, height = _stated(annotation) or real
    if _lie_across((width, height), real):
        width, height = _drawn_on(annotation, (width, height))
    if _lie_across((width, height), real) and math.isclose(height / width, real[0] / real[1], rel_tol=0.02):
        sizes = f"{width:g} x {height:g}, but it is {real[0]} x {real[1]}"
        return [], f"its size is {sizes}, so it may have been turned since it was labelled"
    swap, mirror_x, mirror_y = header.turn if of_stored else NO_TURN
    boxes = []
    for box in annotation.boxes:
        xs, ys = (box.left / width, box.right / width), (box.top / height, box.bottom / height)
        xs, ys = (ys, xs) if swap else (xs, ys)
        xs = (1 - xs[1], 1 - xs[0]) if mirror_x else xs
        ys = (1 - ys[1], 1 - ys[0]) if mirror_y else ys
        outline = box.outline and replace(
            box.outline, size=(width, height), turn=Turn(swap, mirror_x, mirror_y)
        )
        boxes.append(box._replace(left=xs[0], top=ys[0], right=xs[1], bottom=ys[1], outline=outline))
    return boxes, annotation.fault


def _fault(box: LabelledBox, stated: LabelledBox) -> str:
    edges = box[1:5]
    if not box.label or not is_plain(box.label):
        fault = "has no class name, or one with a control code"
    elif not all(map(math.isfinite, edges)):
        fault = "has a coordinate that is not a number"
    elif box.left > box.right or box.top > box.bottom:
        fault = "has a negative width or height"
    elif min(edges) < -MOST_OVERSHOOT or max(edges) > 1 + MOST_OVERSHOOT:
        fault = "reaches outside the picture"
    else:
        return ""
    return f"the box {stated.label!r} at [{', '.join(f'{edge:g}' for edge in stated[1:5])}] {fault}"


def _clipped(box: LabelledBox) -> LabelledBox:
    left, top, right, bottom = (min(max(edge, 0.0), 1.0) for edge in box[1:5])
    return box._replace(left=left, top=top, right=right, bottom=bottom)
