"""Matching detections to labelled boxes, and average precision, by COCO's rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge.core.frame import Transform
from edge.data import LabelledBox
from edge.tasks.detect.detections import Detections, areas, intersections, iou
from edge.util.table import aligned

IOU_LIMITS, RECALLS = np.linspace(0.5, 0.95, 10), np.linspace(0, 1, 101)
RIGHT, WRONG, IGNORED = 1, 0, -1


class Matches(NamedTuple):
    """Of one picture, or of several joined."""

    class_id: np.ndarray
    confidence: np.ndarray
    # RIGHT, WRONG or IGNORED, with a column for each of IOU_LIMITS.
    outcomes: np.ndarray
    # For each labelled box that counts: its class, and whether it was found at the first limit.
    true_class_id: np.ndarray
    found: np.ndarray

    @staticmethod
    def joined(several: Sequence[Matches]) -> Matches:
        return Matches(*map(np.concatenate, zip(*several)))

    def ranked(self, class_id: int) -> tuple[np.ndarray, np.ndarray, int]:
        """One class's confidences and outcomes, best first, and the number of its labelled boxes."""
        own = np.flatnonzero(self.class_id == class_id)
        own = own[np.argsort(-self.confidence[own], kind="stable")]
        return self.confidence[own], self.outcomes[own], int((self.true_class_id == class_id).sum())


def corners(boxes: Sequence[LabelledBox], transform: Transform) -> np.ndarray:
    return transform.to_picture(np.array([box[1:5] for box in boxes]).reshape(-1, 2, 2)).reshape(-1, 4)


def match(
    found: Detections, boxes: Sequence[LabelledBox], labels: Sequence[str], transform: Transform
) -> Matches:
    """Each detection, best first, takes the free box of its class that it overlaps most."""
    truth, classes = corners(boxes, transform), np.array([labels.index(box.label) for box in boxes], int)
    crowd, counts = np.array([box.crowd for box in boxes], bool), np.array([b.counts for b in boxes], bool)
    inside = intersections(found.xyxy, truth) / np.maximum(areas(found.xyxy), 1e-12)[:, None]
    overlaps = np.where(crowd, inside, iou(found.xyxy, truth)) * (found.class_id[:, None] == classes)
    excused = (overlaps * ~counts).max(axis=1, initial=0)[:, None] >= IOU_LIMITS
    outcomes = np.where(excused, IGNORED, WRONG).astype(np.int8)
    overlaps, free = overlaps[:, counts], np.ones((len(IOU_LIMITS), counts.sum()), bool)
    for number in np.flatnonzero(overlaps.max(axis=1, initial=0) >= IOU_LIMITS[0]):
        left = overlaps[number] * free
        hit = left.max(axis=1) >= IOU_LIMITS
        outcomes[number, hit], free[hit, left.argmax(axis=1)[hit]] = RIGHT, False
    return Matches(found.class_id, found.confidence, outcomes, classes[counts], ~free[0])


def precision_curve(outcomes: np.ndarray, boxes: int) -> np.ndarray:
    """The best precision at each of RECALLS or beyond, from one column of ranked outcomes."""
    right = np.cumsum(outcomes[outcomes != IGNORED])
    precision = np.append(right / np.arange(1, len(right) + 1), 0)
    return np.maximum.accumulate(precision[::-1])[::-1][np.searchsorted(right / boxes, RECALLS)]


def average_precisions(matches: Matches) -> dict[int, np.ndarray]:
    """For each class that has labelled boxes, at each limit."""
    ranked = {int(number): matches.ranked(number) for number in np.unique(matches.true_class_id)}
    return {
        number: np.array([precision_curve(column, boxes).mean() for column in outcomes.T])
        for number, (_, outcomes, boxes) in ranked.items()
    }


def mean_average_precision(matches: Matches) -> tuple[float, float]:
    """mAP50 and mAP50-95."""
    each = np.array([*average_precisions(matches).values()] or [np.zeros(1)])
    return float(each[:, 0].mean()), float(each.mean())


def weighted_map50(pictures: Sequence[Matches]) -> Callable[[np.ndarray], float]:
    """The function from how often each picture counts to mAP50. It ranks only once, for a bootstrap."""
    every, numbers = Matches.joined(pictures), np.arange(len(pictures))
    sources = numbers.repeat([len(its.class_id) for its in pictures])
    owners = numbers.repeat([len(its.found) for its in pictures])
    # Each outcome is ranked along with its picture's number.
    every = every._replace(outcomes=np.stack([every.outcomes[:, 0], sources], axis=1))
    classes = [(*every.ranked(n)[1].T, owners[every.true_class_id == n]) for n in set(every.true_class_id)]

    def map50(times: np.ndarray) -> float:
        each = [
            precision_curve(outcomes.repeat(times[found_in]), boxes).mean()
            for outcomes, found_in, labelled_in in classes
            if (boxes := times[labelled_in].sum())
        ]
        return float(np.mean(each)) if each else np.nan

    return map50


def precision_and_recall(outcomes: np.ndarray, boxes: int) -> tuple[float | None, float | None]:
    right, wrong = (int((outcomes[:, 0] == outcome).sum()) for outcome in (RIGHT, WRONG))
    return right / (right + wrong) if right + wrong else None, right / boxes if boxes else None


@dataclass(frozen=True)
class Scores:
    count: int
    boxes: int
    map50: float
    map50_95: float
    # These two are of the boxes that reach their threshold.
    precision: float | None
    recall: float | None
    per_class: dict[str, dict[str, Any]]

    @staticmethod
    def of(ranked: Sequence[Matches], shown: Sequence[Matches], labels: Sequence[str]) -> Scores:
        """Each picture's matches: of all that mAP ranks, and of what reaches its threshold."""
        every, sure = Matches.joined(ranked), Matches.joined(shown)
        per_class = {}
        for number, each in average_precisions(every).items():
            _, outcomes, boxes = sure.ranked(number)
            figures = boxes, float(each[0]), float(each.mean()), *precision_and_recall(outcomes, boxes)
            per_class[labels[number]] = dict(
                zip(("boxes", "ap50", "ap50_95", "precision", "recall"), figures)
            )
        whole = precision_and_recall(sure.outcomes, len(sure.found))
        return Scores(len(ranked), len(sure.found), *mean_average_precision(every), *whole, per_class)

    def rows(self) -> list[list[str]]:
        own = self.boxes, self.map50, self.map50_95, self.precision, self.recall
        named: list[Any] = [*((label, *row.values()) for label, row in self.per_class.items()), ("all", *own)]
        return [["class", "boxes", "AP50", "AP50-95", "precision", "recall"]] + [
            [label, str(boxes), *("-" if share is None else f"{share:.3f}" for share in shares)]
            for label, boxes, *shares in named
        ]

    def table(self) -> str:
        return aligned(self.rows())

    def summary(self, pictures: str = "pictures") -> str:
        scores = f"mAP50 {self.map50:.3f} and mAP50-95 {self.map50_95:.3f}"
        return f"{scores} on {self.count} {pictures} with {self.boxes} boxes"
