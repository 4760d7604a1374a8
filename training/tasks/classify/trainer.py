"""Transfer learning: fit the classifier on cached features, then fine-tune the later stages."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from training.data.sampling import at_most, balanced_order
from training.engine import distributed
from training.engine.batches import Loader, augmented_batch
from training.engine.loop import Row, TrainingSpec, learn
from training.engine.optimise import muon_with_adam
from training.engine.resume import ResumeState
from training.models.network import device_of, normalise
from training.tasks.classify.classifier import class_weights, fit_classifier, fitting_sample, weighted_loss
from training.tasks.classify.dataset import ClassDataset, class_numbers
from training.tasks.classify.evaluation import embed, embed_inputs, evaluate, top_five
from training.tasks.classify.photometric import haze_share, photometric_strength
from training.tasks.classify.tunable import Tunable

# Of the history.
ROWS = 5
# WiSE-FT: the share of fine-tuning's change to keep, and the training accuracy that this may cost. The first
# that holds is used.
INTERPOLATIONS, INTERPOLATION_SAMPLES = ((0.25, 0.005), (0.5, 0.005), (0.75, 0.02), (1.0, 1.0)), 512
# The least share, for the first stage and for the second.
LEAST_KEPT_FIRST, LEAST_KEPT_SECOND = 0.5, 0.25
# An easy task needs little change. With more, unrelated pictures come as near as another day's photos do.
KEPT_IF_EASY = 0.125
# A task is easy if a linear probe that is fitted to half of so many photos gets this share of the rest right.
PROBED_PHOTOS, EASY_TOP1 = 200, 0.97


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
        # By default a small set gets 20 epochs, and a very large one gets 3.
        samples = max(min(20 * photos, 8_000), 3 * photos) if self.epochs is None else self.epochs * photos
        return math.ceil(self.effort * samples / self.batch)


class _Objective(nn.Module):
    """From a batch to its loss."""

    def __init__(self, model: Tunable, targets: np.ndarray, order: np.ndarray) -> None:
        super().__init__()
        self.model = model
        self.targets = torch.from_numpy(targets).to(device_of(model))
        self.weights = torch.from_numpy(class_weights(targets[order.ravel()])).to(device_of(model))

    def forward(self, pixels: Tensor, photos: Tensor) -> Tensor:
        targets = self.targets[photos]
        return weighted_loss(self.model(normalise(pixels)), targets, self.weights[targets])


@dataclass(frozen=True)
class Trainer:
    """Trains `model` in place."""

    model: Tunable
    data: ClassDataset
    recipe: Recipe
    seed: int
    wise_ft: bool = True
    easy: bool = False

    def fit(self, resume_state: ResumeState | None = None) -> list[Row]:
        """The first stage, which only scores the validation photos. Gives the history."""
        count = self.recipe.steps(len(self.data.train)) * self.recipe.batch
        targets = class_numbers(self.data.train, self.data.labels)
        order = balanced_order(targets, count, np.random.default_rng(self.seed))
        return self._fine_tune(order, "Fine-tuning", LEAST_KEPT_FIRST, resume_state)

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
        second._fine_tune(order, "Adding the validation photos", LEAST_KEPT_SECOND, resume_state)

    def _fine_tune(
        self, order: np.ndarray, title: str, least_kept: float, resume_state: ResumeState | None
    ) -> list[Row]:
        """Fit the classifier, then train on the photos numbered in `order`."""
        model, data, recipe, seed = self.model, self.data, self.recipe, self.seed
        distributed.require_even_shares(recipe.batch)
        targets, sample = class_numbers(data.train, data.labels), fitting_sample(data)

        def fit_to_embeddings(augmented: Tensor | None = None) -> None:
            """`augmented` has the embeddings of samples of the last photos in `order`."""
            embeddings, numbers = embed(model, data, [data.train[number] for number in sample]), sample
            if augmented is not None:
                embeddings = torch.cat([embeddings, augmented])
                numbers = np.append(sample, order[-len(augmented) :])
            fit_classifier(model.classifier, embeddings, torch.from_numpy(targets[numbers]))

        fit_to_embeddings()
        if not len(order):
            return []
        objective = _Objective(model, targets, order).to(device_of(model))
        batches, strength = order.reshape(-1, recipe.batch), photometric_strength(model, data)
        if self.easy:
            data.inputs.haze_share = haze_share(model, data)

        def load(number: int, rng: np.random.Generator) -> np.ndarray:
            return data.inputs.augmented(data.train[number].path, rng, strength)

        def measure() -> Row:
            return {"val_top1": evaluate(model, data, data.val)[0].top1} if data.val else {}

        spec = TrainingSpec(title, lambda n: augmented_batch(load, batches[n], seed, n), measure, ROWS)
        optimiser = muon_with_adam(objective.parameters(), len(batches), recipe.matrix_step, recipe.adam_rate)
        pretrained = [parameter.detach().clone() for parameter in model.trained.parameters()]
        history = learn(objective, optimiser, spec, resume_state)
        if self.wise_ft:
            last = order[-INTERPOLATION_SAMPLES:]
            pixels = cache(lambda place: load(last[place], np.random.default_rng([seed, place])))
            # The classifier was trained for other features, so it is fitted again.
            if self.easy:
                _blend(model, pretrained)(KEPT_IF_EASY)
                # The photos alone would let it forget what augmentation taught about other light.
                fit_to_embeddings(embed_inputs(model, pixels, len(last)))
            else:
                _interpolate(model, pretrained, pixels, targets[last], least_kept)
                # But a fit would forget grey.
                if not data.inputs.grey_share:
                    fit_to_embeddings()
        return history


def is_easy(model: Tunable, data: ClassDataset) -> bool:
    """For the pretrained network. A fixed camera's tasks often are, and must hold on other days."""
    numbers = at_most(data.train, max(2, PROBED_PHOTOS // len(data.labels)), seed=0)
    photos = sorted((data.train[number] for number in numbers), key=lambda photo: (photo.target, photo.path))
    embeddings, targets = embed(model, data, photos), torch.from_numpy(class_numbers(photos, data.labels))
    probe = copy.deepcopy(model.classifier).cpu()
    fit_classifier(probe, embeddings[::2], targets[::2])
    return bool((probe(embeddings[1::2]).argmax(1) == targets[1::2]).float().mean() >= EASY_TOP1)


def _blend(model: Tunable, pretrained: list[Tensor]) -> Callable[[float], None]:
    """Gives a function that leaves `model` with a share of what fine-tuning has changed."""
    changes = [now.detach() - was for now, was in zip(model.trained.parameters(), pretrained)]

    @torch.no_grad()
    def keep(share: float) -> None:
        for parameter, was, change in zip(model.trained.parameters(), pretrained, changes):
            parameter.copy_(was + share * change)

    return keep


def _interpolate(
    model: Tunable, pretrained: list[Tensor], load: Loader, truth: np.ndarray, least_kept: float
) -> None:
    """WiSE-FT (Wortsman et al.), which keeps the features that detect out-of-distribution inputs."""
    keep = _blend(model, pretrained)

    def top1() -> float:
        return float((top_five(model, load, len(truth))[:, 0] == truth).mean())

    tuned = top1()
    for kept, allowed_fall in (each for each in INTERPOLATIONS if each[0] >= least_kept):
        keep(kept)
        if kept == 1 or top1() >= tuned - allowed_fall:
            return
