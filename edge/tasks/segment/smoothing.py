"""Steadying each class's share over time, so that one near its limit does not flicker."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from edge.tasks.recent import Recent
from edge.tasks.segment.prediction import Segmented

# A class that is present stays so until it falls to this share of its limit.
HYSTERESIS = 0.8


class Smoother:
    """The mask is always the latest frame's, as a blend of several would trail behind what moves."""

    def __init__(self, continuous: bool) -> None:
        self._recent, self._continuous = Recent[np.ndarray](continuous), continuous
        self._present: np.ndarray | bool = False

    def update(self, latest: Segmented, captured_s: float) -> Segmented:
        recent = self._recent.add(latest.shares, captured_s)
        # Not the mean, which one stray frame would lift over a small limit.
        shares = np.sort(recent, axis=0)[(len(recent) - 1) // 2]
        present = shares > latest.limits * np.where(self._present, HYSTERESIS, 1)
        self._present = present & self._continuous
        return replace(latest, shares=shares, present=present)
