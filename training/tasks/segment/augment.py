"""Crops of a picture and its mask, at another zoom and in other light."""

from __future__ import annotations

import math

import numpy as np
from PIL import Image

from edge.imaging.preprocessing import stretch_part

# A picture's size as a multiple of the input's, and the logarithm of the most that either side is stretched.
ZOOMS, STRETCH, SURFACE_STRETCH = (0.75, 1.5), 0.14, 0.3
# The pixel that a crop is taken around lies at least this far inside it, where the picture allows.
MARGIN = 0.1

# Pixels and their mask.
Crop = tuple[np.ndarray, np.ndarray]


def crop(
    labelled: tuple[Image.Image, np.ndarray],
    around: int | None,
    input_size: tuple[int, int],
    size: tuple[int, int],
    rng: np.random.Generator,
    stretch: float = STRETCH,
) -> Crop:
    """It holds a pixel of the class `around`, if that is given. It never reaches past the picture."""
    (picture, mask), whole = labelled, np.array(labelled[0].size)
    zoom = math.exp(rng.uniform(*np.log(ZOOMS))) * np.exp(rng.uniform(-stretch, stretch) * np.array([1, -1]))
    sides = np.minimum(np.divide(size, input_size) / zoom, 1) * whole
    start = rng.random(2) * whole - sides / 2
    if around is not None and len(places := np.flatnonzero(mask == around)):
        row, column = divmod(int(rng.choice(places)), picture.width)
        start = np.array([column, row]) + 0.5 - rng.uniform(MARGIN, 1 - MARGIN, 2) * sides
    start = start.clip(0, whole - sides)
    box = tuple(np.concatenate([start, np.minimum(start + sides, whole)]).tolist())
    its_mask = Image.fromarray(mask).resize(size, Image.Resampling.NEAREST, box)
    return stretch_part(picture, size, box), np.asarray(its_mask)
