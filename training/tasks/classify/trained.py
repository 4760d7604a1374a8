"""The result of a training run, as sentences and as JSON."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.metadata import ModelMetadata
from edge.tasks.classify.metrics import Scores
from training.tasks.classify.cascade import CascadeSearch
from training.tasks.classify.dataset import ClassDataset
from training.tasks.classify.ood import Calibration
from training.tasks.classify.unlabelled.report import TeacherReport


@dataclass(frozen=True)
class Trained:
    path: Path
    metadata: ModelMetadata
    data: ClassDataset
    scores: Scores
    # For each validation photo: the predicted class, and the score of its true class.
    val_best: np.ndarray
    val_true_scores: np.ndarray
    calibration: Calibration
    # The estimated share of a class that would be called unknown, had it been left out.
    left_out_unknown: float
    teacher: TeacherReport | None
    search: CascadeSearch

    def findings(self) -> list[str]:
        used = "When this score was taken, these photos had not been used for training"
        used += (
            ", and had only set when the small input will do."
            if self.search.chosen
            else " or model selection."
        )
        lines = [
            f"Validation {self.scores.summary()} of {self.metadata.provenance}.",
            used + " The saved model was then trained on them too." * self.data.set_aside,
            f'The model calls {self.calibration.val_unknown:.0%} of them "unknown". A new class that looks '
            f'like yours may get a wrong name: expect "unknown" for about {self.left_out_unknown:.0%} of it, '
            "or less.",
            *self.search.findings(),
        ]
        if (grey := self.calibration.val_grey_top1) is not None:
            unnamed = (
                ' That is too low, so grey pictures stay "unknown". Add real grey photos, or train longer.'
            )
            lines.append(f"In grey, top-1 is {grey:.1%}.{unnamed * self.calibration.rejection.colour_only}")
        return lines + (self.teacher.findings if self.teacher else [])

    def warnings(self) -> list[str]:
        return self.data.warnings + self.scores.doubts() + (self.teacher.warnings if self.teacher else [])

    def summary(self) -> tuple[dict[str, Any], str]:
        scores = self.scores
        result: dict[str, object] = {
            "classes": self.metadata.labels,
            "counts": self.data.counts(),
            "skipped": self.data.skipped.files,
            "ignored": self.data.skipped.ignored,
            "val_top1": scores.top1,
            "val_balanced_accuracy": scores.balanced_accuracy,
            "val_count": scores.count,
            "val_groups": scores.groups,
            "val_top1_interval": scores.top1_interval,
            "val_balanced_interval": scores.balanced_interval,
            "val_chose_model": self.search.chosen is not None,
            "val_learned_afterwards": self.data.set_aside,
            "val_unknown": self.calibration.val_unknown,
            "val_grey_top1": self.calibration.val_grey_top1,
            "tried": self.search.rows(),
            "left_out_unknown": self.left_out_unknown,
            "learned": scores.learned,
            "copies": asdict(self.data.duplicates),
            "warnings": self.warnings(),
            "report": str(self.path.with_suffix(".report.html")),
            "per_class": scores.per_class,
            "teacher_val_top1": self.teacher and self.teacher.val_top1,
            "unlabelled": self.teacher and self.teacher.figures,
        }
        lines = [scores.table(), *self.findings(), *(f"Warning: {warning}" for warning in self.warnings())]
        return result, "\n".join([*lines, f"Wrote {self.path}, and a report in {result['report']}"])
