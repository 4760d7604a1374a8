"""Thresholds for a rate of false alarms, and the rate that so many photos can support."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

# Thresholds are set for this by default, and models are compared at it.
FALSE_ALARMS = 0.05
# Stands in for a rate of 0, which no finite threshold gives.
LEAST_RATE = 1e-6


def matched_threshold(good: np.ndarray) -> float:
    """The lowest that no more than that share of these very scores exceed."""
    return float(np.sort(good)[-1 - int(FALSE_ALARMS * len(good))])


def supported_rate(independent: int) -> float:
    """A new part is as likely as each of these to be the strangest, so no lower rate can be promised."""
    return 1 / (independent + 1)


def needed_for(rate: float) -> int:
    """The fewest independent photos that support this rate."""
    return math.ceil(1 / max(rate, LEAST_RATE) - 1e-9) - 1


def shares_in(groups: Sequence[object]) -> np.ndarray:
    """Each photo's share of its group, so that a part counts once however often it was photographed."""
    _, numbers, sizes = np.unique(np.array(groups), return_inverse=True, return_counts=True)
    return 1 / sizes[numbers]


def conformal_threshold(scores: np.ndarray, shares: np.ndarray, rate: float) -> float:
    """What a new good part exceeds at this rate at most, on average over the sets that could be drawn.

    Takes the scores of photos that were not learned, and their `shares_in` their groups. The new part counts
    as one more group, which may lie above them all. Below the supported rate, this is only an estimate, from
    an exponential tail.
    """
    order = np.argsort(-scores, kind="stable")
    scores, shares = scores[order], shares[order]
    rates = (np.cumsum(shares) - shares + 1) / (shares.sum() + 1)
    tail = scores[: max(3, len(scores) // 4)]
    if rate >= rates[0] or len(tail) < 2:
        return float(np.interp(rate, rates, scores))
    return float(scores[0] + (tail[:-1] - tail[-1]).mean() * math.log(rates[0] / max(rate, LEAST_RATE)))
