"""A fixed camera's scene without what passes through it."""

from __future__ import annotations

import numpy as np

from edge.imaging.opencv import import_opencv
from edge.tasks.detect.sightings import sampled

# Cells average out a sensor's noise. One differs by this many levels, and a box by this share of its cells.
CELL_PX, DIFFERENT_LEVELS, DIFFERENT_SHARE = 4, 20, 0.25
# It follows the light at this rate, and takes in whatever has covered it for this long.
LEVELS_A_SECOND, ABSORBED_S = 2.0, 60.0
LEARNS_EVERY_S = 0.5
# What is there at the start has this long to be found.
START_S = 3.0


def _cells(pixels: np.ndarray) -> np.ndarray:
    cv2 = import_opencv()
    return cv2.resize(pixels, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA)


class Background:
    def __init__(self) -> None:
        # For each cell, its colour and when it was last in view.
        self._cells, self._seen_s = np.empty(0, np.int16), np.empty(0)
        self._started_s = self._learned_s = 0.0
        self._sought: object = None

    def learn(self, pixels: np.ndarray, sought: object, now_s: float) -> None:
        """It starts again when something else is `sought`, which may have been there all along."""
        if (sought, pixels.shape) != self._sought:
            self._sought, self._cells = (sought, pixels.shape), _cells(pixels).astype(np.int16)
            self._seen_s = np.full(self._cells.shape[:2], now_s)
            self._started_s = self._learned_s = now_s
        if (gap_s := now_s - self._learned_s) >= LEARNS_EVERY_S:
            covered = self._covered(cells := _cells(pixels))
            self._seen_s[~covered] = self._learned_s = now_s
            steps = np.where(covered, 255 * (now_s - self._seen_s > ABSORBED_S), LEVELS_A_SECOND * gap_s)
            most = steps.clip(0, 255).astype(np.int16)[..., None]
            self._cells += np.clip(cells - self._cells, -most, most)

    def is_in(self, pixels: np.ndarray, xyxy: np.ndarray, now_s: float) -> np.ndarray:
        """Whether each box, which is in shares of these pixels, shows nothing else."""
        if now_s - self._started_s <= START_S:
            return np.zeros(len(xyxy), bool)
        return sampled(self._covered(_cells(pixels)), xyxy).mean(axis=(1, 2)) < DIFFERENT_SHARE

    def _covered(self, cells: np.ndarray) -> np.ndarray:
        """It allows for the camera's exposure and white balance, which change when someone comes in."""
        ratios = np.sort(((cells[::8, ::8] + 1.0) / (self._cells[::8, ::8] + 1)).reshape(-1, 3), axis=0)
        gains = ratios[len(ratios) // 2]
        red, green, blue = (np.abs(cells[..., n] - gains[n] * self._cells[..., n]) for n in range(3))
        return np.maximum(np.maximum(red, green), blue) > DIFFERENT_LEVELS
