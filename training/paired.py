"""How far one network's accuracy is from another's, when both answered for the same photos."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

Z_95 = 1.96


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
    variance = by_photo.var(ddof=1) / photos + (gains.mean(axis=1).var(ddof=1) / seeds if seeds > 1 else 0)
    mean, margin = float(gains.mean()), Z_95 * float(np.sqrt(variance))
    return Difference(mean, max(-1.0, mean - margin), min(1.0, mean + margin))
