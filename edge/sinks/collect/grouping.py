"""Putting like frames together, so that one tap reviews many."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from edge.core.protocols import Example
from edge.sinks.collect.record import Record
from edge.sinks.collect.suggestions import Doubts, chances

FRAMES_A_GROUP = 8
# No more than fill a phone's screen; and the same with the frames that may belong too.
LARGEST_GROUP, MOST_SHOWN = 32, 64
LEAST_GROUPS = 4
# A class with few examples begins with a small group, from which it learns before the next.
SMALLEST_LIMIT, FRAMES_AN_EXAMPLE = 9, 3
LIKELY, POSSIBLE = 0.5, 0.01
# So many frames that seem to be of no known class are a new one. Fewer are likelier to be strays.
LEAST_UNNAMED = 12
# A frame whose chance of that is so high stays apart, even if it is alone.
PLAINLY_NEW = 0.9


class Group(NamedTuple):
    # None for boxes and masks, and if no class is likely.
    suggested: str | None
    frames: list[Record]
    # Frames of other groups that may belong too. They are offered unticked.
    maybe: Sequence[Record] = ()


def grouped(
    records: Sequence[Record], examples: Mapping[str, Sequence[Example]], doubts: Doubts
) -> list[Group]:
    """`examples` are by the model whose embeddings they have. Each frame is in one group.

    The surest group of a class is first, so that the doubtful frames are judged with the most examples.
    """
    by_model = defaultdict(list)
    for record in records:
        by_model[record.model if record.embedding is not None else None].append(record)
    by_model.pop(None, None)
    ranked: list[tuple[float, Group]] = []
    for model, its in by_model.items():
        ranked += _by_class(its, examples.get(model or "", []), doubts)
    groups = [group for _, group in sorted(ranked, key=lambda pair: -pair[0])]
    taken = {record for group in groups for record in group.frames}
    rest = [record for record in records if record not in taken]
    others = [Group(_commonest(its, doubts), its) for its in _alike(rest, doubts)]
    # New classes are named first, or a known one would be offered their frames.
    groups = [*others, *groups] if len(rest) >= LEAST_UNNAMED else [*groups, *others]
    return [*groups[:1], *(group._replace(maybe=()) for group in groups[1:])]


def _commonest(records: Sequence[Record], doubts: Doubts) -> str | None:
    """Of the classes that the model named, unless a person has refused it for one of them."""
    ((label, _),) = Counter(record.suggested for record in records).most_common(1)
    return None if any(label in doubts.get(record.name, {}) for record in records) else label


def _by_class(
    records: Sequence[Record], examples: Sequence[Example], doubts: Doubts
) -> Iterator[tuple[float, Group]]:
    """Each with how sure it is. Frames that seem to be of no class are in none."""
    classes, table = chances(records, examples, doubts)
    if (table.argmax(axis=1) == 0).sum() < LEAST_UNNAMED:
        # A frame that was left out of one class goes to its next best, and not into a group by itself.
        table[np.array([each.name in doubts for each in records]) & (table[:, 0] < PLAINLY_NEW), 0] = 0
        table /= table.sum(axis=1, keepdims=True)
    best = table.argmax(axis=1)
    for number in np.unique(best[best > 0]).tolist():
        label, its = classes[number], table[:, number]
        order = np.argsort(-its, kind="stable").tolist()
        members = [n for n in order if best[n] == number]
        likely = [n for n in members if its[n] > LIKELY] or members
        count = sum(each.label == label for each in examples)
        first = likely[: min(max(FRAMES_AN_EXAMPLE * count, SMALLEST_LIMIT), LARGEST_GROUP)]
        # One tap takes in a stray frame, where unticking it from a wrong group may have to be repeated.
        possible = [records[n] for n in order if n not in likely and its[n] > POSSIBLE and first == likely]
        maybe = [record for record in possible if label not in doubts.get(record.name, {})]
        yield its[first].mean(), Group(label, [records[n] for n in first], maybe[: MOST_SHOWN - len(first)])
        for start in range(len(first), len(members), LARGEST_GROUP):
            some = members[start : start + LARGEST_GROUP]
            yield its[some].mean() - 1, Group(label, [records[n] for n in some])


def _alike(records: Sequence[Record], doubts: Doubts) -> list[list[Record]]:
    """By Ward's clustering. The group with the most doubt is first, and in each the least typical is last."""
    numbers: dict[object, int] = {}
    kinds = np.array([numbers.setdefault(_kind(record, doubts), len(numbers)) for record in records])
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


def _kind(record: Record, doubts: Doubts) -> object:
    """Without embeddings, frames are alike only if the model said the same, or found the same classes."""
    if record.embedding is not None:
        return record.model, None
    said = record.said if record.boxes is None else frozenset(box["label"] for box in record.boxes)
    return said, record.suggested in doubts.get(record.name, {})


def _vector(record: Record) -> np.ndarray:
    return record.outline if record.embedding is None else record.embedding
