"""A set whose masks are drawn from polygons or from run lengths."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from edge.core.errors import UserError, say
from edge.core.frame import Turn
from edge.data import LabelledBox, Mask, Numbers, Outline, Sample, Skipped
from edge.data.boxes.dataset import read_dataset
from edge.data.boxes.geometry import MOST_SHARE
from edge.data.fetched import is_labelled_part
from edge.data.formats.runs import lengths_of, pixels_of
from edge.data.masks import BACKGROUND, FORMATS, MaskSet
from edge.data.merge import each_photo
from edge.data.names import BACKGROUND_NAMES
from edge.data.parsing import MALFORMED, cause_of
from edge.imaging.header import header_of


def _draw(objects: Sequence[LabelledBox], size: tuple[int, int], numbers: Numbers) -> np.ndarray:
    """Small objects lie on top. Where there is only a box, nothing is known of its pixels."""
    mask = np.full(size[::-1], numbers(BACKGROUND), np.uint8)
    by_area = sorted(objects, key=lambda b: (b.right - b.left) * (b.bottom - b.top), reverse=True)
    for box in sorted(by_area, key=lambda box: bool(box.outline)):
        number = numbers("" if box.difficult or not box.outline else box.label)
        if box.outline and box.outline.rle:
            window = _in_shares(box.outline)[0] if box.outline.polygons else np.array([[0, 0], [1, 1]])
            pixels = upright(pixels_of(box.outline.rle), box.outline.turn)
            _paste(mask, pixels, window * size, number)
            continue
        around = np.array(box[1:5])[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)
        for corners in _in_shares(box.outline) if box.outline else [around]:
            _fill(mask, corners.clip(-1, 2) * size, number)
    return mask


def upright(mask: np.ndarray, turn: Turn) -> np.ndarray:
    """Of one that was drawn on a picture as it is stored."""
    mask = mask.T if turn.transpose else mask
    return np.ascontiguousarray(mask[:: -1 if turn.flip_y else 1, :: -1 if turn.flip_x else 1])


def _paste(mask: np.ndarray, pixels: np.ndarray, window: np.ndarray, number: int) -> None:
    """Stretches them between two corners, which may lie outside the mask."""
    (left, top), (right, bottom) = np.sort(window, axis=0).round().astype(int).tolist()
    size = max(1, right - left), max(1, bottom - top)
    layer = Image.new("L", mask.shape[::-1])
    layer.paste(Image.fromarray(pixels.astype(np.uint8)).resize(size, 0), (left, top))
    mask[np.asarray(layer) > 0] = number


def _fill(mask: np.ndarray, corners: np.ndarray, number: int) -> None:
    """The pixels whose centres lie inside. Pillow would paint all that an edge touches, and fatten cracks."""
    (x, y), (next_x, next_y) = (corners - 0.5).T, np.roll(corners - 0.5, -1, axis=0).T
    top, bottom = np.ceil([y.min(), y.max()]).clip(0, mask.shape[0]).astype(int)
    left, right = np.ceil([x.min(), x.max()]).clip(0, mask.shape[1]).astype(int)
    levels = np.arange(top, bottom)[:, None]
    rows, edges = np.nonzero((y <= levels) != (next_y <= levels))
    crossings = x[edges] + (top + rows - y[edges]) * (next_x - x)[edges] / (next_y - y)[edges]
    flips = np.zeros((bottom - top, right - left + 1), np.uint8)
    np.add.at(flips, (rows, np.ceil(crossings).clip(left, right).astype(int) - left), 1)
    mask[top:bottom, left:right][flips.cumsum(1, dtype=np.uint8)[:, :-1] % 2 == 1] = number


def read_outlined(data: Path, skipped: Skipped, labels: Sequence[str]) -> MaskSet:
    """`labels` are a model's classes."""
    found = read_dataset(data, skipped, labels[1:])
    objects = [box for part in found.parts.values() for photo in part.photos for box in photo.boxes]
    boxes = sum(not box.outline for box in objects)
    if boxes == len(objects) and not (is_labelled_part(data) and not objects):
        raise UserError(f"{data} has boxes, but no masks or polygons. {FORMATS} Or give --task detect.")
    if boxes:
        say(f"{boxes:,} of the {len(objects):,} objects have only a box. The pixels in those are left out.")
    classes = [name for name in found.labels if not BACKGROUND_NAMES.fullmatch(name)]
    return MaskSet([BACKGROUND, *classes], each_photo(found.parts, lambda photo: _sample(photo, skipped)))


def _sample(photo: Sample, skipped: Skipped) -> Sample | None:
    if not (header := header_of(photo.path)):
        skipped.add(photo.path, "it cannot be read as a picture")
        return None
    try:
        for outline in filter(None, (box.outline for box in photo.boxes)):
            lengths_of(outline.rle) if outline.rle else _in_shares(outline)
    except MALFORMED as error:
        skipped.add(photo.path, f"one of its outlines is broken ({cause_of(error)})")
        return None
    classes = frozenset(box.label for box in photo.boxes if box.outline and not box.difficult)
    mask = Mask(classes | {BACKGROUND}, partial(_draw, photo.boxes, header.upright))
    return photo._replace(boxes=(), mask=mask)


def _in_shares(outline: Outline) -> list[np.ndarray]:
    """The corners of each polygon, in the upright picture."""
    given, turn = outline.polygons, outline.turn
    # Some tools leave out the list around a single polygon.
    polygons = given if isinstance(given[0], (list, tuple)) else [given]
    shares = [np.array(polygon, float).reshape(-1, 2) for polygon in polygons]
    if outline.rle or any((corners > MOST_SHARE).any() for corners in shares):
        shares = [corners / outline.size for corners in shares]
    if not all(np.isfinite(corners).all() for corners in shares):
        raise ValueError("a coordinate is not a number")
    swapped = (corners[:, ::-1] if turn.transpose else corners for corners in shares if len(corners) > 1)
    return [np.where(turn[1:], 1 - corners, corners) for corners in swapped]
