"""A set whose masks are drawn from polygons or from COCO's run lengths."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from edge.core.errors import UserError, say
from edge.data import LabelledBox, Outline, Part, Sample, Skipped
from edge.data.boxes.dataset import read_dataset
from edge.data.boxes.geometry import header_of
from edge.data.boxes.parsing import MALFORMED, cause_of
from edge.data.fetched import is_labelled_part
from edge.data.masks import BACKGROUND, BACKGROUND_NAMES, FORMATS, MaskSet
from edge.data.masks.turning import upright
from edge.imaging.loading import MOST_PIXELS


@dataclass(frozen=True, eq=False)
class OutlinedMask:
    classes: frozenset[str]
    objects: Sequence[LabelledBox]
    # The upright picture's.
    size: tuple[int, int]

    def draw(self, numbers: Callable[[str], int]) -> np.ndarray:
        """Small objects lie on top. Where there is only a box, nothing is known of its pixels."""
        mask = np.full(self.size[::-1], numbers(BACKGROUND), np.uint8)
        for box in sorted(
            self.objects, key=lambda b: (bool(b.outline), (b.left - b.right) * (b.bottom - b.top))
        ):
            number = numbers("" if box.difficult or not box.outline else box.label)
            if box.outline and box.outline.rle:
                shape = Image.fromarray(upright(_decoded(box.outline), box.outline.turn))
                mask[np.asarray(shape.resize(self.size, 0)) > 0] = number
                continue
            around = np.array(box[1:5])[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)
            for corners in _in_shares(box.outline) if box.outline else [around]:
                _fill(mask, corners.clip(-1, 2) * self.size, number)
        return mask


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
    parts = {
        role: Part([its for its in (_sample(photo, skipped) for photo in photos) if its], origin)
        for role, (photos, origin) in found.parts.items()
    }
    return MaskSet(
        [BACKGROUND, *(name for name in found.labels if not BACKGROUND_NAMES.fullmatch(name))], parts
    )


def is_more_than_a_box(box: LabelledBox) -> bool:
    """Converters give a box's own four corners as its polygon."""
    try:
        outline = box.outline
        return bool(outline and (outline.rle or any(len(set(each)) > 4 for each in outline.polygons)))
    except MALFORMED:
        return False


def _sample(photo: Sample, skipped: Skipped) -> Sample | None:
    if not (header := header_of(photo.path)):
        skipped.add(photo.path, "it cannot be read as a picture")
        return None
    try:
        for outline in filter(None, (box.outline for box in photo.boxes)):
            _run_lengths(outline) if outline.rle else _in_shares(outline)
    except MALFORMED as error:
        skipped.add(photo.path, f"one of its outlines is broken ({cause_of(error)})")
        return None
    classes = frozenset(
        [BACKGROUND, *(box.label for box in photo.boxes if box.outline and not box.difficult)]
    )
    size = int(header.upright[0]), int(header.upright[1])
    return photo._replace(boxes=(), mask=OutlinedMask(classes, photo.boxes, size))


def _in_shares(outline: Outline) -> list[np.ndarray]:
    """The corners of each polygon, in the upright picture."""
    given, turn = outline.polygons, outline.turn
    # Some tools leave out the list around a single polygon.
    polygons = given if isinstance(given[0], (list, tuple)) else [given]
    shares = [np.array(polygon, float).reshape(-1, 2) / outline.size for polygon in polygons]
    if not all(np.isfinite(corners).all() for corners in shares):
        raise ValueError("a coordinate is not a number")
    swapped = (corners[:, ::-1] if turn.transpose else corners for corners in shares if len(corners) > 1)
    return [np.where(turn[1:], 1 - corners, corners) for corners in swapped]


def _run_lengths(outline: Outline) -> np.ndarray:
    counts, (height, width) = outline.rle["counts"], outline.rle["size"]
    lengths = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    if not 0 < lengths.sum() == height * width <= MOST_PIXELS or min(lengths.min(), height) < 0:
        raise ValueError("the run lengths do not add up to the size")
    return lengths


def _decoded(outline: Outline) -> np.ndarray:
    """The runs go down the columns, and the first is of background."""
    lengths, (height, width) = _run_lengths(outline), outline.rle["size"]
    return (
        (np.arange(len(lengths)) % 2 * 255)
        .astype(np.uint8)
        .repeat(lengths)
        .reshape(int(width), int(height))
        .T
    )


def _unpacked(text: str) -> list[int]:
    """Each character has five bits of a signed number, and a sixth that says whether more follow."""
    counts: list[int] = []
    number = shift = 0
    for bits in (ord(character) - 48 for character in text):
        number, shift = number | (bits & 31) << shift, shift + 5
        if not bits & 32:
            number -= (1 << shift) * bool(bits & 16)
            # From the fourth on, each is stored as its difference from the last of its kind.
            counts.append(number + (counts[-2] if len(counts) > 2 else 0))
            number = shift = 0
    return counts
