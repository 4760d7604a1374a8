"""Running a detector over labelled pictures, and choosing each class's threshold from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from edge.core.frame import Transform
from edge.data import LabelledBox, Sample
from edge.tasks.detect.decode import decode_for_map, select
from edge.tasks.detect.detections import Detections
from edge.tasks.detect.metrics import RIGHT, WRONG, Matches, Scores, match
from training.engine import distributed
from training.engine.torch_backend import each_outputs
from training.models.detector import Detector
from training.tasks.detect.dataset import BoxDataset

# Gives boxes in shares of the picture.
IN_SHARES = Transform(0, 0, 1, 1)
THRESHOLDS = np.linspace(0.15, 0.75, 61)
# A class's own F1 counts as much as that of all classes when it has this many boxes.
TRUSTED_BOXES = 30
# The threshold is the middle of all those whose F1 is this near the best.
F1_TOLERANCE = 0.01


class Validation(NamedTuple):
    scores: Scores
    thresholds: list[float]
    ranked: Matches
    # For each picture, the detections that reach their threshold, and how they match.
    shown: list[Detections]
    matches: list[Matches]


def validate(network: Detector, data: BoxDataset, least_threshold: float = 0.0) -> Validation:
    found, truth = detect(network, data, data.val), [sample.boxes for sample in data.val]
    ranked = matches_of(found, truth, data.labels)
    joined = Matches.joined(ranked)
    thresholds = [max(each, least_threshold) for each in choose_thresholds(joined, len(data.labels))]
    sure = shown(found, thresholds)
    matches = matches_of(sure, truth, data.labels)
    return Validation(Scores.of(ranked, matches, data.labels), thresholds, joined, sure, matches)


def shown(found: Sequence[Detections], thresholds: Sequence[float]) -> list[Detections]:
    return [select(its, np.array(thresholds))[0] for its in found]


def detect(network: Detector, data: BoxDataset, samples: Sequence[Sample]) -> list[Detections]:
    """All that mAP ranks. The pictures are shared among the ranks."""
    mine = each_outputs(network, data.loader(samples), distributed.share(len(samples)))
    return distributed.concatenated(decode_for_map(maps, IN_SHARES) for maps in mine)


def matches_of(
    found: Sequence[Detections], truth: Iterable[Sequence[LabelledBox]], labels: Sequence[str]
) -> list[Matches]:
    return [match(its, boxes, labels, IN_SHARES) for its, boxes in zip(found, truth)]


def choose_thresholds(matches: Matches, classes: int) -> list[float]:
    """For the best F1. A class with few boxes leans on the others."""

    def f1(confidence: np.ndarray, outcomes: np.ndarray, boxes: int) -> np.ndarray:
        right, wrong = (
            (confidence[outcomes[:, 0] == outcome, None] >= THRESHOLDS).sum(0) for outcome in (RIGHT, WRONG)
        )
        return 2 * right / np.maximum(right + wrong + boxes, 1)

    pooled, thresholds = f1(matches.confidence, matches.outcomes, len(matches.found)), []
    for confidence, outcomes, boxes in map(matches.ranked, range(classes)):
        curve = (boxes * f1(confidence, outcomes, boxes) + TRUSTED_BOXES * pooled) / (boxes + TRUSTED_BOXES)
        thresholds.append(round(float(np.median(THRESHOLDS[curve >= curve.max() - F1_TOLERANCE])), 3))
    return thresholds
