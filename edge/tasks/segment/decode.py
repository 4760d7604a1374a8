"""From a segmenter's logits to a class number for each cell, or for each pixel."""

from __future__ import annotations

import numpy as np
from PIL import Image

from edge.core.metadata import FILTERS

STRIDE = 4
OUTPUT = f"classes{STRIDE}"
# Logits are interpolated to at most this many pixels a cell. The model knows nothing finer.
FINEST_PX = 2 * STRIDE


def shares_of(cells: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(cells.ravel(), minlength=classes) / cells.size


def upsampled(logits: np.ndarray, shares: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The best class at each pixel, as bytes. Only those that have a share of the cells compete."""
    smooth = min(size[0], FINEST_PX * logits.shape[1]), min(size[1], FINEST_PX * logits.shape[0])
    first, *others = np.flatnonzero(shares).tolist()
    mask = np.full(smooth[::-1], first, np.uint8)
    best = np.zeros(mask.shape, np.float32)
    for number in others:
        lead = Image.fromarray(logits[..., number] - logits[..., first])
        scores = np.asarray(lead.resize(smooth, FILTERS["bilinear"]))
        np.putmask(mask, scores > best, number)
        np.maximum(best, scores, out=best)
    return resized(mask, size)


def resized(mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if mask.shape[::-1] == size:
        return mask
    return np.array(Image.fromarray(mask).resize(size, FILTERS["nearest"]))
