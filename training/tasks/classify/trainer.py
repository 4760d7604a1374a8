"""Transfer learning: fit the classifier on cached features, then fine-tune the later stages."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from training.data.dataset import Dataset
from training.data.sampling import at_most, balanced_order
from training.engine import distributed
from training.engine.batches import Loader, augmented_batch
from training.engine.loop import Row, TrainingSpec, learn
from training.engine.optimise import muon_with_adam
from training.engine.resume import ResumeState
from training.models.network import device_of, normalise
from training.tasks.classify.classifier import class_weights, fit_classifier, weighted_loss
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.evaluation import embed, embed_inputs, is_correct, top_five
from training.tasks.classify.photometric import photometric_strength
from training.tasks.classify.tunable import Tunable

# Of the history.
ROWS = 5
# WiSE-FT: the share of fine-tuning's change to keep, and the training accuracy that this may cost. The first
# that holds is used.
INTERPOLATIONS = ((0.125, 0.005), (0.25, 0.005), (0.5, 0.005), (0.75, 0.02), (1.0, 1.0))
# So many augmented samples measure that, and join the photos when a classifier is fitted.
AUGMENTED_SAMPLES = 512
# Few enough to bound memory.
MOST_FITTED_PHOTOS = 20_000


@dataclass(frozen=True)
class Recipe:
    """The schedule is set in steps, not seconds, so that a slow machine trains as well as a fast one."""

    epochs: int | None = None
    batch: int = 16
    matrix_step: float = 0.002
    adam_rate: float = 0.001
    # Multiplies the steps, to give a quicker or a slower network the same time as another.
    effort: float = 1.0
    # The side of a cascade's small input, which is trained too.
    small_px: int | None = None

    def steps(self, photos: int) -> int:
        # By default a small set gets 20 epochs, and a very large one gets 3.
        samples = max(min(20 * photos, 8_000), 3 * photos) if self.epochs is None else self.epochs * photos
        return math.ceil(self.effort * samples / self.batch)


class _Objective(nn.Module):
    """From a batch to its loss."""

    def __init__(self, model: Tunable, targets: np.ndarray, order: np.ndarray, small_px: int | None) -> None:
        super().__init__()
        self.model, self.small_px = model, small_px
        self.targets = torch.from_numpy(targets).to(device_of(model))
        self.weights = torch.from_numpy(class_weights(targets[order.ravel()])).to(device_of(model))

    def forward(self, pixels: Tensor, photos: Tensor) -> Tensor:
        x, targets = normalise(pixels), self.targets[photos]
        logits, weights = self.model(x).float(), self.weights[targets]
        loss = weighted_loss(logits, targets, weights)
        if self.small_px is None:
            return loss
        # The small input learns half from the labels, and half from the large one.
        small = self.model(F.adaptive_avg_pool2d(x, self.small_px)).float()
        taught = (weights * F.cross_entropy(small, logits.detach().softmax(1), reduction="none")).mean()
        return loss + (weighted_loss(small, targets, weights) + taught) / 2


@dataclass(frozen=True)
class Trainer:
    """Trains `model` in place."""

    model: Tunable
    data: Dataset
    recipe: Recipe
    seed: int
    wise_ft: bool = True

    def fit(self, resume_state: ResumeState | None = None) -> list[Row]:
        """The first stage, which only scores the validation photos. Gives the history."""
        count = self.recipe.steps(len(self.data.train)) * self.recipe.batch
        targets = class_numbers(self.data.train, self.data.labels)
        order = balanced_order(targets, count, np.random.default_rng(self.seed))
        return self._fine_tune(order, "Fine-tuning", resume_state)

    def learn_set_aside(self, resume_state: ResumeState | None = None) -> None:
        """The second stage, after scoring: train on the held-out photos for as many epochs.

        Every other sample is one of the earlier photos, so that those are not forgotten.
        """
        data, recipe, rng = self.data, self.recipe, np.random.default_rng([self.seed, 1])
        if not data.set_aside:
            return
        count = math.ceil(recipe.steps(len(data.train)) * len(data.val) / len(data.train)) * recipe.batch
        old, new = (balanced_order(class_numbers(p, data.labels), count, rng) for p in (data.train, data.val))
        order = np.stack([old, len(data.train) + new], axis=1).ravel()
        second = replace(self, data=replace(data, train=data.learned, val=[]), seed=self.seed + 1)
        second._fine_tune(order, "Adding the validation photos", resume_state)

    def _fine_tune(self, order: np.ndarray, title: str, resume_state: ResumeState | None) -> list[Row]:
        """Fit the classifier, then train on the photos numbered in `order`."""
        model, data, recipe, seed = self.model, self.data, self.recipe, self.seed
        distributed.require_even_shares(recipe.batch)
        targets = class_numbers(data.train, data.labels)
        # Without augmentation, which `photometric_strength` has yet to measure.
        refit(model, data, augmented=False)
        data.inputs.strength = photometric_strength(model, data)
        if not len(order):
            if data.inputs.grey_share:
                refit(model, data)
            return []
        objective = _Objective(model, targets, order, recipe.small_px).to(device_of(model))
        batches = order.reshape(-1, recipe.batch)

        def load(number: int, rng: np.random.Generator) -> np.ndarray:
            return data.inputs.augmented(data.train[number].path, rng)

        def measure() -> Row:
            return {"val_top1": float(is_correct(model, data, data.val).mean())} if data.val else {}

        def batch(step: int) -> tuple[Tensor, Tensor]:
            return augmented_batch(load, batches[step], seed, step)

        spec = TrainingSpec(title, batch, measure, ROWS, replayable=True)
        optimiser = muon_with_adam(objective.parameters(), len(batches), recipe.matrix_step, recipe.adam_rate)
        pretrained = [parameter.detach().clone() for parameter in model.trained.parameters()]
        history = learn(objective, optimiser, spec, resume_state)
        if self.wise_ft:
            last = order[-AUGMENTED_SAMPLES:]
            pixels = cache(lambda place: load(last[place], np.random.default_rng([seed, place])))
            _interpolate(model, pretrained, pixels, targets[last])
            # The classifier was trained for other features.
            refit(model, data)
        return history


def refit(model: Tunable, data: Dataset, augmented: bool = True) -> None:
    """Fits the classifier to the photos, and as a rule to augmented samples of them too.

    Those keep what augmentation taught about other light, and about grey.
    """
    each = math.ceil(MOST_FITTED_PHOTOS / len(data.labels))
    photos = [data.train[number] for number in at_most(data.train, each, seed=0)]
    embeddings, targets = embed(model, data, photos), class_numbers(photos, data.labels)
    if augmented:
        drawn = balanced_order(targets, min(AUGMENTED_SAMPLES, 8 * len(photos)), np.random.default_rng(0))

        def sample(place: int) -> np.ndarray:
            return data.inputs.augmented(photos[drawn[place]].path, np.random.default_rng(place))

        embeddings = torch.cat([embeddings, embed_inputs(model, sample, len(drawn))])
        targets = np.append(targets, targets[drawn])
    fit_classifier(model.classifier, embeddings, torch.from_numpy(targets))


def _interpolate(model: Tunable, pretrained: list[Tensor], load: Loader, truth: np.ndarray) -> None:
    """WiSE-FT (Wortsman et al.), which keeps the features that detect out-of-distribution inputs."""

    def top1() -> float:
        return float((top_five(model, load, len(truth))[:, 0] == truth).mean())

    tuned, parameters = top1(), list(model.trained.parameters())
    changes = [now.detach() - was for now, was in zip(parameters, pretrained)]
    for kept, allowed_fall in INTERPOLATIONS:
        for parameter, was, change in zip(parameters, pretrained, changes):
            parameter.detach().copy_(was + kept * change)
        if kept == 1 or top1() >= tuned - allowed_fall:
            return
