"""Steadying the label, so that one stray frame does not change it."""

from __future__ import annotations

from collections import deque

import numpy as np

FRAMES = 5
FORGET_AFTER_S = 1.0


class Steadier:
    def __init__(self, continuous: bool) -> None:
        """Unrelated pictures, such as a folder's, are each judged alone."""
        self._recent: deque[np.ndarray] = deque(maxlen=FRAMES if continuous else 1)
        self._last_s = 0.0

    def update(self, scores: np.ndarray, captured_s: float) -> np.ndarray:
        if captured_s - self._last_s > FORGET_AFTER_S:
            self._recent.clear()
        self._last_s = captured_s
        self._recent.append(scores)
        return np.add.reduce(self._recent) / len(self._recent)
