"""Turning a mask that was drawn on a picture as it is stored."""

from __future__ import annotations

import numpy as np

from edge.core.frame import Turn


def upright(mask: np.ndarray, turn: Turn) -> np.ndarray:
    mask = mask.T if turn.transpose else mask
    return np.ascontiguousarray(mask[:: -1 if turn.flip_y else 1, :: -1 if turn.flip_x else 1])
