"""Intersection over union, and how well a class's share tells the pictures that show it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge.tasks.false_alarms import FALSE_ALARMS, matched_threshold
from edge.util.table import aligned

# With fewer pictures that lack a class, a rate of false alarms means nothing.
LEAST_WITHOUT = 20


class Tally(NamedTuple):
    """Of one picture, or with a row for each of several. Each has a value for each class."""

    # In pixels, without those that are ignored.
    right: np.ndarray
    predicted: np.ndarray
    true: np.ndarray
    shares: np.ndarray

    @staticmethod
    def of(mask: np.ndarray, truth: np.ndarray, shares: np.ndarray) -> Tally:
        count = len(shares)
        pairs = np.minimum(truth, count).astype(np.uint16) * count + mask
        confusion = np.bincount(pairs.ravel(), minlength=(count + 1) * count).reshape(-1, count)[:count]
        return Tally(confusion.diagonal().copy(), confusion.sum(0), confusion.sum(1), shares)

    @staticmethod
    def joined(pictures: Sequence[Tally]) -> Tally:
        return Tally(*map(np.stack, zip(*pictures)))

    def ious(self, times: np.ndarray | None = None) -> np.ndarray:
        """Over all pixels, when each picture counts so many times. NaN for a class that no mask shows."""
        rows = [np.atleast_2d(its) for its in self[:3]]
        right, predicted, true = (its.sum(0) if times is None else times @ its for its in rows)
        return np.where(true > 0, right / np.maximum(predicted + true - right, 1), np.nan)

    def miou(self, times: np.ndarray | None = None) -> float:
        ious = self.ious(times)
        return float(np.nanmean(ious)) if np.isfinite(ious).any() else math.nan

    def with_and_without(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """A class's predicted shares in the pictures that show it, and in the others."""
        shows = self.true[:, number] > 0
        return self.shares[shows, number], self.shares[~shows, number]


@dataclass(frozen=True)
class Scores:
    count: int
    miou: float
    pixel_accuracy: float
    per_class: dict[str, dict[str, Any]]

    @staticmethod
    def of(tally: Tally, labels: Sequence[str], limits: Sequence[float]) -> Scores:
        """It leaves out a class that no mask shows."""
        right, predicted, true = (its.sum(0) for its in tally[:3])
        per_class = {
            label: {
                "iou": float(iou),
                "precision": float(right[n] / predicted[n]) if predicted[n] else None,
                "recall": float(right[n] / true[n]),
                "pictures": int((tally.true[:, n] > 0).sum()),
                **_presence(*tally.with_and_without(n), limits[n]),
            }
            for n, (label, iou) in enumerate(zip(labels, tally.ious()))
            if true[n]
        }
        return Scores(len(tally.true), tally.miou(), float(right.sum() / true.sum()), per_class)

    def summary(self, pictures: str = "pictures") -> str:
        return (
            f"mIoU {self.miou:.3f} on {self.count} {pictures}, with {self.pixel_accuracy:.1%} of pixels right"
        )

    def rows(self) -> list[list[str]]:
        """The first has the titles."""
        columns = {"pictures": ("pictures", "d"), "iou": ("IoU", ".3f")}
        columns.update({key: (key, ".1%") for key in ("precision", "recall")})
        if any("found" in its for its in self.per_class.values()):
            columns.update(
                found=("pictures found", ".0%"),
                false_alarms=("false alarms", ".0%"),
                found_at_5=(f"found at {FALSE_ALARMS:.0%} false alarms", ".0%"),
            )
        return [["class", *(title for title, _ in columns.values())]] + [
            [
                label,
                *(
                    "-" if its.get(key) is None else format(its[key], form)
                    for key, (_, form) in columns.items()
                ),
            ]
            for label, its in self.per_class.items()
        ]

    def table(self) -> str:
        return aligned(self.rows())


def _presence(shown: np.ndarray, lacking: np.ndarray, limit: float) -> dict[str, float]:
    """At the class's own limit, and at the one that gives these very pictures 5% false alarms at most."""
    if len(lacking) < LEAST_WITHOUT:
        return {}
    best_limit = matched_threshold(lacking)
    return {
        "found": float((shown > limit).mean()),
        "false_alarms": float((lacking > limit).mean()),
        "found_at_5": float((shown > best_limit).mean()),
    }
