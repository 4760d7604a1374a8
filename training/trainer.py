"""Transfer learning: fit the classifier on cached features, then fine-tune the later stages."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge.datasets import Photo
from edge.scores import Scores, best_five, score_ranked
from training import team
from training.batches import answers, outputs, varied_batch
from training.classifier import LABEL_SMOOTHING, fit_classifier, fitting_sample
from training.data import Dataset, balanced_order, class_numbers
from training.light import safe_light
from training.loop import Lesson, Row, learn
from training.network import normalise
from training.optimise import muon_with_adam
from training.resume import Bookmark
from training.teacher import Guidance, Imitation
from training.tunable import Tunable

HISTORY_ROWS = 5
SCORED_AT_ONCE = 4096
# How much of fine-tuning's change to the layers is kept: the first that costs the training views little.
KEPT_CHANGES, ALLOWED_FALL, JUDGED_VIEWS = (0.5, 0.75, 1.0), 0.02, 256


@dataclass(frozen=True)
class Recipe:
    """The schedule is set in steps, not seconds, so that a slow machine trains as well as a fast one."""

    epochs: int | None = None
    batch: int = 16
    matrix_step: float = 0.002
    adam_rate: float = 0.001
    # Multiplies the steps, to give a quicker or a slower network the same time as another.
    effort: float = 1.0

    def steps(self, photos: int) -> int:
        # By default a small set is seen 20 times and a very large one 3 times.
        views = max(min(20 * photos, 8_000), 3 * photos) if self.epochs is None else self.epochs * photos
        return math.ceil(self.effort * views / self.batch)


class _Objective(nn.Module):
    """From a batch to its loss."""

    def __init__(self, model: Tunable, targets: Tensor, imitation: Imitation | None) -> None:
        super().__init__()
        self.model, self.targets, self.imitation = model, targets.to(model.device), imitation

    def forward(self, pixels: Tensor, photos: Tensor) -> Tensor:
        embeddings = self.model.embed(normalise(pixels))
        logits = self.model.classifier(embeddings)
        loss = F.cross_entropy(logits, self.targets[photos], label_smoothing=LABEL_SMOOTHING)
        return loss if self.imitation is None else loss + self.imitation(embeddings, logits, photos)


def fit(
    model: Tunable,
    data: Dataset,
    recipe: Recipe,
    seed: int,
    guidance: Guidance | None = None,
    bookmark: Bookmark | None = None,
    pulls_back: bool = True,
) -> list[Row]:
    """Train in place, and give the history. Validation photos are only watched, so their score is fair."""
    team.require_even_shares(recipe.batch)
    targets = class_numbers(data.train, data.labels)
    sample = fitting_sample(data)
    embeddings = embed(model, data, [data.train[number] for number in sample])
    fit_classifier(model.classifier, embeddings, torch.from_numpy(targets[sample]))
    imitation = Imitation(guidance, sample, embeddings) if guidance else None
    objective = _Objective(model, torch.from_numpy(targets), imitation).to(model.device)

    steps = recipe.steps(len(data.train))
    order = balanced_order(targets, steps * recipe.batch, np.random.default_rng(seed))
    order = order.reshape(steps, recipe.batch)
    light = safe_light(model, data) if steps else 1.0

    def view(number: int, rng: np.random.Generator) -> np.ndarray:
        return data.inputs.varied(data.train[number].path, rng, light)

    def measure() -> Row:
        return {"val_top1": score_closely(model, data, data.val)[0].top1} if data.val else {}

    lesson = Lesson("Fine-tuning", lambda n: varied_batch(view, order[n], seed, n), measure, HISTORY_ROWS)
    descent = muon_with_adam(objective.parameters(), steps, recipe.matrix_step, recipe.adam_rate)
    pretrained = [parameter.detach().clone() for parameter in model.trained.parameters()]
    history = learn(objective, descent, lesson, bookmark)
    if pulls_back and steps:
        _pull_back(model, pretrained, data, order.ravel()[-JUDGED_VIEWS:], seed, light)
    return history


@torch.no_grad()
def _pull_back(
    model: Tunable, pretrained: list[Tensor], data: Dataset, photos: np.ndarray, seed: int, light: float
) -> None:
    """Moves the tuned layers part of the way back (WiSE-FT, Wortsman et al.).

    That keeps the features by which strange things are told.
    """
    changes = [now - was for now, was in zip(model.trained.parameters(), pretrained)]
    truth = class_numbers(data.train, data.labels)[photos]

    def view(place: int) -> np.ndarray:
        return data.inputs.varied(data.train[photos[place]].path, np.random.default_rng([seed, place]), light)

    def top1() -> float:
        return float((answers(model, view, len(photos))[:, 0] == truth).mean())

    tuned = top1()
    for kept in KEPT_CHANGES:
        for parameter, was, change in zip(model.trained.parameters(), pretrained, changes):
            parameter.copy_(was + kept * change)
        if kept == 1 or top1() >= tuned - ALLOWED_FALL:
            return


def best_classes(model: Tunable, data: Dataset, photos: Sequence[Photo]) -> np.ndarray:
    return answers(model, lambda number: data.inputs.plain(photos[number].path), len(photos))


def score_closely(
    model: Tunable, data: Dataset, photos: Sequence[Photo]
) -> tuple[Scores, np.ndarray, np.ndarray]:
    """The scores; and for each photo, the class that it is taken for and its own class's score."""
    truth, ranked, own = class_numbers(photos, data.labels), [], []
    for start in range(0, len(photos), SCORED_AT_ONCE):
        some = slice(start, start + SCORED_AT_ONCE)
        with torch.no_grad():
            scores = (
                model.classifier(embed(model, data, photos[some]).to(model.device)).softmax(1).cpu().numpy()
            )
        ranked.append(best_five(scores))
        own.append(scores[np.arange(len(scores)), truth[some]])
    best = np.concatenate(ranked)
    return score_ranked(best, truth, data.labels, [p.group for p in photos]), best[:, 0], np.concatenate(own)


def embed(model: Tunable, data: Dataset, photos: Sequence[Photo]) -> Tensor:
    def view(number: int) -> np.ndarray:
        return data.inputs.plain(photos[number].path)

    return torch.from_numpy(outputs(lambda x: model.embed(x).cpu().numpy(), view, len(photos), model.device))
