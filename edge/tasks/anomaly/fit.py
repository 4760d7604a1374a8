"""Fitting a memory to good photos and cross-validating its threshold, for `train`, `teach` and the page."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from edge.core.errors import UserError, say
from edge.core.metadata import InputSpec
from edge.tasks.anomaly.folds import deal, near_duplicates
from edge.tasks.anomaly.memory import (
    LEAST_THRESHOLD,
    STRIDE,
    Descriptors,
    Memory,
    as_map,
    describe,
    mean_and_scale,
)
from edge.tasks.anomaly.nuisance import Copies
from edge.tasks.anomaly.search import coreset
from edge.tasks.anomaly.shapes import on_picture, spread_out
from edge.tasks.false_alarms import needed_for, shares_in, supported_rate

LEAST_PHOTOS = 5
# The features of all the photos are in memory at once. At 320 px this is 1,000 photos.
MOST_CELLS = 400_000
BANK_PATCHES, BANK_PICTURES, CANDIDATE_PATCHES = 1024, 48, 80_000
# Layout and spread raise an alarm only this far beyond most good photos, and leave the rest to the patches.
USUAL_QUANTILE, MARGINS = 0.9, (1.6, 1.3)
LEAST_USUAL = (1.6, 0.7)
# The threshold rises as the scores of degraded copies do. Identical photos would raise it without end.
SLIGHT_RISE, MOST_RISE = 1.2, 2.0
T = TypeVar("T")


class Fitted(NamedTuple):
    memory: Memory
    # Each photo's map of scores against the memory of the other folds.
    maps: list[np.ndarray]


def few_enough(photos: Sequence[T], spec: InputSpec) -> list[T]:
    """Evenly spaced ones, if there are too many."""
    most = max(MOST_CELLS * STRIDE**2 // (spec.width * spec.height), 100)
    if len(photos) > most:
        say(f"It uses {most} of {len(photos)} photos, evenly spaced, to spare memory.")
    return [photos[n] for n in np.linspace(0, len(photos) - 1, min(most, len(photos))).round().astype(int)]


def fit(
    features: Sequence[np.ndarray],
    groups: Sequence[str],
    false_alarms: float,
    copies: Copies = (),
    covered: Sequence[tuple[float, float]] = (),
) -> Fitted:
    """Takes each good photo's feature map and its group, or "" for none. A video's frames come in order.

    `covered` has the shares of the input that each photo fills, if they are padded.
    """
    if len(features) < LEAST_PHOTOS:
        raise UserError(
            f"Learning what good looks like takes at least {LEAST_PHOTOS} good photos, and there "
            f"{'is' if len(features) == 1 else 'are'} {len(features)}. Add more: 50 or more work well."
        )
    (mean, scale), covered = mean_and_scale(features), covered or [(1, 1)] * len(features)
    seen = [describe(each, mean, scale) for each in (*features, *(copy for _, copy in copies))]
    sources = [number for number, _ in copies]
    own = [spread_out(each.patches, its) for each, its in zip(seen, covered)]
    folds, clusters = deal(groups, near_duplicates(own, scale))
    # A copy stays in its photo's fold.
    folds = np.append(folds, folds[sources])
    # Copies take room in the memory, so it has them only where they would otherwise look strange.
    for known in sorted({len(features), len(seen)}):
        distances = _cross_validate(seen, folds, known, mean, scale)
        largest = np.array([[kind.max() for kind in kinds] for kinds in distances])
        usual = np.quantile(largest[: len(features)], USUAL_QUANTILE, axis=0)
        usual = np.maximum(usual, (LEAST_THRESHOLD, *LEAST_USUAL))
        weights = np.r_[1, usual[0] / (usual[1:] * MARGINS)]
        scores, of_copies = np.split((largest * weights).max(axis=1), [len(features)])
        rise = np.median(of_copies / np.maximum(scores[sources], 1e-6)) if copies else 1
        if rise < SLIGHT_RISE:
            break
    memory = replace(
        _remember(seen[:known], mean, scale),
        weights=tuple(weights[1:]),
        held_out=tuple(np.sort(scores * np.clip(rise, 1, MOST_RISE)).round(3)),
        shares=tuple(shares_in(clusters.tolist())[np.argsort(scores)]),
        groups=int(clusters.max()) + 1,
        false_alarms=false_alarms,
    )
    # As it is stored, so that a restart changes no score.
    memory = Memory.from_stored(memory.to_stored())
    maps = [as_map(*map(np.multiply, kinds, weights / memory.threshold)) for kinds in distances]
    return Fitted(memory, list(map(on_picture, maps, covered)))


def _cross_validate(
    seen: Sequence[Descriptors], folds: np.ndarray, known: int, mean: np.ndarray, scale: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each one's distances from a memory of the other folds, which takes only from the first `known`."""
    found = {}
    for fold in np.unique(folds):
        others = _remember([its for its, n in zip(seen[:known], folds) if n != fold], mean, scale)
        found.update({n: others.distances(seen[n]) for n in np.flatnonzero(folds == fold).tolist()})
    return [found[number] for number in range(len(seen))]


def _remember(seen: Sequence[Descriptors], mean: np.ndarray, scale: np.ndarray) -> Memory:
    random, each = np.random.RandomState(0), math.ceil(CANDIDATE_PATCHES / len(seen))
    flat = (its.patches.reshape(-1, len(mean)) for its in seen)
    patches = np.concatenate([its[random.permutation(len(its))[:each]] for its in flat])
    layouts, spreads = (
        coreset(np.stack(kind).reshape(len(seen), -1), BANK_PICTURES).reshape(-1, *kind[0].shape)
        for kind in list(zip(*seen))[1:]
    )
    return Memory(mean, scale, coreset(patches, BANK_PATCHES), layouts, spreads)


def promised_rate(memory: Memory) -> str:
    """The rate that was asked for, unless the good photos support only a higher one."""
    return f"{100 * max(memory.false_alarms, round(supported_rate(memory.groups), 3)):g}% false alarms"


def doubt(memory: Memory, false_alarms: float) -> str | None:
    """What to say if there were too few good photos to measure this rate."""
    needed = needed_for(false_alarms)
    if memory.groups >= needed:
        return None
    photos = len(memory.held_out)
    alike = f" are so alike that they count as {memory.groups}" if memory.groups < photos else " are too few"
    return (
        f"The {photos} good photos{alike}. A false-alarm rate of {100 * false_alarms:g}% takes {needed} "
        f"independent ones, and these can promise only {supported_rate(memory.groups):.1%}. "
        "Add photos of other good parts, in all the positions and light that it will meet."
    )
