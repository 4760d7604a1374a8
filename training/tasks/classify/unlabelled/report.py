"""What the teacher decided, as sentences, JSON, the review table and a part of the training report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageOps

from edge.data.review import FIRST_ROW, ReviewRow, write_review
from edge.imaging.loading import load_picture
from edge.report.markup import box, figure, table, tag
from edge.util.files import as_given
from training.data.dataset import Dataset
from training.tasks.classify.unlabelled.decide import LEARNED, NO_CLASS, REPEAT, UNSURE
from training.tasks.classify.unlabelled.labelling import Labelling
from training.tasks.classify.unlabelled.review import NEXT, WRONG

THUMBNAIL_PX, SHOWN_A_CLASS, MOST_SHOWN, MOST_CLASSES_SHOWN = (160, 120), 12, 24, 25
FEW_VALIDATION_PHOTOS = 30
# By their JSON keys.
REASONS = {
    "no_class": "of no class",
    "unsure": "unsure",
    "duplicates": "duplicates",
    "labelled": "already labelled",
    "test": "too near the scoring photos",
    "too_many": "over the limit",
    "unreadable": "unreadable",
}


@dataclass(frozen=True)
class TeacherReport:
    val_top1: float
    # The JSON key `unlabelled`.
    figures: dict[str, Any]
    findings: list[str]
    warnings: list[str]
    html: list[str]


def publish(labelling: Labelling, data: Dataset, checkpoint: Path) -> TeacherReport:
    """Writes the review table. This comes before training, so that the user can start on it."""
    rows, pool = [row for row, _ in labelling.review], labelling.pool
    path = write_review(checkpoint.with_suffix(".review.csv"), rows) if rows else None
    fates = Counter(fate for _, fate in labelling.review)
    unused = Counter(no_class=fates[NO_CLASS], unsure=fates[UNSURE], duplicates=fates[REPEAT])
    unused.update(pool.passed_over)
    unused["test"] += len(pool.photos) - sum(count for fate, count in fates.items() if fate)
    figures: dict[str, Any] = {
        "teacher": labelling.teacher,
        "cross_validated": labelling.cross_validated,
        "labelled_by": labelling.labelled_by,
        "found": pool.found,
        "model_labelled": data.counts(labelling.final),
        "not_used": {reason: unused[reason] for reason in REASONS},
        "look_wrong": [
            {"file": as_given(row.path), "label": row.earlier_label, "model_label": row.model_label}
            for row in rows
            if row.status == WRONG
        ],
        "label_next": [as_given(row.path) for row in rows if row.status == NEXT],
        "review": path and str(path),
    }
    findings, html = _findings(labelling, data, figures), _html(labelling, data, path)
    return TeacherReport(labelling.val_top1, figures, findings, _warnings(labelling, data), html)


def _findings(labelling: Labelling, data: Dataset, figures: dict[str, Any]) -> list[str]:
    lines = [f"The teacher scores {labelling.val_top1:.1%} on the validation photos."]
    if figures["found"]:
        unused = ", ".join(f"{n} {REASONS[reason]}" for reason, n in figures["not_used"].items() if n)
        lines.append(
            f"The model also learned {len(labelling.final)} model-labelled photos, of {figures['found']} "
            f"unlabelled ones. No score counts those.{f' Not used: {unused}.' * bool(unused)}"
        )
    if figures["found"] and len(data.val) < FEW_VALIDATION_PHOTOS:
        lines.append(
            f"With {len(data.val)} validation photos, each one moves the score by {100 / len(data.val):.0f} "
            "points, so go by its interval. For a firm figure, run `evaluate` on more labelled photos."
        )
    if labelling.clusters:
        lines.append(
            f"Clusters of like photos ({', '.join(map(str, labelling.clusters))}) were set aside, as none of "
            "your labels shows them. One of each heads the photos to label next."
        )
    if labelling.labelled_by:
        lines.append(f"Of your labels, the teacher doubts {len(figures['look_wrong']) or 'none'}.")
    if figures["review"]:
        lines.append(
            f"To correct or add labels, fill in the column `label` of {figures['review']}, and name that "
            "file as DATA beside the rest."
        )
    return lines


def _warnings(labelling: Labelling, data: Dataset) -> list[str]:
    teacher, own = (f"{labelling.cross_validated[name]:.0%}" for name in ("teacher", "own"))
    scores = f"In cross-validation on your labels it gets {teacher}, and the network's own features {own}."
    if labelling.labelled_by is None:
        return [f"The teacher labelled nothing, as it cannot be told from guessing. {scores} Add labels."]
    warnings = [f"The teacher is poor on these pictures. {scores} So those were used in its place."]
    warnings *= labelling.labelled_by == "own"
    if labelling.pool.found and not labelling.final:
        warnings.append("None of the unlabelled photos was learned. Check that they show your classes.")
    return warnings


def _html(labelling: Labelling, data: Dataset, path: Path | None) -> list[str]:
    numbered = [(number, *entry) for number, entry in enumerate(labelling.review, FIRST_ROW)]

    def thumbnail(number: int, row: ReviewRow) -> str:
        picture = ImageOps.pad(load_picture(row.path, data.inputs.grey_bits), THUMBNAIL_PX, color="white")
        guess = f"model: {row.model_label or NO_CLASS}" + f" {row.model_score or 0:.0%}" * bool(
            row.model_label
        )
        caption = f"yours: {row.earlier_label}; " * bool(row.earlier_label) + guess
        return figure(picture, caption, f"row {number}, {row.path.name}")

    def gallery(
        heading: str, hint: str, shown: Sequence[tuple[int, ReviewRow]], level: str = "h2"
    ) -> list[str]:
        pictures = box("thumbnails", (thumbnail(*each) for each in shown))
        return [tag(level, heading), *[tag("p", hint)] * bool(hint), pictures] if shown else []

    def having(status: str) -> list[tuple[int, ReviewRow]]:
        return [(number, row) for number, row, _ in numbered if row.status == status]

    fill = f"Type the right class, or unknown, into the column `label` of {path and path.name}."
    parts = [
        *gallery(
            "Your labels that look wrong", f"The teacher may be the one in error. {fill}", having(WRONG)[:100]
        ),
        *gallery(
            "Photos to label next",
            f"Each stands for many that the teacher set aside, or is unsure of. {fill}",
            having(NEXT),
        ),
    ]
    if labelling.final:
        counts, yours = data.counts(labelling.final), data.counts()
        rows = [[label, str(yours[label]), str(count)] for label, count in counts.items()]
        parts += [
            tag("h2", "Model-labelled photos"),
            table([["class", "labelled by you", "model-labelled"], *rows]),
            tag("p", "Each class shows an even sample, from the least sure to the surest."),
        ]
        for label in data.labels[:MOST_CLASSES_SHOWN]:
            its = [(n, row) for n, row, fate in numbered if fate == LEARNED and row.model_label == label]
            its.sort(key=lambda each: each[1].model_score or 0)
            parts += gallery(label, "", _spread(its, SHOWN_A_CLASS), "h3")
    hint = "These were not learned. This is an even sample, from the likeliest to belong to the least likely."
    return parts + gallery("Photos of no class", hint, _spread(having(NO_CLASS), MOST_SHOWN))


def _spread(rows: list[tuple[int, ReviewRow]], most: int) -> list[tuple[int, ReviewRow]]:
    return [rows[n] for n in np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]
