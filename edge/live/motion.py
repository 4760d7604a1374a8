"""Telling whether a frame is worth running the model on, for --on-motion."""

from __future__ import annotations

import numpy as np

from edge.core.frame import Frame
from edge.imaging.preprocessing import stretch

# Averaging over cells takes out a sensor's noise, and leaves anything a fiftieth of the picture wide.
CELLS_ACROSS = 40
CHANGED_LEVELS = 8
REFRESH_AFTER_S = 2.0
# A file at full speed shows many seconds of its scene in one of ours.
REFRESH_AFTER_FRAMES = 60


class Motion:
    """Compares with the frame last predicted, and not the one before, so that slow changes add up."""

    def __init__(self) -> None:
        self.still = False
        self._cells = np.empty(0, np.int16)
        self._predicted_s, self._frames_since = 0.0, 0

    def needs_inference(self, frame: Frame, regardless: bool = False) -> bool:
        cells = stretch(frame.picture, CELLS_ACROSS).astype(np.int16)
        self.still = cells.shape == self._cells.shape and np.abs(cells - self._cells).max() < CHANGED_LEVELS
        self._frames_since += 1
        recent = frame.captured_s - self._predicted_s < REFRESH_AFTER_S
        if self.still and recent and self._frames_since < REFRESH_AFTER_FRAMES and not regardless:
            return False
        self._cells, self._predicted_s, self._frames_since = cells, frame.captured_s, 0
        return True
