"""Stratified sampling: which samples are drawn for training, and in what order. A target is a stratum."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from edge.data import Sample


def by_stratum(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    strata: dict[str, list[Sample]] = {}
    for sample in samples:
        strata.setdefault(sample.target, []).append(sample)
    return strata


def at_most(photos: Sequence[Sample], each: int, seed: int) -> np.ndarray:
    """The numbers of up to `each` photos of every stratum, at random."""
    taken: Counter[str] = Counter()
    chosen = []
    for index in np.random.default_rng(seed).permutation(len(photos)):
        taken[photos[index].target] += 1
        if taken[photos[index].target] <= each:
            chosen.append(index)
    return np.sort(chosen)


def balanced_order(strata: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices, with the strata spread evenly, and each stratum's samples in shuffled passes.

    The strata come equally often, as far as that leaves room to draw every sample once.
    """
    members = [np.flatnonzero(strata == key) for key in np.unique(strata)]
    quotas = _quotas(np.array([len(its) for its in members]), count)
    drawn = [
        rng.permuted(np.tile(its, (-(-quota // len(its)), 1)), axis=1).ravel()[:quota]
        for its, quota in zip(members, quotas)
    ]
    times = [(np.arange(quota) + rng.random(quota)) / max(quota, 1) for quota in quotas]
    return np.concatenate(drawn)[np.concatenate(times).argsort()]


def _quotas(sizes: np.ndarray, count: int) -> np.ndarray:
    """How often each stratum is drawn: the smallest are topped up to one level."""
    least = sizes if count >= sizes.sum() else np.zeros_like(sizes)
    level = bisect.bisect(range(count + 1), count, key=lambda level: np.maximum(least, level).sum()) - 1
    quotas = np.maximum(least, level)
    quotas[np.flatnonzero(quotas == level)[: count - quotas.sum()]] += 1
    return quotas
