"""From trials to the table of a comparison."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edge.util.paired import Difference, paired_difference
from edge.util.table import aligned
from training.experiments.compare.contenders import MOBILENET_V2, Contender
from training.experiments.compare.trials import Trial


@dataclass(frozen=True)
class Line:
    network: str
    weights: str
    # None is all of them.
    photos_a_class: int | None
    photos: int
    steps: int
    seconds: float
    top1: float
    top1_by_seed: list[float]
    # Against MobileNetV2; with a teacher, against the same network without it.
    against: str | None
    difference: Difference | None


def lines(trials: Mapping[tuple[int | None, Contender], list[Trial]]) -> list[Line]:
    right = {(amount, c.name): np.array([run.right for run in runs]) for (amount, c), runs in trials.items()}
    result = []
    for (amount, contender), runs in trials.items():
        mine = right[amount, contender.name]
        against = (
            "smobilenet" if contender.teacher else None if contender is MOBILENET_V2 else MOBILENET_V2.name
        )
        result.append(
            Line(
                network=contender.name,
                weights=contender.weights,
                photos_a_class=amount,
                photos=runs[0].photos,
                steps=runs[0].steps,
                seconds=round(float(np.mean([run.seconds for run in runs])), 1),
                top1=float(mine.mean()),
                top1_by_seed=mine.mean(axis=1).tolist(),
                against=against,
                difference=paired_difference(mine, right[amount, against]) if against else None,
            )
        )
    return result


def table(all_lines: list[Line]) -> str:
    interval = "points ahead (95% interval)"
    rows = [["network", "a class", "photos", "steps", "seconds", "top-1", interval, "starting weights"]]
    for line in all_lines:
        sizes = map(str, (line.photos_a_class or "all", line.photos, line.steps))
        ahead = f"{line.difference} of {line.against}" if line.against else ""
        rows.append([line.network, *sizes, f"{line.seconds:.0f}", f"{line.top1:.1%}", ahead, line.weights])
    return aligned(rows)
