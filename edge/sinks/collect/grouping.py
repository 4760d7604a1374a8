"""Putting like frames together, so that one tap reviews many."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from edge.sinks.collect.record import Record

FRAMES_A_GROUP = 8
# No more than a phone shows at a glance.
LARGEST_GROUP = 24
LEAST_GROUPS = 4


def grouped(records: Sequence[Record]) -> list[list[Record]]:
    """By Ward's clustering. A group's frames share what the model said of them.

    The group that holds the most doubt is first, and in each group the frame that is least typical is last.
    """
    numbers: dict[object, int] = {}
    kinds = np.array([numbers.setdefault(_kind(record), len(numbers)) for record in records])
    costs = np.full((len(records), len(records)), np.inf, np.float32)
    for members in (np.flatnonzero(kinds == kind) for kind in numbers.values()):
        vectors = np.array([_vector(records[n]) for n in members.tolist()])
        costs[np.ix_(members, members)] = 1 - vectors @ vectors.T
    distances, groups = costs.copy(), {n: [n] for n in range(len(records))}
    np.fill_diagonal(costs, np.inf)
    sizes, wanted = np.ones(len(records)), max(math.ceil(len(records) / FRAMES_A_GROUP), LEAST_GROUPS)
    while len(groups) > wanted and np.isfinite(costs.min()):
        a, b = divmod(int(costs.argmin()), len(records))
        # The Lance-Williams formula gives the cost of joining any other group to these two.
        joined = (sizes + sizes[a]) * costs[a] + (sizes + sizes[b]) * costs[b] - sizes * costs[a, b]
        sizes[a] += sizes[b]
        costs[a] = costs[:, a] = np.where(
            sizes + sizes[a] > LARGEST_GROUP, np.inf, joined / (sizes + sizes[a])
        )
        costs[b] = costs[:, b] = costs[a, a] = np.inf
        groups[a] += groups.pop(b)
    return [
        [records[group[n]] for n in distances[np.ix_(group, group)].sum(axis=1).argsort(kind="stable")]
        for group in sorted(groups.values(), key=lambda group: -sum(records[n].uncertainty for n in group))
    ]


def _kind(record: Record) -> object:
    """Frames with boxes are alike if they show the same classes, however many of each."""
    said = record.said if record.boxes is None else frozenset(box["label"] for box in record.boxes)
    return said, record.embedding is not None and record.model


def _vector(record: Record) -> np.ndarray:
    return record.outline if record.embedding is None else record.embedding
