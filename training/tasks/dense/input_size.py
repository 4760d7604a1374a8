"""An input in the pictures' usual shape. A size in px is the side of a square with the same area."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.core.errors import say
from edge.data import Sample
from edge.imaging.loading import UnreadablePicture, load_pictures

MEASURED_PICTURES, MOST_ASPECT = 32, 4.0
USUAL_PX, LEAST_PX = 288, 128
# The neck halves a map five times, and doubles it again.
STEP_PX = 32


class Shape(NamedTuple):
    # Width over height.
    aspect: float
    own_px: float


def picture_sizes(samples: Sequence[Sample]) -> np.ndarray:
    """The widths and the heights of some of them."""
    some = [sample.path for sample in samples[:: math.ceil(len(samples) / MEASURED_PICTURES) or 1]]
    sizes = [
        s for s in load_pictures(some, None, lambda _, p: p.size) if not isinstance(s, UnreadablePicture)
    ]
    return np.array(sizes or [(USUAL_PX, USUAL_PX)]).T


def usual_shape(widths: np.ndarray, heights: np.ndarray) -> Shape:
    aspect = float(np.clip(np.median(widths / heights), 1 / MOST_ASPECT, MOST_ASPECT))
    return Shape(aspect, max(LEAST_PX, float(np.median(np.sqrt(widths * heights)))))


def in_steps(width: float, height: float) -> tuple[int, int]:
    return max(1, round(width / STEP_PX)) * STEP_PX, max(1, round(height / STEP_PX)) * STEP_PX


def input_size(shape: Shape, wanted_px: float, why: str, longer_px: int | None) -> tuple[int, int]:
    """The width and height, by the user's longer side if there is one. It says what the choice costs."""
    aspect, side_px = shape.aspect, min(wanted_px, shape.own_px)
    if longer_px:
        side_px, why = longer_px / math.sqrt(max(aspect, 1 / aspect)), "--size"
    width, height = in_steps(side_px * aspect**0.5, side_px * aspect**-0.5)
    cost = f"{width * height / USUAL_PX**2:.2g} times as long as at {USUAL_PX} px"
    say(f"Input:      {width}x{height} px, from {why}. A frame takes {cost}.")
    return width, height
