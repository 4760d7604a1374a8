"""Running a detector over labelled pictures, and choosing each class's threshold from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from edge.core.frame import Transform
from edge.data import Sample
from edge.tasks.detect.decode import decode_for_map, select
from edge.tasks.detect.detections import Detections
from edge.tasks.detect.metrics import RIGHT, WRONG, Matches, Scores, match
from training.engine import distributed
from training.engine.batches import plain_batches
from training.models.detector import Detector
from training.models.network import device_of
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
    found = detect(network, data, data.val)
    ranked = matches_of(found, data, data.val)
    joined = Matches.joined(ranked)
    thresholds = [max(each, least_threshold) for each in choose_thresholds(joined, len(data.labels))]
    sure = [shown(its, thresholds) for its in found]
    matches = matches_of(sure, data, data.val)
    return Validation(Scores.of(ranked, matches, data.labels), thresholds, joined, sure, matches)


def shown(ranked: Detections, thresholds: Sequence[float]) -> Detections:
    return select(ranked, np.array(thresholds))[0]


@torch.no_grad()
def detect(network: Detector, data: BoxDataset, samples: Sequence[Sample]) -> list[Detections]:
    """All that mAP ranks. The pictures are shared among the ranks."""
    mine, found = distributed.share(len(samples)), []
    for batch in plain_batches(lambda n: data.inputs.plain(samples[n].path), mine, device_of(network.eval())):
        maps = {name: x.movedim(1, -1).cpu().numpy() for name, x in network.outputs(batch).items()}
        found += decode_batch(maps)
    return [detections for part in distributed.gather(found) for detections in part]


def decode_batch(maps: Mapping[str, np.ndarray]) -> list[Detections]:
    """From maps with a row for each picture."""
    return [decode_for_map(dict(zip(maps, one)), IN_SHARES) for one in zip(*maps.values())]


def matches_of(found: Sequence[Detections], data: BoxDataset, samples: Sequence[Sample]) -> list[Matches]:
    return [match(its, sample.boxes, data.labels, IN_SHARES) for its, sample in zip(found, samples)]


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
