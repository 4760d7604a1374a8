"""The share of a picture above which each class is present, and the pictures that are kept to set it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from edge.core.pretrained import ANOMALY_FOLDER
from edge.data import Sample
from edge.data.masks import BACKGROUND
from edge.imaging.preprocessing import preprocess
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.cpu import open_file
from edge.tasks.anomaly.folds import near_duplicates
from edge.tasks.anomaly.memory import FEATURES, describe, mean_and_scale
from edge.tasks.false_alarms import FALSE_ALARMS, conformal_threshold, needed_for, shares_in, supported_rate
from edge.tasks.segment.metrics import Tally
from training.data.dataset import Dataset
from training.data.split import LEAST_TRAIN_SHARE, VAL_SHARE, joined

# Where few pictures lack a class, its limit is at least half of what it covers in a sparse one, up to this.
SPARSE_SHARE, MOST_GUESSED_LIMIT = 0.1, 0.01
# With no more parts than a rate needs, the one strangest picture would set the limit.
SPARE_TIMES = 2
# The features of this many unmarked pictures are in memory at once.
MOST_COMPARED = 1000
Data = TypeVar("Data", bound=Dataset)


class Limit(NamedTuple):
    share: float
    # The rate of false alarms that it keeps to on average. None if no picture lacks the class.
    false_alarms: float | None


def with_unmarked_held_out(data: Data, false_alarms: float, seed: int) -> Data:
    """Groups the pictures that show only background by part, and holds out enough parts for this rate.

    Those for the default rate are always among them, so `convert` finds them without knowing the rate.
    """
    pool = data.learned if data.set_aside else data.val
    unmarked = _by_part(sorted((s for s in pool if not s.target), key=lambda s: s.path), data)
    train, val = ([sample for sample in part if sample.target] for part in (data.train, data.val))
    if not data.set_aside:
        return replace(data, val=val + unmarked)
    # A video that has marked pictures too stays on their side.
    learned, held = (
        {sample.path for sample in pool if sample.group in groups}
        for groups in ({sample.group for sample in marked} - {""} for marked in (train, val))
    )
    parts: dict[object, set[Path]] = {}
    for sample in unmarked:
        parts.setdefault(sample.group or sample.path, set()).add(sample.path)
    free = [part for part in parts.values() if part.isdisjoint(learned)]
    wanted = max(SPARE_TIMES * needed_for(min(false_alarms, FALSE_ALARMS)), round(VAL_SHARE * len(free)))
    room, taken = (1 - LEAST_TRAIN_SHARE) * len(unmarked), 0
    for number in np.random.default_rng(seed).permutation(len(free)):
        if taken < wanted and len(free[number]) <= room:
            held |= free[number]
            room, taken = room - len(free[number]), taken + 1
    if not taken:
        # They are one scene, of which the split has already set a stretch aside.
        held = {sample.path for sample in data.val}
    train += [sample for sample in unmarked if sample.path not in held]
    return replace(data, train=train, val=val + [sample for sample in unmarked if sample.path in held])


def _by_part(samples: Sequence[Sample], data: Dataset) -> list[Sample]:
    """One part in other light is no duplicate, but it has the same marks, which raise the same alarms."""
    if len(samples) < 2:
        return list(samples)
    numbers = np.linspace(0, len(samples) - 1, min(len(samples), MOST_COMPARED)).round().astype(int).tolist()
    # In int8, so that every process finds the same.
    with closing(open_file(ANOMALY_FOLDER / "smobilenet.tflite", RuntimeSettings())) as model:
        inputs = (preprocess(data.inputs.source(samples[n].path), model.metadata.input) for n in numbers)
        features = [model.outputs(each.pixels)[FEATURES].astype(np.float16) for each in inputs]
    mean, scale = mean_and_scale(features)
    links = near_duplicates([describe(each, mean, scale).patches for each in features], scale)
    together = joined(samples, [[numbers[a], numbers[b]] for a, b in links])
    return [sample._replace(group=sample.group and f"unmarked {sample.group}") for sample in together]


def setting_no_limit(data: Dataset, tally: Tally) -> list[Sample]:
    """The validation pictures that lack no class. Once learned, any other would pass for cleaner than new."""
    things = [label != BACKGROUND for label in data.labels]
    return [sample for sample, true in zip(data.val, tally.true) if true[things].all()]


def limits_of(tally: Tally, samples: Sequence[Sample], false_alarms: float) -> list[Limit]:
    groups = np.array([sample.group or f"alone {number}" for number, sample in enumerate(samples)])
    return [
        choose_limit(*tally.with_and_without(number), groups[true == 0].tolist(), false_alarms)
        for number, true in enumerate(tally.true.T)
    ]


def choose_limit(shown: np.ndarray, lacking: np.ndarray, groups: Sequence[object], rate: float) -> Limit:
    """From a class's shares in the pictures with it and without, and the groups of the latter."""
    guess = float(min(np.quantile(shown, SPARSE_SHARE) / 2, MOST_GUESSED_LIMIT)) if len(shown) else 0.0
    if not len(lacking):
        return Limit(guess, None)
    share, independent = min(conformal_threshold(lacking, shares_in(groups), rate), 1.0), len(set(groups))
    if independent >= needed_for(rate):
        return Limit(share, rate)
    return Limit(max(share, guess), supported_rate(independent))


def corrected_limits(limits: Sequence[float], checkpoint: Tally, file: Tally) -> list[float]:
    """Raised until no more of the pictures that lack a class pass it in a converted file than before."""
    corrected = []
    for number, limit in enumerate(limits):
        was, now = (its.with_and_without(number)[1] for its in (checkpoint, file))
        corrected.append(float(np.sort(now)[: (was <= limit).sum()].max(initial=limit)))
    return corrected
