"""What `evaluate` reports for a classifier."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from edge.core.metadata import ModelMetadata
from edge.core.pretrained import imagenet_names
from edge.core.protocols import Outcome
from edge.data import Sample
from edge.data.names import as_spelt_in, require_classes
from edge.tasks.classify.metrics import best_five, score_ranked
from edge.tasks.classify.prediction import GREY_ADVICE, Classification

MOST_CLASSES_LISTED, GREY_SHARE = 50, 0.05


def score(
    metadata: ModelMetadata, samples: Collection[Sample], predicted: Iterable[tuple[Sample, Classification]]
) -> tuple[dict[str, Any], list[str]]:
    needed = {sample.target for sample in samples}
    index = _index_by_name(metadata.labels, needed)
    require_classes(needed - index.keys(), metadata.labels, "folders")
    rows = ((best_five(p.scores), index[s.target], s.group, p.unknown, p.advice) for s, p in predicted)
    ranked, truth, groups, unknowns, advice = zip(*rows)
    scores = score_ranked(np.stack(ranked), np.array(truth), metadata.labels, groups)
    unknown = None if None in unknowns else float(np.mean(unknowns))
    right = float(((np.stack(ranked)[:, 0] == truth) & ~np.array(unknowns, bool)).mean())
    top5 = f"; top-5 {scores.top5:.1%}" * (len(metadata.labels) > 5)
    lines = [scores.table()] * (len(scores.per_class) <= MOST_CLASSES_LISTED)
    lines.append(f"{scores.summary()}{top5}. The model was trained on {metadata.provenance}.")
    if unknown is not None:
        lines.append(f'It calls {unknown:.1%} of them "unknown", so {right:.1%} get the right name.')
    lines += [GREY_ADVICE] * (advice.count(GREY_ADVICE) > GREY_SHARE * len(advice))
    return {**asdict(scores), "unknown": unknown, "right_and_known": right}, lines + scores.doubts()


class RightNames:
    """Accuracy as a user of the camera sees it: "unknown" is wrong."""

    key, title = "right_and_known", "The share of right names"

    def __init__(self, metadata: ModelMetadata, samples: Collection[Sample]) -> None:
        needed = {sample.target for sample in samples}
        self._index = _index_by_name(metadata.labels, needed)
        self.missing = sorted(needed - self._index.keys())

    def outcome(self, sample: Sample, prediction: Classification) -> Outcome:
        right = prediction.best == self._index.get(sample.target) and not prediction.unknown
        return Outcome(float(right), prediction.label)

    def figure(self, outcomes: Sequence[Outcome]) -> Callable[[np.ndarray], float]:
        right = np.array([outcome.merit for outcome in outcomes])
        return lambda times: float(np.average(right, weights=times))


def _index_by_name(labels: list[str], needed: set[str]) -> dict[str, int]:
    """The numbers of the needed classes that the model has."""
    wordnet = imagenet_names()
    if labels == list(wordnet.values()):
        labels = [wordnet_id if wordnet_id in needed else name for wordnet_id, name in wordnet.items()]
    return {name: number for number, name in enumerate(as_spelt_in(needed, labels)) if name in needed}
