"""Scoring a model's predictions against labels, and saying how far the score can be trusted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.util.intervals import effective_size, units_of, wilson
from edge.util.table import aligned


@dataclass(frozen=True)
class Scores:
    top1: float
    top5: float
    balanced_accuracy: float
    count: int
    # Photos of one burst, video or group count as one.
    groups: int
    # Both at 95%.
    top1_interval: tuple[float, float]
    balanced_interval: tuple[float, float]
    chance: float
    # None if there are too few photos to tell.
    learned: bool | None
    per_class: dict[str, dict[str, Any]]

    def rows(self) -> list[list[str]]:
        rows = [["class", "photos", "recall", "95% interval", "precision"]]
        for label, row in self.per_class.items():
            precision = "-" if row["precision"] is None else f"{row['precision']:.1%}"
            rows.append([label, str(row["count"]), f"{row['recall']:.1%}", _span(row["interval"]), precision])
        return rows

    def table(self) -> str:
        return aligned(self.rows())

    def summary(self) -> str:
        grouped = f" in {self.groups} independent groups" if self.groups < self.count else ""
        return (
            f"top-1 {self.top1:.1%} ({_span(self.top1_interval)}), balanced {self.balanced_accuracy:.1%} "
            f"({_span(self.balanced_interval)}), on {self.count} pictures{grouped}"
        )

    def doubts(self) -> list[str]:
        if self.chance == 1:
            return [
                "These photos are all of one class, which even a model that names nothing else gets right."
            ]
        if self.learned is None:
            return ["On so few independent photos, the model cannot be told from guessing. Add more."]
        if not self.learned:
            return [
                f"The model has learned nothing that shows on these photos: guessing gives {self.chance:.0%} "
                "balanced. If the classes differ only in a small place, as a scratch does, a classifier is "
                "the wrong tool: train with --task anomaly, which needs only good photos, or draw masks and "
                "train a segmenter. Otherwise check that the photos show the difference."
            ]
        missed = [label for label, row in self.per_class.items() if row["interval"][1] < 0.5]
        cure = "Add photos of those. For small defects, --task anomaly or a segmenter finds far more."
        return [f"The model mostly misses {', '.join(missed[:10])}. {cure}"] * bool(missed)


def _span(interval: Sequence[float]) -> str:
    return f"{100 * interval[0]:.0f} to {interval[1]:.0%}"


def best_five(logits: np.ndarray) -> np.ndarray:
    return np.argsort(-logits, axis=-1, kind="stable")[..., :5].copy()


def score_ranked(
    ranked: np.ndarray, truth: np.ndarray, labels: Sequence[str], groups: Sequence[str] = ()
) -> Scores:
    """`groups` has each photo's, or an empty one for a photo that stands alone."""
    best = ranked[:, 0]
    units = np.array(units_of(groups or [""] * len(truth)), object)
    per_class: dict[str, dict[str, Any]] = {}
    sizes = []
    for index in np.unique(truth):
        mine, claimed = truth == index, best == index
        recall = float(claimed[mine].mean())
        sizes.append(effective_size(units[mine]))
        per_class[labels[index]] = {
            "count": int(mine.sum()),
            "recall": recall,
            "interval": wilson(recall, sizes[-1]),
            "precision": float(mine[claimed].mean()) if claimed.any() else None,
        }
    top1, chance = float((best == truth).mean()), 1 / len(per_class)
    balanced = float(np.mean([row["recall"] for row in per_class.values()]))

    def balanced_interval(counts: Sequence[float]) -> tuple[float, float]:
        return wilson(balanced, len(counts) ** 2 / sum(1 / count for count in counts))

    by_photo = balanced_interval([row["count"] for row in per_class.values()])
    no_better = balanced <= chance < 1 or (by_photo[0] <= chance and by_photo[1] < (1 + chance) / 2 < 1)
    return Scores(
        top1=top1,
        top5=float((ranked == truth[:, None]).any(axis=1).mean()),
        balanced_accuracy=balanced,
        count=len(truth),
        groups=len(set(units)),
        top1_interval=wilson(top1, effective_size(units)),
        balanced_interval=balanced_interval(sizes),
        chance=chance,
        learned=True if balanced_interval(sizes)[0] > chance else False if no_better else None,
        per_class=per_class,
    )
