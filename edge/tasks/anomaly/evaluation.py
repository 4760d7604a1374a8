"""How well scores tell defects from good parts."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.core.protocols import Outcome
from edge.data import Sample
from edge.tasks.anomaly.memory import GOOD
from edge.tasks.anomaly.prediction import UNTAUGHT, Inspection
from edge.tasks.base import Report, Scorer
from edge.tasks.false_alarms import matched_threshold
from edge.util.intervals import wilson
from edge.util.table import aligned


def auroc(scores: np.ndarray, is_defect: np.ndarray, times: np.ndarray | int = 1) -> float:
    """The chance that a defect scores above a good part. A tie counts as half. NaN without both."""
    ranks = np.unique(scores, return_inverse=True)[1]
    defects, good = (np.bincount(ranks, times * kind.astype(float)) for kind in (is_defect, ~is_defect))
    pairs = defects.sum() * good.sum()
    return float((defects * (good.cumsum() - good / 2)).sum() / pairs) if pairs else math.nan


def figures(targets: Sequence[str], scores: Sequence[float], threshold: float = 1.0) -> dict[str, Any]:
    """By JSON key. What takes photos that are not there is None."""
    kinds, values = np.array(targets), np.array(scores)
    good, defects = values[kinds == GOOD], values[kinds != GOOD]
    matched = matched_threshold(good) if len(good) else None

    def above(some: np.ndarray, least: float | None) -> float | None:
        return float((some > least).mean()) if len(some) and least is not None else None

    def of_defects(some: np.ndarray) -> dict[str, Any]:
        area = auroc(np.r_[good, some], np.arange(len(good) + len(some)) >= len(good))
        return {
            "auroc": None if math.isnan(area) else area,
            "found": above(some, threshold),
            "found_at_5": above(some, matched),
        }

    return {
        **of_defects(defects),
        "false_alarms": above(good, threshold),
        "right": float(np.mean((values > threshold) == (kinds != GOOD))) if len(values) else None,
        "threshold": threshold,
        "count": len(values),
        "good": len(good),
        "defects": len(defects),
        "per_kind": {
            kind: {"count": int((kinds == kind).sum()), **of_defects(values[kinds == kind])}
            for kind in sorted(set(targets) - {GOOD})
        },
    }


def rows(found: dict[str, Any]) -> list[list[str]]:
    def row(kind: str, count: int, share: float, area: float | None) -> list[str]:
        low, high = wilson(share, count)
        interval = f"{100 * low:.0f} to {high:.0%}"
        return [kind, str(count), f"{share:.1%}", interval, "-" if area is None else f"{area:.3f}"]

    good = [row(GOOD, found["good"], found["false_alarms"], None)] if found["good"] else []
    kinds = [row(kind, its["count"], its["found"], its["auroc"]) for kind, its in found["per_kind"].items()]
    return [["kind", "photos", "called defect", "95% interval", "AUROC"], *good, *kinds]


def summary(found: dict[str, Any]) -> str:
    if not found["defects"]:
        return (
            f"It calls {found['false_alarms']:.1%} of {found['good']} good photos defects. "
            "There are no photos of defects, so nothing shows how many it would find."
        )
    if not found["good"]:
        return (
            f"It finds {found['found']:.1%} of {found['defects']} defects. No photo counts as good, as no "
            "class is named good, ok or normal."
        )
    return (
        f"AUROC {found['auroc']:.3f}. At its threshold it finds {found['found']:.1%} of {found['defects']} "
        f"defects, with {found['false_alarms']:.1%} false alarms on {found['good']} good photos. "
        f"At 5% false alarms on these photos it would find {found['found_at_5']:.1%}."
    )


class Separation(Scorer):
    """AUROC. If the photos are all good, or all defects, it is the share of right answers instead."""

    def __init__(self, metadata: ModelMetadata, samples: Collection[Sample]) -> None:
        super().__init__(metadata, samples)
        if not metadata.memory:
            raise UserError(UNTAUGHT)
        if len({sample.target == GOOD for sample in samples}) > 1:
            self.key, self.title = "auroc", "AUROC"

    def report(self, predicted: Iterable[tuple[Sample, Inspection]]) -> Report:
        targets, scores, advice = [], [], None
        for sample, prediction in predicted:
            targets.append(sample.target)
            scores.append(prediction.score)
            threshold, advice = prediction.threshold, prediction.advice or advice
        found = figures(targets, scores, threshold)
        return found, list(filter(None, [aligned(rows(found)), summary(found), self.provenance, advice]))

    def outcome(self, sample: Sample, prediction: Inspection) -> Outcome:
        right = (prediction.label == GOOD) == (sample.target == GOOD)
        return Outcome(float(right), prediction.caption(), (prediction.score, sample.target != GOOD))

    def figure(self, outcomes: Sequence[Outcome]) -> Callable[[np.ndarray], float]:
        scores, is_defect = map(np.array, zip(*(outcome.detail for outcome in outcomes)))
        return partial(auroc, scores, is_defect) if self.key == "auroc" else super().figure(outcomes)
