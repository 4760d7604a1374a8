"""From a detector's maps to boxes. docs/model-files.md describes the maps."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from edge.core.frame import Transform
from edge.tasks.detect.detections import Detections, suppress

STRIDES = (8, 16, 32)
OUTPUTS = [f"{kind}{stride}" for stride in STRIDES for kind in ("classes", "boxes")]
# Boxes that overlap more than this are of one object: if they share a class, and if they do not.
SAME_CLASS_IOU, OTHER_CLASS_IOU = 0.55, 0.8
# Before suppression, which takes time by their square.
MOST_CANDIDATES = 1500
# For mAP, all that score this much are ranked, and an object may be tried as several classes.
LEAST_RANKED_SCORE, MOST_RANKED = 0.005, 300


def decode(maps: Mapping[str, np.ndarray], transform: Transform, least_score: float) -> Detections:
    """One box for each object, best first."""
    return suppress(_candidates(maps, transform, least_score), SAME_CLASS_IOU, OTHER_CLASS_IOU)


def decode_for_map(maps: Mapping[str, np.ndarray], transform: Transform) -> Detections:
    return suppress(_candidates(maps, transform, LEAST_RANKED_SCORE), SAME_CLASS_IOU, 1.0)[:MOST_RANKED]


def _candidates(maps: Mapping[str, np.ndarray], transform: Transform, least_score: float) -> Detections:
    least_logit, found = math.log(least_score / max(1 - least_score, 1e-9)), []
    for stride in STRIDES:
        logits = maps[f"classes{stride}"]
        above = np.flatnonzero(logits >= least_logit)
        rows, columns, classes = np.unravel_index(above, logits.shape)
        cells = np.stack([columns, rows], axis=1)[:, None] + 0.5
        reach = np.exp(maps[f"boxes{stride}"][rows, columns]).reshape(-1, 2, 2) * [[-1], [1]]
        found.append(((cells + reach) / logits.shape[1::-1], logits[rows, columns, classes], classes))
    corners, logits, classes = map(np.concatenate, zip(*found))
    best = np.argsort(-logits, kind="stable")[:MOST_CANDIDATES]
    xyxy = transform.to_picture(corners[best].clip(0, 1)).reshape(-1, 4).astype(np.float32)
    return Detections(xyxy, 1 / (1 + np.exp(-logits[best])), classes[best])
