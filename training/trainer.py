"""Transfer learning: fit the classifier on cached features, then fine-tune the later stages."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from training.augment import vary
from training.data import Dataset, Example
from training.network import Network, normalise
from training.optimise import MuonWithAdam
from training.progress import progress


@dataclass(frozen=True)
class Recipe:
    """The schedule is set in steps, not seconds, so that a slow machine trains as well as a fast one."""

    epochs: int | None = None
    batch: int = 16
    first_trained_stage: int = 3
    matrix_step: float = 0.002
    adam_rate: float = 0.001
    label_smoothing: float = 0.1
    head_decay: float = 0.1

    def steps(self, photos: int) -> int:
        # By default a small set is seen 20 times and a very large one 3 times.
        views = max(min(20 * photos, 8_000), 3 * photos) if self.epochs is None else self.epochs * photos
        return math.ceil(views / self.batch)


def fit(network: Network, data: Dataset, recipe: Recipe, seed: int) -> None:
    """Train in place. Validation photos play no part, so their score is a fair one."""
    network.eval()  # A few hundred photos cannot improve on ImageNet's batch norm statistics.
    targets = torch.from_numpy(data.targets(data.train))
    _fit_classifier(network, embed(network, data.train).cpu(), targets, recipe)
    _fine_tune(network, data.train, targets, recipe, np.random.default_rng(seed))


def _to_input(pixels: Sequence[np.ndarray], network: Network) -> Tensor:
    return normalise(torch.from_numpy(np.stack(pixels)).to(network.classifier.weight.device))


@torch.no_grad()
def embed(network: Network, examples: Sequence[Example]) -> Tensor:
    pixels = [example.pixels for example in examples]
    starts = range(0, len(pixels), 16)
    return torch.cat([network.embed(_to_input(pixels[at : at + 16], network)) for at in starts])


def _fit_classifier(network: Network, embeddings: Tensor, targets: Tensor, recipe: Recipe) -> None:
    """Logistic regression, with every class weighing the same. It is small, so it runs on the CPU."""
    classifier = network.classifier
    mean = embeddings.mean(0)
    spread = (embeddings - mean).square().mean().sqrt().clamp(min=0.05)
    features = (embeddings - mean) / spread
    weight, bias = (torch.zeros(p.shape, requires_grad=True) for p in (classifier.weight, classifier.bias))
    class_weights = 1 / torch.bincount(targets)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=100, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        loss = F.cross_entropy(
            F.linear(features, weight, bias), targets, class_weights, label_smoothing=recipe.label_smoothing
        )
        loss = loss + recipe.head_decay * weight.square().sum()
        loss.backward()
        return loss

    optimiser.step(objective)
    with torch.no_grad():
        classifier.weight.copy_(weight / spread)
        classifier.bias.copy_(bias - weight @ mean / spread)


def _fine_tune(
    network: Network, examples: list[Example], targets: Tensor, recipe: Recipe, rng: np.random.Generator
) -> None:
    steps = recipe.steps(len(examples))
    network.stem.requires_grad_(False)
    network.stages[: recipe.first_trained_stage].requires_grad_(False)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = MuonWithAdam(trained, steps, recipe.matrix_step, recipe.adam_rate)
    order = _balanced_order(targets.numpy(), steps * recipe.batch, rng).reshape(steps, recipe.batch)
    size_px = len(examples[0].pixels)
    bar = progress(range(steps), "Fine-tuning", unit="step", disable=not steps)
    for step in bar:
        views = [vary(examples[index].picture, size_px, rng) for index in order[step]]
        logits = network(_to_input(views, network))
        loss = F.cross_entropy(
            logits, targets[order[step]].to(logits.device), label_smoothing=recipe.label_smoothing
        )
        optimiser.minimise(loss)
        bar.set_postfix(loss=f"{loss.item():.2f}", refresh=False)


def _balanced_order(targets: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices that take the classes in turn, and each class's photos in shuffled passes."""
    classes = np.unique(targets)
    each = math.ceil(count / len(classes))
    columns = []
    for label in classes:
        members = np.flatnonzero(targets == label)
        passes = np.tile(members, (math.ceil(each / len(members)), 1))
        columns.append(rng.permuted(passes, axis=1).ravel()[:each])
    return rng.permuted(np.stack(columns, axis=1), axis=1).ravel()[:count]
