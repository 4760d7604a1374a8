"""What a detector's training tells the user: in the terminal, as JSON, and in its report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from edge.core.frame import Transform
from edge.imaging.drawing import draw_boxes
from edge.report.chart import COLOURS, Line, chart, legend
from edge.report.markup import box, figure, tag
from edge.tasks.detect.metrics import RECALLS, RIGHT, WRONG, corners, precision_curve
from training.engine.loop import Row
from training.tasks.detect.dataset import BoxDataset
from training.tasks.detect.evaluation import Validation
from training.tasks.report import Report, curves, dense_figures, gallery

WORST_PICTURES, PICTURE_PX, MOST_CHARTS = 6, 480, 6
FOUND, MISSED, FALSE_ALARM = "#3ecf8e", "#ffd23f", "#ff6b6b"
KEY = legend(["found", "missed", "false alarm"], [FOUND, MISSED, FALSE_ALARM])


def training_report(data: BoxDataset, validation: Validation, history: Sequence[Row]) -> Report:
    scores = validation.scores
    findings = [
        f"{scores.summary('validation pictures')}.",
        "They also set each class's threshold, which flatters precision and recall a little, but not mAP.",
    ]
    if data.set_aside:
        findings.append("They were unseen when they were scored, and were then trained on too.")
    little = (
        "The detector finds little. Look at the report for objects without a box, and label more pictures. "
        "If the objects are small, give a larger --size."
    )
    warnings = data.warnings + [little] * (scores.map50 < 0.3)
    thresholds = dict(zip(data.labels, map(str, validation.thresholds)))
    titles, *classes, whole = scores.rows()
    rows = [[*titles, "threshold"], *([*row, thresholds[row[0]]] for row in classes), [*whole, ""]]
    figures = dense_figures(data, scores, validation.thresholds)
    return Report(
        data, figures, scores.table(), rows, findings, warnings, _sections(data, validation, history)
    )


def _sections(data: BoxDataset, validation: Validation, history: Sequence[Row]) -> Iterator[str]:
    yield tag("h2", "Precision and recall")
    yield box("charts", _precision_charts(data, validation))
    missed = [float((~its.found).sum()) for its in validation.matches]
    alarms = [float(its.confidence[its.outcomes[:, 0] == WRONG].sum()) for its in validation.matches]
    for heading, badness, advice in (
        ("The most misses", missed, "Label more objects like the missed ones."),
        ("The worst false alarms", alarms, "A false alarm is often an object that has no box."),
    ):
        # Of a burst, only the worst picture is shown.
        worst = {data.val[n].group or n: int(n) for n in np.argsort(badness, kind="stable") if badness[n]}
        shown = sorted(worst.values(), key=badness.__getitem__, reverse=True)[:WORST_PICTURES]
        yield from gallery(heading, advice, KEY, (_picture(data, validation, number) for number in shown))
    yield from curves(history, "val_map50", "mAP50 on a sample of validation")


def _precision_charts(data: BoxDataset, validation: Validation) -> list[str]:
    """The weakest classes come first, with as many to a chart as there are colours."""
    per_class = validation.scores.per_class
    labels, charts = sorted(per_class, key=lambda label: per_class[label]["ap50"]), []
    for start in range(0, len(labels), len(COLOURS))[:MOST_CHARTS]:
        some = labels[start : start + len(COLOURS)]
        ranked = (validation.ranked.ranked(data.labels.index(label)) for label in some)
        lines = [Line([*zip(RECALLS, precision_curve(its[:, 0], boxes))]) for _, its, boxes in ranked]
        charts.append(box("chart", [chart("precision at an IoU of 0.5", "recall", lines), legend(some)]))
    return charts


def _picture(data: BoxDataset, validation: Validation, number: int) -> str:
    sample, found, matches = data.val[number], validation.shown[number], validation.matches[number]
    source = data.inputs.source(sample.path)
    width, height = (max(1, side * PICTURE_PX // max(source.size)) for side in source.size)
    missed = [its for its, hit in zip((its for its in sample.boxes if its.counts), matches.found) if not hit]
    right, wrong = (found[matches.outcomes[:, 0] == outcome] for outcome in (RIGHT, WRONG))
    captions = [f"{data.labels[n]} {score:.0%}" for n, score in zip(wrong.class_id, wrong.confidence)]
    size = width, height, width, height
    drawn = draw_boxes(
        source.resize((width, height)),
        [*right.xyxy * size, *corners(missed, Transform(0, 0, width, height)), *wrong.xyxy * size],
        [""] * len(right) + [its.label for its in missed] + captions,
        [FOUND] * len(right) + [MISSED] * len(missed) + [FALSE_ALARM] * len(wrong),
    )
    return figure(drawn, f"{len(right)} found, {len(missed)} missed, {len(wrong)} false", sample.path.name)
