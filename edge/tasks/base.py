"""What a task and its scorer do unless they say otherwise."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Dict, List, Tuple

import numpy as np

from edge.core.metadata import ModelMetadata
from edge.core.protocols import Cascade, Counter, CountSettings, Learner, Outcome, Outputs
from edge.data import Sample

# The JSON and the lines that `evaluate` prints.
Report = Tuple[Dict[str, Any], List[str]]


class Scorer(ABC):
    """One model on one set of photos: its report, and its `Headline`."""

    key, title = "right", "The share of right answers"

    def __init__(self, metadata: ModelMetadata, samples: Collection[Sample]) -> None:
        self.labels, self.provenance = metadata.labels, f"The model was trained on {metadata.provenance}."
        self.missing: list[str] = []

    @abstractmethod
    def report(self, predicted: Iterable[tuple[Sample, Any]]) -> Report: ...

    @abstractmethod
    def outcome(self, sample: Sample, prediction: Any) -> Outcome: ...

    def figure(self, outcomes: Sequence[Outcome]) -> Callable[[np.ndarray], float]:
        merits = np.array([outcome.merit for outcome in outcomes])
        return lambda times: float(np.average(merits, weights=times))


class BaseTask:
    columns: tuple[str, ...] = ()
    heat_outputs: tuple[str, ...] = ()
    counter: Callable[[CountSettings, bool], Counter] | None = None
    cascade: Callable[[ModelMetadata], Cascade] | None = None
    learner: Callable[..., Learner | None] = staticmethod(lambda *_: None)
    headline: type[Scorer]

    def score(
        self, metadata: ModelMetadata, samples: Collection[Sample], predicted: Iterable[tuple[Sample, Any]]
    ) -> Report:
        return self.headline(metadata, samples).report(predicted)

    def deviation(self, got: Outputs, wanted: Outputs) -> float:
        """The largest root-mean-square error of any map, relative to its spread where that exceeds 1."""
        errors = [np.sqrt(np.square(got[n] - wanted[n]).mean() / max(wanted[n].var(), 1)) for n in wanted]
        return float(max(errors)) if np.isfinite(errors).all() else math.inf
