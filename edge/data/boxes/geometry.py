"""From the coordinates that a file states to checked boxes in shares of the upright picture."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

from edge.core.frame import Turn
from edge.data import LabelledBox, Skipped
from edge.data.formats import Entry
from edge.imaging.header import Header, header_of
from edge.util.text import is_plain

# A box may pass the picture's edge by this share of its side, and is then clipped.
MOST_OVERSHOOT = 0.05
# Coordinates that all stay within this are shares of the picture, and not pixels.
MOST_SHARE = 2


def checked_boxes(annotations: dict[Path, Entry], skipped: Skipped) -> dict[Path, tuple[LabelledBox, ...]]:
    """A picture with a broken box is left out whole, as its object would be learned as background."""
    headers = {path: header_of(path) for path, each in annotations.items() if each.size and each.boxes}
    # Converters write shares where a format has pixels. A stray click in a corner has whole numbers.
    edges = {path: [edge for box in annotations[path].boxes for edge in box[1:5]] for path in headers}
    tiny = [path for path in edges if max(edges[path]) <= MOST_SHARE]
    shares = {path for path in tiny if 2 * len(tiny) > len(edges) or any(edge % 1 for edge in edges[path])}
    stored = {path: _is_of_stored(annotations[path], header) for path, header in headers.items() if header}
    # A half turn leaves the size as it is, so such a picture goes the way of the others.
    votes = list(stored.values())
    mostly_stored = votes.count(True) > votes.count(False)
    checked = {}
    for path, annotation in annotations.items():
        boxes, fault = annotation.boxes, annotation.fault
        if header := headers.get(path):
            of_stored = mostly_stored if stored[path] is None else bool(stored[path])
            boxes, fault = _in_shares(annotation, header, of_stored, path in shares)
        elif path in headers:
            skipped.add(path, "it cannot be read as a picture")
            continue
        if fault := fault or next(filter(None, map(_fault, boxes, annotation.boxes)), ""):
            skipped.add(path, f"in {annotation.source}, {fault}")
            continue
        kept = [box for box in map(_clipped, boxes) if box.left < box.right and box.top < box.bottom]
        if len(kept) < len(boxes):
            # A stray click marks no object, so the other boxes are still complete.
            left_out = "only that box is left out" if kept else "it has no other"
            skipped.add(path, f"in {annotation.source}, a box has no area; {left_out}")
        if kept or not boxes:
            checked[path] = tuple(dict.fromkeys(kept))
    return checked


def _stated(annotation: Entry) -> tuple[float, float] | None:
    size = annotation.size
    return size if size and all(MOST_SHARE < side < math.inf for side in size) else None


def _fits(annotation: Entry, size: tuple[float, float]) -> bool:
    width, height = (side * (1 + MOST_OVERSHOOT) for side in size)
    return all(box.right <= width and box.bottom <= height for box in annotation.boxes)


def _lie_across(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """True if one is landscape and the other portrait."""
    return (first[0] - first[1]) * (second[0] - second[1]) < 0


def _drawn_on(annotation: Entry, size: tuple[float, float]) -> tuple[float, float]:
    """Some tools state the width and the height the wrong way round, which the boxes may show."""
    return size[::-1] if _fits(annotation, size[::-1]) and not _fits(annotation, size) else size


def _is_of_stored(annotation: Entry, header: Header) -> bool | None:
    """Whether the boxes were drawn on the picture as it is stored. None if nothing tells."""
    size = _stated(annotation)
    if not header.turn.transpose or header.stored[0] == header.stored[1] or (size and size[0] == size[1]):
        return None
    if not size and _fits(annotation, header.stored) == _fits(annotation, header.upright):
        return None
    return _lie_across(_drawn_on(annotation, size or header.upright), header.upright)


def _in_shares(
    annotation: Entry, header: Header, of_stored: bool, already: bool
) -> tuple[list[LabelledBox], str]:
    """The boxes, or why there are none. A stated size that differs is that before the picture was resized."""
    real = header.stored if of_stored else header.upright
    width, height = _stated(annotation) or real
    if _lie_across((width, height), real):
        width, height = _drawn_on(annotation, (width, height))
    if _lie_across((width, height), real) and math.isclose(height / width, real[0] / real[1], rel_tol=0.02):
        sizes = f"{width:g} x {height:g}, but it is {real[0]} x {real[1]}"
        return [], f"its size is {sizes}, so it may have been turned since it was labelled"
    turn, (across, down) = header.turn if of_stored else Turn(), (1, 1) if already else (width, height)
    boxes = []
    for box in annotation.boxes:
        xs, ys = (box.left / across, box.right / across), (box.top / down, box.bottom / down)
        xs, ys = (ys, xs) if turn.transpose else (xs, ys)
        xs = (1 - xs[1], 1 - xs[0]) if turn.flip_x else xs
        ys = (1 - ys[1], 1 - ys[0]) if turn.flip_y else ys
        outline = box.outline and replace(box.outline, size=(width, height), turn=turn)
        boxes.append(LabelledBox(box.label, xs[0], ys[0], xs[1], ys[1], box.difficult, box.crowd, outline))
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
    if min(box[1:5]) >= 0 and max(box[1:5]) <= 1:
        return box
    left, top, right, bottom = (min(max(edge, 0.0), 1.0) for edge in box[1:5])
    return box._replace(left=left, top=top, right=right, bottom=bottom)
