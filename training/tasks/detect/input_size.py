"""Choosing a detector's input size and shape from the pictures and their boxes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge.core.errors import say
from edge.data import Sample
from training.tasks.dense.input_size import USUAL_PX, input_size, picture_sizes, usual_shape

# Sizes here are the side of a square with the same area.
MOST_PX = 640
# All but this share of each class's boxes should reach the first size. Below the second, many are missed.
SMALL_SHARE, WANTED_BOX_PX, TINY_BOX_PX = 0.2, 18, 10
# A class with fewer boxes has no say.
LEAST_BOXES = 10


def choose_size(samples: Sequence[Sample], longer_px: int | None) -> tuple[int, int]:
    """The width and height, in the pictures' usual shape. It says what the choice costs."""
    shares = defaultdict(list)
    for box in (box for sample in samples for box in sample.boxes if box.counts):
        shares[box.label].append(math.sqrt((box.right - box.left) * (box.bottom - box.top)))
    every = np.array([share for its in shares.values() for share in its] or [1.0])
    common = [np.array(its) for its in shares.values() if len(its) >= LEAST_BOXES]
    smallest = min(float(np.quantile(its, SMALL_SHARE)) for its in (every, *common))
    wanted_px = min(max(WANTED_BOX_PX / smallest, USUAL_PX), MOST_PX)
    why = "the pictures' shape and the sizes of their boxes"
    width, height = input_size(usual_shape(*picture_sizes(samples)), wanted_px, why, longer_px)
    tiny = (every * math.sqrt(width * height) < TINY_BOX_PX).mean()
    if tiny > SMALL_SHARE / 2:
        say(
            f"Warning: {tiny:.0%} of the boxes are under {TINY_BOX_PX} px at this size, and many of those "
            "will be missed. Give a larger --size, or crop the pictures to where the objects are."
        )
    return width, height
