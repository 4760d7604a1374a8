"""What `evaluate` reports for a segmenter."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict

import numpy as np

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.core.protocols import Outcome
from edge.data import Sample
from edge.data.masks import classes_in, numbering
from edge.data.names import as_spelt_in, require_classes
from edge.tasks.base import Report, Scorer
from edge.tasks.segment.metrics import Scores, Tally
from edge.tasks.segment.prediction import Segmented


def lacked(metadata: ModelMetadata, samples: Iterable[Sample]) -> list[str]:
    """The samples' classes that the model neither knows nor was told to ignore."""
    used = {name for sample in samples for name in classes_in(sample)}
    return sorted(used - set(as_spelt_in(used, [*metadata.labels, *(metadata.ignored_labels or [])])))


class Miou(Scorer):
    key, title = "miou", "mIoU"

    def __init__(self, metadata: ModelMetadata, samples: Collection[Sample]) -> None:
        super().__init__(metadata, samples)
        self.missing = lacked(metadata, samples)
        self._numbers = numbering(metadata.labels + self.missing)

    def tally(self, sample: Sample, prediction: Segmented) -> Tally:
        """At the mask's own resolution."""
        assert sample.mask
        truth, shares = sample.mask.draw(self._numbers), np.append(prediction.shares, [0] * len(self.missing))
        return Tally.of(prediction.mask((truth.shape[1], truth.shape[0])), truth, shares)

    def outcome(self, sample: Sample, prediction: Segmented) -> Outcome:
        """In tenths, as any two models differ a little on every picture."""
        tally = self.tally(sample, prediction)
        merit = round(float(np.nan_to_num(tally.miou())), 1)
        return Outcome(merit, f"mIoU {merit:.1f}", tally)

    def figure(self, outcomes: Sequence[Outcome]) -> Callable[[np.ndarray], float]:
        return Tally.joined([outcome.detail for outcome in outcomes]).miou

    def report(self, predicted: Iterable[tuple[Sample, Segmented]]) -> Report:
        require_classes(self.missing, self.labels, "masks' classes")
        tallies = []
        for sample, prediction in predicted:
            tallies.append(self.tally(sample, prediction))
        tally = Tally.joined(tallies)
        if not tally.true.any():
            raise UserError("These masks have no labelled pixel to score against. Name a set that has some.")
        scores = Scores.of(tally, self.labels, prediction.limits.tolist())
        return asdict(scores), [scores.table(), f"{scores.summary()}. {self.provenance}"]
