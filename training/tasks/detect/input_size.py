"""Choosing a detector's input size and shape from the pictures and their boxes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge.core.errors import say
from edge.data import Sample
from edge.imaging.loading import UnreadablePicture, load_pictures
from edge.tasks.detect.decode import STRIDES

MEASURED_PICTURES, MOST_ASPECT = 32, 4.0
# Sizes here are the side of a square with the same area.
USUAL_PX, LEAST_PX, MOST_PX = 288, 128, 640
# All but this share of each class's boxes should reach the first size. Below the second, many are missed.
SMALL_SHARE, WANTED_BOX_PX, TINY_BOX_PX = 0.2, 18, 10
# A class with fewer boxes has no say.
LEAST_BOXES = 10


def choose_size(samples: Sequence[Sample], longer_px: int | None) -> tuple[int, int]:
    """The width and height, in the pictures' usual shape. It says what the choice costs."""
    some = [sample.path for sample in samples[:: math.ceil(len(samples) / MEASURED_PICTURES) or 1]]
    sizes = [
        s for s in load_pictures(some, None, lambda _, p: p.size) if not isinstance(s, UnreadablePicture)
    ]
    widths, heights = np.array(sizes or [(USUAL_PX, USUAL_PX)]).T
    aspect = float(np.clip(np.median(widths / heights), 1 / MOST_ASPECT, MOST_ASPECT))
    shares = defaultdict(list)
    for box in (box for sample in samples for box in sample.boxes if box.counts):
        shares[box.label].append(math.sqrt((box.right - box.left) * (box.bottom - box.top)))
    every = np.array([share for its in shares.values() for share in its] or [1.0])
    common = [np.array(its) for its in shares.values() if len(its) >= LEAST_BOXES]
    smallest = min(float(np.quantile(its, SMALL_SHARE)) for its in (every, *common))
    own_px = max(LEAST_PX, float(np.median(np.sqrt(widths * heights))))
    side_px = min(max(WANTED_BOX_PX / smallest, USUAL_PX), MOST_PX, own_px)
    if longer_px:
        side_px = longer_px / math.sqrt(max(aspect, 1 / aspect))
    width, height = (
        max(1, round(side_px * aspect**power / STRIDES[-1])) * STRIDES[-1] for power in (0.5, -0.5)
    )
    cost, tiny = width * height / USUAL_PX**2, (every * math.sqrt(width * height) < TINY_BOX_PX).mean()
    why = "from --size" if longer_px else "from the pictures' shape and the sizes of their boxes"
    say(
        f"Input:      {width}x{height} px, {why}. A frame takes {cost:.2g} times as long as at {USUAL_PX} px."
    )
    if tiny > SMALL_SHARE / 2:
        say(
            f"Warning: {tiny:.0%} of the boxes are under {TINY_BOX_PX} px at this size, and many of those "
            "will be missed. Give a larger --size, or crop the pictures to where the objects are."
        )
    return width, height
