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
from edge.scores import Scores, score_ranked
from training import team
from training.batches import answers, outputs, varied_batch
from training.classifier import LABEL_SMOOTHING, fit_classifier, fitting_sample
from training.data import Dataset, balanced_order, class_numbers
from training.loop import Lesson, Row, learn
from training.network import normalise
from training.optimise import muon_with_adam
from training.resume import Bookmark
from training.teacher import Guidance, Imitation
from training.tunable import Tunable

HISTORY_ROWS = 5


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
) -> list[Row]:
    """Train in place, and give the history. Validation photos are only watched, so their score is fair."""
    team.require_even_shares(recipe.batch)
    targets = class_numbers(data.train, data.labels)
    sample = fitting_sample(data)
    embeddings = _embed(model, data, [data.train[number] for number in sample])
    fit_classifier(model.classifier, embeddings, torch.from_numpy(targets[sample]))
    imitation = Imitation(guidance, sample, embeddings) if guidance else None
    objective = _Objective(model, torch.from_numpy(targets), imitation).to(model.device)

    steps = recipe.steps(len(data.train))
    order = balanced_order(targets, steps * recipe.batch, np.random.default_rng(seed))
    order = order.reshape(steps, recipe.batch)

    def view(number: int, rng: np.random.Generator) -> np.ndarray:
        return data.inputs.varied(data.train[number].path, rng)

    def measure() -> Row:
        return {"val_top1": score_photos(model, data, data.val).top1} if data.val else {}

    lesson = Lesson("Fine-tuning", lambda n: varied_batch(view, order[n], seed, n), measure, HISTORY_ROWS)
    descent = muon_with_adam(objective.parameters(), steps, recipe.matrix_step, recipe.adam_rate)
    return learn(objective, descent, lesson, bookmark)


def best_classes(model: Tunable, data: Dataset, photos: Sequence[Photo]) -> np.ndarray:
    return answers(model, lambda number: data.inputs.plain(photos[number].path), len(photos))


def score_photos(model: Tunable, data: Dataset, photos: Sequence[Photo]) -> Scores:
    return score_ranked(best_classes(model, data, photos), class_numbers(photos, data.labels), data.labels)


def _embed(model: Tunable, data: Dataset, photos: Sequence[Photo]) -> Tensor:
    def view(number: int) -> np.ndarray:
        return data.inputs.plain(photos[number].path)

    return torch.from_numpy(outputs(lambda x: model.embed(x).cpu().numpy(), view, len(photos), model.device))
