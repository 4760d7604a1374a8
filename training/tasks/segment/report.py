"""What a segmenter's training tells the user: in the terminal, as JSON, and in its report."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image

from edge.data.masks import BACKGROUND, IGNORED
from edge.report.chart import legend
from edge.report.markup import figure
from edge.tasks.false_alarms import needed_for
from edge.tasks.segment.classes import colours_of, tinted
from edge.tasks.segment.decode import resized
from edge.tasks.segment.metrics import Tally
from edge.tasks.segment.prediction import percent
from training.data.class_warnings import listed
from training.engine.loop import Row
from training.models.segmenter import Segmenter
from training.tasks.report import Report, curves, dense_figures, gallery
from training.tasks.segment.dataset import MaskDataset
from training.tasks.segment.evaluation import Validation, logits_of, mask_of

WORST_PICTURES, TYPICAL_PICTURES, PICTURE_PX, GAP_PX = 6, 3, 400, 4
LITTLE_IOU = 0.3
LEARNED_AFTERWARDS = (
    "They were unseen when they were scored. Those that lack no class were then trained on too."
)
KEY = "The true mask is on the left, and the model's on the right."


def training_report(
    data: MaskDataset, validation: Validation, pictures: list[str], history: Sequence[Row]
) -> Report:
    scores, shares = validation.scores, [limit.share for limit in validation.limits]
    limits = dict(zip(data.labels, map(percent, shares))) | {BACKGROUND: ""}
    titles, *classes = scores.rows()
    rows = [[*titles, "present above"], *([*row, limits[row[0]]] for row in classes)]
    notes = _findings(data, validation), _warnings(data, validation)
    sections = pictures + curves(history, "val_miou", "mIoU on a sample of validation")
    return Report(data, dense_figures(data, scores, shares), scores.table(), rows, *notes, sections)


def _findings(data: MaskDataset, validation: Validation) -> list[str]:
    lines = [f"{validation.scores.summary('validation pictures')}."]
    if any("found" in its for its in validation.scores.per_class.values()):
        lines.append(
            "They also set the share above which each class is present, which flatters the false alarms."
        )
    return lines + [LEARNED_AFTERWARDS] * data.set_aside


def _warnings(data: MaskDataset, validation: Validation) -> list[str]:
    ious = [its["iou"] for label, its in validation.scores.per_class.items() if label != BACKGROUND]
    little = (
        "The model's masks overlap little with yours. Look at the report for masks that are wrong, and "
        "label more pictures. If the things are thin or small, give a larger --size."
    )
    return data.warnings + [little] * bool(ious and np.mean(ious) < LITTLE_IOU) + _doubts(data, validation)


def _doubts(data: MaskDataset, validation: Validation) -> list[str]:
    rate = validation.false_alarms
    higher = [
        f"{limit.false_alarms:.1%} for {label}"
        for label, limit in zip(data.labels, validation.limits)
        if label != BACKGROUND and (limit.false_alarms or 0) > rate
    ]
    doubt = (
        f"A false-alarm rate of {100 * rate:g}% takes {needed_for(rate)} independent validation pictures "
        f"that lack the class, and these can promise only {listed(higher)}. Add pictures of other parts or "
        "scenes without it, or set the limit yourself with --above."
    )
    return [doubt] * bool(higher)


def worst_pictures(network: Segmenter, data: MaskDataset, tally: Tally) -> list[str]:
    """As HTML, with some typical ones. They are drawn before the model learns them."""
    mious = np.nan_to_num([Tally(*its).miou() for its in zip(*tally)], nan=1)
    wrong = 1 - tally.right.sum(1) / tally.true.sum(1).clip(min=1)
    # Of a burst, only the worst picture is shown. A set that is all one video is cut into stretches.
    bursts: list[object] = [sample.group or n for n, sample in enumerate(data.val)]
    if len(set(bursts)) < (wanted := WORST_PICTURES + 2 * TYPICAL_PICTURES):
        bursts = [n * wanted // len(bursts) for n in range(len(bursts))]
    ranked = list({bursts[n]: int(n) for n in np.lexsort((wrong, -mious))}.values())
    ranked.sort(key=lambda n: (mious[n], -wrong[n]))
    worst, rest = ranked[:WORST_PICTURES], [n for n in ranked[WORST_PICTURES:] if data.val[n].target]
    parts = []
    for heading, numbers in (
        ("The worst pictures", worst),
        ("Typical pictures", rest[len(rest) // 2 :][:TYPICAL_PICTURES]),
    ):
        samples = [data.val[n] for n in numbers]
        figures = [
            figure(
                _side_by_side(data, *data.labelled(sample), logits), f"mIoU {mious[n]:.2f}", sample.path.name
            )
            for n, sample, logits in zip(numbers, samples, logits_of(network, data, samples))
        ]
        parts += gallery(heading, KEY, _key(data.labels), figures, "photos wide")
    return parts


def _side_by_side(
    data: MaskDataset, picture: Image.Image, truth: np.ndarray, logits: np.ndarray
) -> Image.Image:
    width, height = (max(1, side * PICTURE_PX // max(picture.size)) for side in picture.size)
    truth, both = resized(truth, (width, height)), Image.new("RGB", (2 * width + GAP_PX, height), "white")
    for left, mask in ((0, truth), (width + GAP_PX, mask_of(logits, truth)[0])):
        colours = Image.fromarray(tinted(np.where(truth == IGNORED, truth, mask), data.labels))
        both.paste(picture.resize((width, height)), (left, 0))
        both.paste(colours, (left, 0), colours)
    return both


def _key(labels: Sequence[str]) -> str:
    pairs = ((label, colour) for label, colour in zip(labels, colours_of(labels)) if label != BACKGROUND)
    return legend(*zip(*pairs))
