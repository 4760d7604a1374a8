"""What `evaluate` reports for a classifier."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.core.pretrained import imagenet_names
from edge.data import Sample
from edge.tasks.classify.metrics import best_five, score_ranked
from edge.tasks.classify.prediction import GREY_ADVICE, Classification

MOST_CLASSES_LISTED, GREY_SHARE = 50, 0.05


def score(
    metadata: ModelMetadata, samples: Collection[Sample], predicted: Iterable[tuple[Sample, Classification]]
) -> tuple[dict[str, Any], list[str]]:
    index = _index_by_name(metadata.labels, {sample.target for sample in samples})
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


def _index_by_name(labels: list[str], needed: set[str]) -> dict[str, int]:
    index = {label: number for number, label in enumerate(labels)}
    wordnet = imagenet_names()
    if labels == list(wordnet.values()):
        index.update({wordnet_id: index[name] for wordnet_id, name in wordnet.items()})
    if not needed <= index.keys():
        missing, known = (
            textwrap.shorten(", ".join(names), 200) for names in (sorted(needed - index.keys()), labels)
        )
        raise UserError(f"The model has no class {missing}. Name the folders as its classes: {known}")
    return index
