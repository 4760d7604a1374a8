"""95% intervals for the mean of a few runs, and for a share."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    mean: float
    # Half the interval.
    margin: float


def student_t(runs: int) -> float:
    """From a table, and beyond it from a series that is good to 0.2%."""
    freedom = runs - 1
    return {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78}.get(freedom, Z_95 + 2.37 / freedom + 3.3 / freedom**2)


def estimate(values: Sequence[float | None]) -> Estimate | None:
    """None unless it was measured at least twice."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return None
    error = statistics.stdev(known) / math.sqrt(len(known))
    return Estimate(statistics.mean(known), student_t(len(known)) * error)


def wilson(share: float, count: float) -> tuple[float, float]:
    spread = Z_95**2 / count
    centre = (share + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def units_of(groups: Iterable[str]) -> list[str]:
    """Each photo's group, with one of its own for a photo that stands alone."""
    return [group or f"\n{number}" for number, group in enumerate(groups)]


def effective_size(units: Iterable[str]) -> float:
    """As how many independent photos these count, if a group is right or wrong as one: Kish's size."""
    sizes = Counter(units).values()
    return sum(sizes) ** 2 / sum(size**2 for size in sizes)
