"""What `evaluate` reports for a detector."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Iterable
from dataclasses import asdict
from typing import Any

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.data import Sample
from edge.data.names import class_key
from edge.tasks.detect.decode import decode_for_map
from edge.tasks.detect.metrics import Scores, match
from edge.tasks.detect.prediction import Detected


def score(
    metadata: ModelMetadata, samples: Collection[Sample], predicted: Iterable[tuple[Sample, Detected]]
) -> tuple[dict[str, Any], list[str]]:
    """A set may label only some of the model's classes. The others are not scored."""
    labels, ranked, shown = names_in_set(metadata.labels, samples), [], []
    labelled = [labels.index(label) for label in {box.label for sample in samples for box in sample.boxes}]
    for sample, got in predicted:
        sure = got.detections[[number in labelled for number in got.detections.class_id]]
        ranked.append(match(decode_for_map(got.maps, got.transform), sample.boxes, labels, got.transform))
        shown.append(match(sure, sample.boxes, labels, got.transform))
    scores = Scores.of(ranked, shown, labels)
    lines = [scores.table(), f"{scores.summary()}. The model was trained on {metadata.provenance}."]
    if unscored := textwrap.shorten(
        ", ".join(label for label in labels if label not in scores.per_class), 200
    ):
        lines.append(f"These pictures have no box of {unscored}, so false alarms of those are not counted.")
    return asdict(scores), lines


def names_in_set(labels: list[str], samples: Collection[Sample]) -> list[str]:
    """The model's classes, each as the samples spell it."""
    used = {box.label for sample in samples for box in sample.boxes}
    if not any(box.counts for sample in samples for box in sample.boxes):
        raise UserError("These pictures have no boxes to score against. Name a set that has some.")
    spelt = {class_key(label): label for label in used - set(labels)}
    names = [label if label in used else spelt.get(class_key(label), label) for label in labels]
    if unknown := sorted(used - set(names)):
        missing, known = (textwrap.shorten(", ".join(each), 200) for each in (unknown, labels))
        raise UserError(f"The model has no class {missing}. Name the boxes as its classes: {known}")
    return names
