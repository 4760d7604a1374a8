"""A detector's prediction for one picture."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edge.core.counts import Found, counted
from edge.core.frame import ModelInput, Transform
from edge.core.results import Appraisal, Prediction, Thresholds
from edge.tasks.detect.background import Background
from edge.tasks.detect.decode import select
from edge.tasks.detect.detections import Detections, areas, intersections, iou
from edge.tasks.detect.sightings import COLOURS, Sightings, colours_in
from edge.tasks.detect.track import area

# A detector's scores seldom come near 1, so only those close to the threshold count as uncertain.
SHARPNESS = 4
# A box that overlaps an ignored one by this much is of the same thing.
IGNORED_IOU = 0.6
# A box on the background is of scenery, unless its score is this much of the way from its threshold to 1.
SURE_SHARE = 0.33
# So is one that covers this much of the frame: a detector's guess at an empty scene.
SCENE_SHARE = 0.9
# An enlarged part's box replaces one that shares this much of the smaller, and is not this many times larger.
REPLACED_SHARE, REPLACED_TIMES = 0.5, 4


@dataclass
class Detected(Prediction):
    labels: list[str]
    # Those that reach their class's threshold, best first, and those that come near it.
    detections: Detections
    weak: Detections
    # The whole picture, in its own pixels.
    transform: Transform
    # Decodes the far weaker boxes too, which mAP ranks.
    ranked: Callable[[], Detections]
    # By class.
    thresholds: np.ndarray
    # What the model saw, whose colours tell objects apart.
    source: ModelInput | None = None
    # What it was `filtered` by.
    filters: Thresholds | None = None

    def counts(self) -> dict[str, int]:
        return dict(Counter(self.labels[number] for number in self.detections.class_id).most_common())

    def values(self) -> dict[str, str]:
        """None, as its events are about single objects, and come from the counter."""
        return {}

    def caption(self) -> str:
        return counted(self.counts())

    def objects(self, weak: bool = False) -> list[Found]:
        found, (_, _, width, height) = self.weak if weak else self.detections, self.transform
        shares = (found.xyxy / [width, height, width, height]).clip(0, 1).tolist()
        labels = [self.labels[number] for number in found.class_id.tolist()]
        return list(map(Found, labels, found.confidence.tolist(), shares))

    def sightings(self, background: Background, now_s: float) -> Sightings:
        both, found = (self.detections, self.weak), self.objects() + self.objects(weak=True)
        scores = np.concatenate([each.confidence for each in both])
        least = np.concatenate([self.thresholds[each.class_id] for each in both])
        colours, scenery = np.zeros((len(scores), COLOURS)), np.zeros(len(scores), bool)
        if self.source:
            background.learn(self.source.pixels, (self.thresholds.tobytes(), self.filters), now_s)
        if self.source and len(scores):
            left, top, right, bottom = self.source.transform
            xyxy = np.concatenate([each.xyxy for each in both]) - (left, top) * 2
            xyxy /= (right - left, bottom - top) * 2
            colours = colours_in(self.source.pixels, xyxy)
            if (unsure := (least <= scores) & (scores < least + SURE_SHARE * (1 - least))).any():
                scenery[unsure] = background.is_in(self.source.pixels, xyxy[unsure], now_s)
                scenery |= unsure & [area(each.xyxy) >= SCENE_SHARE for each in found]
        return Sightings(found, scores / least, colours, scenery)

    def adding(self, objects: Sequence[Found]) -> Detected:
        if not objects:
            return self
        labels, scores, boxes, *_ = zip(*self.objects(), *self.objects(weak=True), *objects)
        xyxy = (np.array(boxes) * (self.transform[2:] * 2)).astype(np.float32)
        both = Detections(xyxy, np.array(scores), np.array(list(map(self.labels.index, labels))))
        is_added = np.arange(len(both)) >= len(both) - len(objects)
        sure = both[is_added & (both.confidence >= self.thresholds[both.class_id])]
        both = both[is_added | ~_replaces(sure, both).any(axis=0)]
        found, weak = select(both[np.argsort(-both.confidence, kind="stable")], self.thresholds)
        return replace(self, detections=found, weak=weak)

    def filtered(self, thresholds: Thresholds) -> Detected:
        """Only after suppression, so that an unwanted object does not take its second best class."""
        if not (thresholds.classes or thresholds.ignore):
            return self
        size = np.array([self.transform.right, self.transform.bottom] * 2)

        def kept(found: Detections) -> Detections:
            labels = np.array([self.labels[number] for number in found.class_id.tolist()], object)
            wanted = np.array(
                [not thresholds.classes or label in thresholds.classes for label in labels], bool
            )
            for label, xyxy in thresholds.ignore:
                wanted &= (labels != label) | (iou(found.xyxy, size * [xyxy])[:, 0] < IGNORED_IOU)
            return found[wanted]

        return replace(self, detections=kept(self.detections), weak=kept(self.weak), filters=thresholds)

    def _doubts(self) -> np.ndarray:
        """From 0 to 1, how near each box is to being lost, and then each weak one to being found."""
        limits, found, weak = self.thresholds, self.detections, self.weak
        barely = (1 - found.confidence) / np.maximum(1 - limits[found.class_id], 1e-6)
        return np.concatenate([barely, weak.confidence / limits[weak.class_id]])

    def appraisal(self) -> Appraisal:
        return Appraisal(float(self._doubts().max(initial=0)) ** SHARPNESS)

    def doubted_place(self) -> list[float] | None:
        if not (boxes := self.objects() + self.objects(weak=True)):
            return None
        return np.reshape(boxes[self._doubts().argmax()].xyxy, (2, 2)).mean(axis=0).tolist()

    def facts(self) -> dict[str, Any]:
        return {"detected": self.caption()}

    def printed(self) -> tuple[dict[str, Any], str]:
        found = self.detections
        listed = [
            {"label": self.labels[number], "score": float(score), "box": box.astype(float).round(1).tolist()}
            for number, score, box in zip(found.class_id, found.confidence, found.xyxy)
        ]
        return {"detections": listed, "counts": self.counts()}, self.caption()


def _replaces(enlarged: Detections, own: Detections) -> np.ndarray:
    """In the whole picture, a small object's box is often of its half, or of it and its neighbour."""
    new, old = areas(enlarged.xyxy)[:, None], areas(own.xyxy)
    alike = (enlarged.class_id[:, None] == own.class_id) & (old < REPLACED_TIMES * new)
    return alike & (intersections(enlarged.xyxy, own.xyxy) > REPLACED_SHARE * np.minimum(new, old))
