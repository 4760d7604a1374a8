"""What `evaluate` reports for a classifier."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import asdict

import numpy as np

from edge.core.metadata import ModelMetadata
from edge.core.pretrained import imagenet_names
from edge.core.protocols import Outcome
from edge.data import Sample
from edge.data.names import as_spelt_in, require_classes
from edge.tasks.base import Report, Scorer
from edge.tasks.classify.metrics import best_five, score_ranked
from edge.tasks.classify.prediction import GREY_ADVICE, Classification

MOST_CLASSES_LISTED, GREY_SHARE = 50, 0.05


class RightNames(Scorer):
    """Accuracy as a user of the camera sees it: "unknown" is wrong."""

    key, title = "right_and_known", "The share of right names"

    def __init__(self, metadata: ModelMetadata, samples: Collection[Sample]) -> None:
        super().__init__(metadata, samples)
        needed = {sample.target for sample in samples}
        self._index = _index_by_name(metadata.labels, needed)
        self.missing = sorted(needed - self._index.keys())

    def outcome(self, sample: Sample, prediction: Classification) -> Outcome:
        right = prediction.best == self._index.get(sample.target) and not prediction.unknown
        return Outcome(float(right), prediction.label)

    def report(self, predicted: Iterable[tuple[Sample, Classification]]) -> Report:
        require_classes(self.missing, self.labels, "folders")
        rows = (
            (best_five(p.scores), self._index[s.target], s.group, p.unknown, p.advice) for s, p in predicted
        )
        ranked, truth, groups, unknowns, advice = zip(*rows)
        scores = score_ranked(np.stack(ranked), np.array(truth), self.labels, groups)
        unknown = None if None in unknowns else float(np.mean(unknowns))
        right = float(((np.stack(ranked)[:, 0] == truth) & ~np.array(unknowns, bool)).mean())
        top5 = f"; top-5 {scores.top5:.1%}" * (len(self.labels) > 5)
        lines = [scores.table()] * (len(scores.per_class) <= MOST_CLASSES_LISTED)
        lines.append(f"{scores.summary()}{top5}. {self.provenance}")
        if unknown is not None:
            lines.append(f'It calls {unknown:.1%} of them "unknown", so {right:.1%} get the right name.')
        lines += [GREY_ADVICE] * (advice.count(GREY_ADVICE) > GREY_SHARE * len(advice))
        return {**asdict(scores), "unknown": unknown, "right_and_known": right}, lines + scores.doubts()


def _index_by_name(labels: list[str], needed: set[str]) -> dict[str, int]:
    """The numbers of the needed classes that the model has."""
    wordnet = imagenet_names()
    if labels == list(wordnet.values()):
        labels = [wordnet_id if wordnet_id in needed else name for wordnet_id, name in wordnet.items()]
    return {name: number for number, name in enumerate(as_spelt_in(needed, labels)) if name in needed}
