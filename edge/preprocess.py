"""The one step from a picture to a model's input. Training and every runtime use it."""

from __future__ import annotations

import numpy as np
from PIL import Image

# The whole picture, stretched to a square with an anti-aliasing filter.
RESIZE_RULE = "stretch-antialiased"
BILINEAR = 2  # Image.Resampling.BILINEAR, a name that Pillow before 9.1 lacks.


def preprocess(
    picture: Image.Image, size_px: int, box: tuple[float, float, float, float] | None = None
) -> np.ndarray:
    """An RGB picture, or the `box` within it, as uint8 bytes of shape (size, size, 3)."""
    # The gap lets Pillow first average whole blocks of pixels, which is much cheaper.
    square = picture.resize((size_px, size_px), BILINEAR, box=box, reducing_gap=2.0)
    return np.asarray(square)
