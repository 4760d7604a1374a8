"""The rate of false alarms that thresholds are set for by default, and at which models are compared."""

from __future__ import annotations

import numpy as np

FALSE_ALARMS = 0.05


def matched_threshold(good: np.ndarray) -> float:
    """The lowest that no more than that share of these very scores exceed."""
    return float(np.sort(good)[-1 - int(FALSE_ALARMS * len(good))])
