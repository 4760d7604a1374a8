"""Knowing a scene again under other light, whatever the model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from edge.core.frame import Picture
from edge.imaging.preprocessing import stretch

SIDE, COARSE_SIDE = 32, 8
CELLS = SIDE * SIDE
# A cell has changed if it is off by this many levels, and by this share of the picture's contrast.
NOISE_LEVELS, CONTRAST_SHARE = 8, 0.4
COLOUR_LEVELS = 24
# How much more, or less, the contrast may change than the brightness does.
HAZE = 2.0


def signature_of(picture: Picture) -> np.ndarray:
    """Bytes: a small grey picture, and then the mean colour."""
    pixels = stretch(picture, SIDE).reshape(CELLS, 3).astype(np.float32)
    return np.concatenate([pixels.mean(axis=1), pixels.mean(axis=0)]).round().astype(np.uint8)


def changed_shares(signature: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    """For each other picture, the share of this one's cells that it does not explain at any brightness.

    So flicker and dusk change nothing, and a picture that is too dark to show anything is like every other.
    """
    table = np.array([signature, *others], np.float32)
    brightness = table[:, :CELLS].mean(axis=1, keepdims=True)
    cells, colour = table[:, :CELLS] - brightness, table[:, CELLS:] - brightness
    contrast = cells.std(axis=1, keepdims=True)
    dimmed = (brightness[0] + 1) / (brightness[1:] + 1)
    gain = np.clip(contrast[0] / (contrast[1:] + 1e-3), dimmed / HAZE, dimmed * HAZE)
    changed = np.abs(cells[0] - gain * cells[1:]) > max(NOISE_LEVELS, CONTRAST_SHARE * float(contrast[0, 0]))
    recoloured = np.abs(colour[0] - dimmed * colour[1:]).max(axis=1) > COLOUR_LEVELS
    return np.where(recoloured, 1.0, changed.mean(axis=1))


def outline(signature: np.ndarray) -> np.ndarray:
    """A short unit vector, by which like signatures are found among thousands."""
    step = SIDE // COARSE_SIDE
    cells = signature[:CELLS].reshape(COARSE_SIDE, step, COARSE_SIDE, step).mean(axis=(1, 3)).ravel()
    # The last number gives a plain grey picture a direction too.
    parts = [cells - cells.mean(), COARSE_SIDE / 2 * (signature[CELLS:] - cells.mean()), [NOISE_LEVELS]]
    return unit(np.concatenate(parts))


def unit(vectors: np.ndarray) -> np.ndarray:
    """One vector, or each row."""
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)).astype(np.float32)
