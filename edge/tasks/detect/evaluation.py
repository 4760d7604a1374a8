"""What `evaluate` reports for a detector."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict

import numpy as np

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.core.protocols import Outcome
from edge.data import Sample
from edge.data.names import as_spelt_in, require_classes
from edge.tasks.base import Report, Scorer
from edge.tasks.detect.metrics import WRONG, Matches, Scores, match, weighted_map50
from edge.tasks.detect.prediction import Detected


class Map50(Scorer):
    """A set may label only some of the model's classes. The others are not scored."""

    key, title = "map50", "mAP50"

    def __init__(self, metadata: ModelMetadata, samples: Collection[Sample]) -> None:
        super().__init__(metadata, samples)
        if not any(box.counts for sample in samples for box in sample.boxes):
            raise UserError("These pictures have no boxes to score against. Name a set that has some.")
        used = {box.label for sample in samples for box in sample.boxes}
        known = as_spelt_in(used, metadata.labels)
        self.missing = sorted(used - set(known))
        self._names = known + self.missing
        self._labelled = [self._names.index(label) for label in used]

    def report(self, predicted: Iterable[tuple[Sample, Detected]]) -> Report:
        require_classes(self.missing, self.labels, "boxes")
        ranked, shown = zip(*(self._matches(sample, got) for sample, got in predicted))
        scores = Scores.of(ranked, shown, self._names)
        lines = [scores.table(), f"{scores.summary()}. {self.provenance}"]
        if others := [name for name in self._names if name not in scores.per_class]:
            unscored = textwrap.shorten(", ".join(others), 200)
            lines.append(
                f"These pictures have no box of {unscored}, so false alarms of those are not counted."
            )
        return asdict(scores), lines

    def outcome(self, sample: Sample, prediction: Detected) -> Outcome:
        ranked, shown = self._matches(sample, prediction)
        found, false = int(shown.found.sum()), int((shown.outcomes[:, 0] == WRONG).sum())
        either = len(shown.found) + false
        answer = f"{found} of {len(shown.found)} found, {false} false"
        return Outcome(found / either if either else 1.0, answer, ranked)

    def figure(self, outcomes: Sequence[Outcome]) -> Callable[[np.ndarray], float]:
        return weighted_map50([outcome.detail for outcome in outcomes])

    def _matches(self, sample: Sample, got: Detected) -> list[Matches]:
        """Of all that mAP ranks, and of what reaches its threshold."""
        sure = got.detections[[number in self._labelled for number in got.detections.class_id]]
        return [match(found, sample.boxes, self._names, got.transform) for found in (got.ranked(), sure)]
