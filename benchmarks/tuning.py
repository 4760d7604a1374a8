"""Stems, sizes, heads and recipes, compared by two-fold cross-validation inside each set's train folder.

python -m benchmarks.tuning UNRELATED DATA...

Each fold's result is kept in bench/, so an interrupted run resumes.
"""

from __future__ import annotations

import copy
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from benchmarks import publish
from benchmarks.trained import model_folder
from edge.imaging.loading import find_pictures
from edge.tasks.classify.ood import Span, choose_exemplars, exemplars_a_class, threshold
from edge.util.paired import paired_difference
from training.engine.device import choose_device
from training.models.pretrained import pretrained_network
from training.tasks.classify.classifier import fit_classifier
from training.tasks.classify.dataset import ClassDataset, class_numbers, read_dataset
from training.tasks.classify.evaluation import embed, embed_inputs
from training.tasks.classify.trainer import Recipe, Trainer
from training.tasks.classify.tunable import tunable

FOLDS, UNRELATED_PHOTOS = 2, 200
# The shares of fine-tuning's change that WiSE-FT may keep.
KEPT = (0.25, 0.5, 1.0)


class Candidate(NamedTuple):
    stem: str
    size_px: int
    last_stride: int


# Each takes about as long to run as the others.
CANDIDATES = (Candidate("fused", 192, 1), Candidate("paper", 160, 1), Candidate("fused", 208, 2))


def one_fold(candidate: Candidate, data: ClassDataset, fold: int, unrelated: Sequence[Path]) -> list[Any]:
    """For each share, with and without refitting: which held-out photos are right, and what is rejected."""
    photos = sorted(data.train + data.val)
    held = photos[fold::FOLDS]
    part = replace(data, train=[photo for n, photo in enumerate(photos) if n % FOLDS != fold], val=[])
    torch.manual_seed(0)
    start = pretrained_network("smobilenet", len(data.labels), candidate.stem)
    network = start.with_layout(start.layout._replace(last_stride=candidate.last_stride))
    network.load_state_dict(start.state_dict())
    model = tunable(network.to(choose_device()))
    pretrained = copy.deepcopy(list(model.trained.parameters()))
    # As many epochs as the whole set would get.
    effort = Recipe().steps(len(photos)) * len(part.train) / len(photos) / Recipe().steps(len(part.train))
    Trainer(model, part, Recipe(effort=effort), seed=0, wise_ft=False).fit()
    tuned, rows = copy.deepcopy(list(model.trained.parameters())), []
    targets, truth = (class_numbers(some, data.labels) for some in (part.train, held))
    for kept in KEPT:
        for parameter, before, after in zip(model.trained.parameters(), pretrained, tuned):
            parameter.data = before.data.lerp(after.data, kept)
        known, unseen = embed(model, data, part.train), embed(model, data, held)
        others = embed_inputs(model, lambda n: data.inputs.plain(unrelated[n]), len(unrelated)).numpy()
        span = Span(choose_exemplars(known.numpy(), targets, exemplars_a_class(len(data.labels)))[0])
        rejected = float(np.mean(span.distances(others) > threshold(span.distances(unseen.numpy()))))
        classifier = copy.deepcopy(model.classifier).cpu()
        for refitted in (False, True):
            if refitted:
                fit_classifier(classifier, known, torch.from_numpy(targets))
            right = (classifier(unseen).argmax(1).numpy() == truth).tolist()
            rows.append({"kept": kept, "refitted": refitted, "right": right, "rejected": rejected})
    return rows


def folds(candidate: Candidate, root: Path, unrelated: Path) -> list[list[Any]]:
    path = model_folder(root, "tuning-" + "-".join(map(str, candidate)))
    if not path.exists():
        data, others = read_dataset(root, candidate.size_px, seed=0), find_pictures(unrelated)
        others = others[:: -(-len(others) // UNRELATED_PHOTOS)]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([one_fold(candidate, data, fold, others) for fold in range(FOLDS)]))
    return json.loads(path.read_text())


def main(unrelated: Path, *roots: Path) -> None:
    figures, rights = [], []
    for candidate in CANDIDATES:
        by_set = {root.name: list(zip(*folds(candidate, root, unrelated))) for root in roots}
        for variant in zip(*by_set.values()):
            right = [np.concatenate([fold["right"] for fold in its]) for its in variant]
            rights.append(np.concatenate(right)[None])
            figures.append(
                {
                    **candidate._asdict(),
                    **{key: variant[0][0][key] for key in ("kept", "refitted")},
                    "top1": {name: each.mean() for name, each in zip(by_set, right)},
                    "rejected": np.mean([fold["rejected"] for its in variant for fold in its]),
                    "against_first": asdict(paired_difference(rights[-1], rights[0])),
                }
            )
    publish("tuning", figures)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
