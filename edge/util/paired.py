"""How far one model's score is from another's, when both answered for the same photos."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Callable

import numpy as np

from edge.util.intervals import Z_95, effective_size, student_t, units_of

RESAMPLES = 1000
# Gives a score from 0 to 1, when each photo counts so many times. NaN if such photos have no score.
Figure = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Difference:
    mean: float
    # The 95% interval.
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.mean:+.1f} ({100 * self.low:+.1f} to {100 * self.high:+.1f})"

    def verdict(self, first: str, second: str) -> str:
        if self.low > 0 or self.high < 0:
            return f"{first} is {'ahead of' if self.low > 0 else 'behind'} {second}"
        return f"{first} and {second} cannot be told apart"


def paired_difference(first: np.ndarray, second: np.ndarray) -> Difference:
    """Each says whether it was right, by seed and photo. Both photos and seeds widen the interval."""
    gains = first.astype(float) - second
    seeds, photos = gains.shape
    # One disagreement each way is added, so that few photos never give an interval of no width.
    by_photo = np.append(gains.mean(axis=0), [-1, 1])
    margin = Z_95 * math.sqrt(by_photo.var(ddof=1) / photos)
    if seeds > 1:
        # Seeds differ a little just by stumbling on other photos, which `by_photo` already holds.
        stumbling = gains.var(axis=0, ddof=1).mean() / photos
        luck = max(0, gains.mean(axis=1).var(ddof=1) - stumbling)
        margin = math.hypot(margin, student_t(seeds) * math.sqrt(luck / seeds))
    return _within(margin, float(gains.mean()))


def bootstrap_difference(first: Figure, second: Figure, groups: Sequence[str]) -> Difference:
    """For any score. `groups` has each photo's, and whole groups are resampled."""
    units = units_of(groups)
    numbers, size = np.unique(units, return_inverse=True)[1], round(effective_size(units))
    count, rng = int(numbers.max()) + 1, np.random.default_rng(0)
    mean = first(np.ones_like(numbers)) - second(np.ones_like(numbers))
    if size < 2:
        return Difference(mean, -1.0, 1.0)
    draws = (np.bincount(rng.integers(count, size=count), minlength=count)[numbers] for _ in range(RESAMPLES))
    variance = np.nanvar([first(times) - second(times) for times in draws]) * size / (size - 1)
    # As above, one disagreement each way is added.
    return _within(student_t(size) * math.sqrt(variance + 2 / size**2), mean)


def _within(margin: float, mean: float) -> Difference:
    return Difference(mean, max(-1.0, mean - margin), min(1.0, mean + margin))
