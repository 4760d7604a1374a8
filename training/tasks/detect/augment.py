"""Augmentation that moves boxes with their picture: zoom, shift, mosaic, mirroring and light."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from edge.imaging.opencv import import_opencv
from training.data.augment import photometric, resized

# A picture's size as a multiple of the input's: alone, and as one of a mosaic's four.
ZOOMS, MOSAIC_ZOOMS = (0.7, 1.45), (0.45, 1.0)
# The logarithm of the most that either side is stretched, as cameras differ in shape.
STRETCH = 0.14
# A box of which less is in view, or which is thinner, is ignored: it is neither an object nor background.
LEAST_VISIBLE, LEAST_SIDE_PX = 0.35, 2.0
FILL = 114

# A picture, and a row for each box: left, top, right, bottom in shares, its class, and whether it counts.
Labelled = tuple[np.ndarray, np.ndarray]


def augment_boxes(
    first: Labelled, another: Callable[[], Labelled] | None, size: tuple[int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels, and the boxes in them, now in pixels. With `another`, it is a mosaic."""
    canvas, (width, height) = np.full((*size[::-1], 3), FILL, np.uint8), size
    if another is None:
        boxes = [_paste(canvas, first, (0, 0, width, height), ZOOMS, rng)]
    else:
        x, y = (int(side * rng.uniform(0.35, 0.65)) for side in size)
        tiles = (0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)
        pictures = first, another(), another(), another()
        boxes = [_paste(canvas, *pair, MOSAIC_ZOOMS, rng) for pair in zip(pictures, tiles)]
    return photometric(canvas, rng, 1.0), np.concatenate(boxes).astype(np.float32)


def mirrored(pixels: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    boxes = boxes.copy()
    boxes[:, [0, 2]] = pixels.shape[1] - boxes[:, [2, 0]]
    return import_opencv().flip(pixels, 1), boxes


def _paste(
    canvas: np.ndarray,
    labelled: Labelled,
    tile: tuple[int, int, int, int],
    zooms: tuple[float, float],
    rng: np.random.Generator,
) -> np.ndarray:
    (picture, boxes), start, end = labelled, np.array(tile[:2]), np.array(tile[2:])
    zoom = math.exp(rng.uniform(*np.log(zooms))) * np.exp(rng.uniform(-STRETCH, STRETCH) * np.array([1, -1]))
    whole = (zoom * canvas.shape[1::-1]).round()
    origin = start + (rng.random(2) * (end - start - whole)).round()
    low, high = np.maximum(start, origin).astype(int), np.minimum(end, origin + whole).astype(int)
    sides = np.array(picture.shape[1::-1])
    first, last = (np.array([low, high]) - origin) / whole * sides
    first, last = np.floor(first).astype(int), np.minimum(np.ceil(last).astype(int), sides)
    part = picture[first[1] : last[1], first[0] : last[0]]
    canvas[low[1] : high[1], low[0] : high[0]] = resized(part, tuple((high - low).tolist()))

    placed = (boxes[:, :4].reshape(-1, 2, 2) * sides - first) * (high - low) / (last - first) + low
    clipped = placed.clip(low, high)
    sides, full_sides = (corners[:, 1] - corners[:, 0] for corners in (clipped, placed))
    counts = (sides.prod(1) >= LEAST_VISIBLE * full_sides.prod(1)) & (sides.min(1) >= LEAST_SIDE_PX)
    return np.column_stack([clipped.reshape(-1, 4), boxes[:, 4], boxes[:, 5] * counts])[sides.min(1) > 0]
