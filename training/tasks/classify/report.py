"""What a classifier's training tells the user: in the terminal, as JSON, and in its report."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from edge.core.metadata import ModelMetadata
from edge.data import Sample
from edge.report.chart import legend
from edge.report.markup import figure, table, table_of_cells, tag
from edge.runtime.model import Model
from edge.tasks.classify.metrics import best_five, score_ranked
from edge.tasks.classify.postprocess import Postprocessor, softmax
from training.data.dataset import Dataset
from training.engine.loop import Row
from training.engine.torch_backend import TorchBackend
from training.models.network import Network
from training.tasks.classify.cascade import CascadeSearch
from training.tasks.classify.classifier import head_of
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.ood import Calibration
from training.tasks.classify.unlabelled.report import TeacherReport
from training.tasks.report import Report, curves, data_figures, gallery

WORST_PHOTOS, UNSURE_PHOTOS, PHOTO_PX = 12, 4, 220
MOST_MATRIX_CLASSES, MOST_CONFUSIONS, MOST_TITLE_LETTERS = 25, 30, 24
HEAT_COLOUR, HEAT_OPACITY = "#ff3c00", 0.6
RIGHT_COLOUR, WRONG_COLOUR = "#009e73", "#d55e00"
KEY = legend(["the areas that led to the prediction"], [HEAT_COLOUR])


def training_report(
    data: Dataset,
    metadata: ModelMetadata,
    network: Network,
    search: CascadeSearch,
    calibration: Calibration,
    left_out_unknown: float,
    teacher: TeacherReport | None,
    history: Sequence[Row],
) -> Report:
    """`left_out_unknown` is the estimated share of a class that would be unknown, had it been left out."""
    truth, groups = class_numbers(data.val, data.labels), [photo.group for photo in data.val]
    scores = score_ranked(best_five(search.val_scores), truth, data.labels, groups)
    used = "When this score was taken, these photos had not been used for training"
    used += ", and had only set when the small input will do." if search.chosen else " or model selection."
    findings = [
        f"Validation {scores.summary()} of {metadata.provenance}.",
        used + " The saved model was then trained on them too." * data.set_aside,
        f'The model calls {calibration.val_unknown:.0%} of them "unknown". A new class that looks like '
        f'yours may get a wrong name: expect "unknown" for about {left_out_unknown:.0%} of it, or less.',
        *search.findings(),
    ]
    if (grey := calibration.val_grey_top1) is not None:
        unnamed = ' That is too low, so grey pictures stay "unknown". Add real grey photos, or train longer.'
        findings.append(f"In grey, top-1 is {grey:.1%}.{unnamed * calibration.rejection.colour_only}")
    warnings, rest = data.warnings + scores.doubts(), curves(history, "val_top1", "validation top-1")
    if teacher:
        findings, warnings, rest = (
            findings + teacher.findings,
            warnings + teacher.warnings,
            teacher.html + rest,
        )
    figures = {
        **data_figures(data),
        "val_top1": scores.top1,
        "val_balanced_accuracy": scores.balanced_accuracy,
        "val_count": scores.count,
        "val_groups": scores.groups,
        "val_top1_interval": scores.top1_interval,
        "val_balanced_interval": scores.balanced_interval,
        "val_chose_model": search.chosen is not None,
        "val_unknown": calibration.val_unknown,
        "val_grey_top1": calibration.val_grey_top1,
        "tried": search.rows(),
        "left_out_unknown": left_out_unknown,
        "learned": scores.learned,
        "per_class": scores.per_class,
        "teacher_val_top1": teacher and teacher.val_top1,
        "unlabelled": teacher and teacher.figures,
    }
    sections = chain(_mistakes(data, metadata, network, search.val_scores), rest)
    return Report(data, figures, scores.table(), scores.rows(), findings, warnings, sections)


def _mistakes(data: Dataset, metadata: ModelMetadata, network: Network, scores: np.ndarray) -> Iterator[str]:
    metadata = replace(metadata, head=head_of(network).to_stored())
    model = Model(Path(), metadata, TorchBackend(copy.deepcopy(network).cpu()))
    val, truth = data.val, class_numbers(data.val, data.labels)
    pairs = list(zip(truth.tolist(), best_five(scores)[:, 0].tolist()))
    # Where the photos of a burst get the same prediction, only the worst one is shown.
    cases: dict[object, tuple[Sample, int, int]] = {}
    for n in np.argsort(scores[np.arange(len(val)), truth], kind="stable"):
        cases.setdefault((val[n].group or val[n].path, pairs[n]), (val[n], *pairs[n]))
    wrong = [case for case in cases.values() if case[1] != case[2]][:WORST_PHOTOS]
    unsure = [case for case in cases.values() if case[1] == case[2]][:UNSURE_PHOTOS]
    yield tag("h2", "Confusion matrix")
    yield _confusions(data.labels, Counter(pairs))
    for heading, shown, advice in (
        ("Validation photos with a wrong answer", wrong, "Check the label, and the background."),
        ("Right answers with the lowest scores", unsure, "The marks should be on the object."),
    ):
        yield from gallery(heading, advice, KEY, (_photo(model, data, *case) for case in shown))


def _confusions(labels: Sequence[str], counts: Counter[tuple[int, int]]) -> str:
    if len(labels) > MOST_MATRIX_CLASSES:
        wrong = [[labels[a], labels[b], str(n)] for (a, b), n in counts.most_common() if a != b]
        return table([["class", "predicted", "photos"], *wrong[:MOST_CONFUSIONS]])
    titles = labels
    # Long names would push the counts off a phone's screen.
    if sum(map(len, labels)) > MOST_TITLE_LETTERS:
        titles = [str(number) for number in range(1, len(labels) + 1)]
        labels = [f"{title}. {label}" for title, label in zip(titles, labels)]
    rows = [[tag("th", title) for title in ("true \\ predicted", *titles)]]
    for truth, label in enumerate(labels):
        row = [counts[truth, best] for best in range(len(labels))]
        colours = (RIGHT_COLOUR if best == truth else WRONG_COLOUR for best in range(len(labels)))
        shades = (
            f'style="background:{colour}{round(150 * (n / max(1, sum(row))) ** 0.5):02x}"'
            for colour, n in zip(colours, row)
        )
        rows.append([tag("th", label), *(tag("td", str(n), shade) for n, shade in zip(row, shades))])
    return table_of_cells(rows) + legend(["right", "taken for another class"], [RIGHT_COLOUR, WRONG_COLOUR])


def _photo(model: Model, data: Dataset, photo: Sample, truth: int, best: int) -> str:
    outputs = model.outputs(data.inputs.plain(photo.path), model.heat_outputs)
    scores = softmax(outputs["logits"])
    shares = Postprocessor(model.metadata).activation_map(outputs["features"], best)
    heat = Image.fromarray((shares**2 * 255 * HEAT_OPACITY).astype(np.uint8))
    source = data.inputs.source(photo.path)
    scale = PHOTO_PX / max(source.size)
    picture = source.resize((max(1, round(source.width * scale)), max(1, round(source.height * scale))))
    heated = picture.convert("L").convert("RGB")
    heated.paste(HEAT_COLOUR, mask=heat.resize(picture.size, Image.Resampling.BICUBIC))
    both = Image.new("RGB", (2 * picture.width, picture.height))
    both.paste(picture)
    both.paste(heated, (picture.width, 0))
    verdict = f"{photo.target} {scores[truth]:.0%}"
    if best != truth:
        verdict += f", taken for {model.metadata.labels[best]} {scores[best]:.0%}"
    return figure(both, verdict, photo.path.name)
