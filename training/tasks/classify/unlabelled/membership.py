"""Which unlabelled photos show one of the user's classes at all, and which only repeat another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from edge.tasks.classify.ood import directions
from edge.util.intervals import units_of
from training.data.similarity import BLOCK, leaders

# A photo's likeness is its cosine to the nearest labelled photo, but this share of it then comes from its
# neighbours. So a whole cluster of some other thing is set aside, even if a few of those look like a class.
NEIGHBOURS, SMOOTHING, SMOOTHING_ROUNDS = 10, 0.8, 20
# The limit is what this share of the labelled photos fall below. A photo's own likeness may be a little less.
QUANTILE, LEAST_SHARE = 0.25, 0.8
# Then an odd photo joins if this share of its neighbours belong. The student has most to learn from those.
MAJORITY, JOINING_ROUNDS = 0.7, 2
MOST_CLUSTERS = 5
# Photos repeat each other if they are within this share of the limit's distance.
REPEAT_SHARE = 0.2


class Membership(NamedTuple):
    """For each unlabelled photo."""

    # As a share of the limit.
    likeness: np.ndarray
    belongs: np.ndarray
    # The first photo that it repeats, or its own number.
    first: np.ndarray
    # Not for each: the central photos of the largest clusters that do not belong, with those clusters' sizes.
    clusters: dict[int, int]


def membership(
    pooled: np.ndarray, targets: np.ndarray, groups: list[str], copies: np.ndarray, refused: np.ndarray
) -> Membership:
    """The labelled photos come first in `pooled`. `copies` counts each other photo's duplicates.

    A photo that is nearer to a `refused` one than to any labelled one does not belong.
    """
    count, units = len(targets), _units(pooled)
    own = _likeness(units, targets, np.unique(units_of(groups), return_inverse=True)[1])
    limit = float(np.quantile(own[:count], QUANTILE))
    neighbours, cosines = _neighbours(units, np.concatenate([np.zeros(count, int), copies]))
    smoothed = own
    for _ in range(SMOOTHING_ROUNDS):
        smoothed = (1 - SMOOTHING) * own + SMOOTHING * smoothed[neighbours].mean(1)
    belongs = (smoothed >= limit) & (own >= LEAST_SHARE * limit) | (np.arange(len(own)) < count)
    for _ in range(JOINING_ROUNDS):
        near = (cosines * belongs[neighbours]).max(1) >= LEAST_SHARE * limit
        belongs |= near & (belongs[neighbours].mean(1) >= MAJORITY)
    undecided = np.ones(len(own), bool)
    if len(refused):
        undecided = (units @ _units(refused).T).max(1) < (units @ units[:count].T).max(1)
    first = leaders(torch.from_numpy(units[count:]), 1 - REPEAT_SHARE * (1 - limit))
    outside = np.flatnonzero((undecided & ~belongs)[count:])
    clusters = _clusters(units[count + outside], 1 + copies[outside], limit)
    likeness = np.minimum(own, smoothed)[count:] / max(limit, 1e-6)
    return Membership(
        likeness, (belongs & undecided)[count:], first, {int(outside[n]): size for n, size in clusters}
    )


def _units(pooled: np.ndarray) -> np.ndarray:
    values = pooled.astype(np.float32)
    # Features after a ReLU are all positive, which would make any two photos alike.
    return directions(values - values.mean(1, keepdims=True))


def _likeness(units: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A labelled photo is not compared with its own group, if its class has another."""
    best = np.zeros(len(units), np.float32)
    for target in np.unique(targets):
        members = np.flatnonzero(targets == target)
        cosines = units @ units[members].T
        same = groups[:, None] == groups[members]
        same[same.all(1)] = False
        same[members, np.arange(len(members))] = True
        cosines[: len(targets)][same] = 0
        best = np.maximum(best, cosines.max(1))
    return best


def _neighbours(units: np.ndarray, copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their numbers and cosines. A photo stands in for its duplicates, which would have been the nearest."""
    every, count = torch.from_numpy(units), min(NEIGHBOURS, len(units) - 1)
    nearest = [(part @ every.T).topk(count + 1) for part in every.split(BLOCK)]
    places = torch.from_numpy((np.arange(1, count + 1) - copies[:, None]).clip(min=0))
    cosines, numbers = (torch.cat(parts).gather(1, places).numpy() for parts in zip(*nearest))
    return numbers, cosines


def _clusters(units: np.ndarray, weights: np.ndarray, least_cosine: float) -> Iterator[tuple[int, int]]:
    """Each is a class that the user has not named, or a kind of photo that a class's labels do not show."""
    alike, left = (units @ units.T >= least_cosine).astype(np.float32), weights.astype(np.float32)
    for _ in range(MOST_CLUSTERS):
        sizes = alike @ left * (left > 0)
        if sizes.max(initial=0) <= NEIGHBOURS:
            return
        yield int(sizes.argmax()), int(sizes.max())
        left *= 1 - alike[sizes.argmax()]
