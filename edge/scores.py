"""Scoring a model's answers against labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scores:
    top1: float
    top5: float
    balanced_accuracy: float
    count: int
    per_class: dict[str, dict[str, float | None]]

    def table(self) -> str:
        width = max(len("class"), *map(len, self.per_class))
        lines = [f"{'class':<{width}}  photos  recall  precision"]
        for label, row in self.per_class.items():
            precision = "-" if row["precision"] is None else f"{row['precision']:.1%}"
            lines.append(f"{label:<{width}}  {row['count']:>6}  {row['recall']:>6.1%}  {precision:>9}")
        return "\n".join(lines)


def best_five(logits: np.ndarray) -> np.ndarray:
    return np.argsort(-logits, axis=1, kind="stable")[:, :5].copy()


def score(logits: np.ndarray, truth: np.ndarray, labels: Sequence[str]) -> Scores:
    return score_ranked(best_five(logits), truth, labels)


def score_ranked(ranked: np.ndarray, truth: np.ndarray, labels: Sequence[str]) -> Scores:
    best = ranked[:, 0]
    per_class: dict[str, dict[str, float | None]] = {}
    recalls = []
    for index in np.unique(truth):
        mine, claimed = truth == index, best == index
        recalls.append(float(claimed[mine].mean()))
        per_class[labels[index]] = {
            "count": int(mine.sum()),
            "recall": recalls[-1],
            "precision": float(mine[claimed].mean()) if claimed.any() else None,
        }
    return Scores(
        top1=float((best == truth).mean()),
        top5=float((ranked == truth[:, None]).any(axis=1).mean()),
        balanced_accuracy=float(np.mean(recalls)),
        count=len(truth),
        per_class=per_class,
    )
