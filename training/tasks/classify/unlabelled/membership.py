"""Which unlabelled photos show one of the user's classes at all, and which only repeat another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch

from edge.tasks.classify.ood import directions
from edge.util.intervals import units_of
from training.data.similarity import BLOCK, leaders

# A photo's likeness to a class is its mean cosine to so many of the nearest labelled photos.
NEAREST_LABELLED = 3
# This share of it then comes from its neighbours. So an odd photo among many of a class is kept, and a whole
# cluster of some other thing is not, even if a few of those look like a class.
NEIGHBOURS, SMOOTHING, ROUNDS = 10, 0.8, 20
# The limit is what this share of the labelled photos fall below. A photo's own likeness may be a little less.
QUANTILE, LEAST_OWN_SHARE = 0.2, 0.75
# Photos repeat each other if they are within this share of the limit's distance.
REPEAT_SHARE = 0.2


class Membership(NamedTuple):
    """For each unlabelled photo."""

    # As a share of the limit.
    likeness: np.ndarray
    belongs: np.ndarray
    # The first photo that it repeats, or its own number.
    first: np.ndarray


def membership(
    pooled: np.ndarray, targets: np.ndarray, groups: list[str], copies: np.ndarray, refused: np.ndarray
) -> Membership:
    """The labelled photos come first in `pooled`. `copies` counts each other photo's duplicates.

    A photo that is nearer to a `refused` one than to any labelled one does not belong.
    """
    count, units = len(targets), _units(pooled)
    own = _likeness(units, targets, np.unique(units_of(groups), return_inverse=True)[1])
    limit = float(np.quantile(own[:count], QUANTILE))
    neighbours, smoothed = _neighbours(units, np.concatenate([np.zeros(count, int), copies])), own
    for _ in range(ROUNDS):
        smoothed = (1 - SMOOTHING) * own + SMOOTHING * smoothed[neighbours].mean(1)
    belongs = (smoothed >= limit) & (own >= LEAST_OWN_SHARE * limit)
    if len(refused):
        belongs &= (units @ _units(refused).T).max(1) < (units @ units[:count].T).max(1)
    first = leaders(torch.from_numpy(units[count:]), 1 - REPEAT_SHARE * (1 - limit))
    return Membership(np.minimum(own, smoothed)[count:] / max(limit, 1e-6), belongs[count:], first)


def _units(pooled: np.ndarray) -> np.ndarray:
    values = pooled.astype(np.float32)
    # Features after a ReLU are all positive, which would make any two photos alike.
    return directions(values - values.mean(1, keepdims=True))


def _likeness(units: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """To the nearest class. A labelled photo is not compared with its own group, if its class has another."""
    best = np.zeros(len(units), np.float32)
    for target in np.unique(targets):
        members = np.flatnonzero(targets == target)
        cosines = units @ units[members].T
        same = groups[:, None] == groups[members]
        same[same.all(1)] = False
        same[members, np.arange(len(members))] = True
        cosines[: len(targets)][same] = -np.inf
        nearest = np.ma.masked_invalid(np.sort(cosines, 1)[:, -NEAREST_LABELLED:])
        best = np.maximum(best, nearest.mean(1).filled(0))
    return best


def _neighbours(units: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """A photo stands in for its duplicates, which would have been its nearest neighbours."""
    every, count = torch.from_numpy(units), min(NEIGHBOURS, len(units) - 1)
    nearest = torch.cat([(part @ every.T).topk(count + 1).indices for part in every.split(BLOCK)]).numpy()
    return np.take_along_axis(nearest, (np.arange(1, count + 1) - copies[:, None]).clip(min=0), 1)
