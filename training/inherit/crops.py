"""Random crops of unlabelled photos: the questions that the student and the teacher both answer."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from edge.preprocess import preprocess
from training.network import normalise


def random_crops(photos: Sequence[Image.Image], count: int, size_px: int, rng: np.random.Generator) -> Tensor:
    """A normalised batch. Small crops show things at the scale of a whole picture at 224 px."""
    crops = []
    for index in rng.integers(len(photos), size=count):
        photo = photos[index]
        side = rng.uniform(0.35, 1.0) * math.sqrt(photo.width * photo.height)
        stretch = math.exp(rng.uniform(-0.2, 0.2))
        width, height = min(photo.width, side * stretch), min(photo.height, side / stretch)
        left, top = rng.uniform(0, photo.width - width), rng.uniform(0, photo.height - height)
        crop = preprocess(photo, size_px, (left, top, left + width, top + height))
        crops.append(crop[:, ::-1] if rng.random() < 0.5 else crop)
    pixels = np.stack(crops).astype(np.float32)
    # Blends and tints are new pictures, which keeps a few thousand photos from being learned by heart.
    blend = (rng.uniform(0, 0.5, count) * (rng.random(count) < 0.25)).reshape(-1, 1, 1, 1)
    pixels += blend.astype(np.float32) * (np.roll(pixels, 1, axis=0) - pixels)
    gain = np.exp(rng.normal(0, 0.15, (count, 1, 1, 1)) + rng.normal(0, 0.05, (count, 1, 1, 3)))
    return normalise(torch.from_numpy((pixels * gain.astype(np.float32)).clip(0, 255)))
