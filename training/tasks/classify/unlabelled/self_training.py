"""Labelling embeddings from a few labels, by self-training a linear classifier on the unlabelled ones."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch

from edge.tasks.classify.ood import directions, folds_of
from edge.tasks.classify.postprocess import softmax

POOLED_WEIGHT = 0.7
# The first guess uses this many principal components. Self-training uses fewer, half whitened, unless there
# are many classes or labels.
FIRST_COMPONENTS, COMPONENTS, MOST_COMPONENTS = 200, 64, 400
ROUNDS, SHARPNESS = 30, 1.7
# The labelled photos weigh at least this share of all, so that the classes cannot drift away from them.
LABELLED_SHARE = 0.2
# As shares of the features' whole variance.
FIRST_RIDGE, RIDGE = 1.0, 0.003


class SelfTraining:
    """Only the photos numbered in `fitted` shape the features, and only they are learned from."""

    def __init__(self, embeddings: np.ndarray, fitted: np.ndarray, labelled: int, classes: int) -> None:
        self._fitted, self._classes = fitted, classes
        pooled, details = (_standardised(embeddings[name], fitted) for name in ("pooled", "details"))
        features = torch.from_numpy(np.hstack([POOLED_WEIGHT * pooled, details]))
        wanted = min(max(COMPONENTS, 4 * classes, labelled // 2), MOST_COMPONENTS)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            most = min(max(FIRST_COMPONENTS, wanted), len(fitted), features.shape[1])
            _, spreads, axes = torch.pca_lowrank(features[fitted], most, niter=4)
        components = (features @ axes).numpy()
        self.plain = directions(components)
        self._whitened = directions((components / np.sqrt(spreads.numpy() + 1e-3))[:, :wanted])

    def scores(self, known: np.ndarray, targets: np.ndarray, rounds: int = ROUNDS) -> np.ndarray:
        """Every photo's probability of each class, from the `targets` of the photos numbered in `known`."""
        truth = np.eye(self._classes, dtype=np.float32)[targets]
        logits = _ridge(self.plain, known, truth, np.ones(len(known)), FIRST_RIDGE / len(known))
        weights = np.ones(len(logits), np.float32)
        weights[known] = max(1, LABELLED_SHARE * len(self._fitted) / len(known))
        for _ in range(rounds):
            guesses = self._probabilities(logits)
            guesses[known] = truth
            logits = _ridge(self._whitened, self._fitted, guesses[self._fitted], weights[self._fitted], RIDGE)
        return self._probabilities(logits)

    def _probabilities(self, logits: np.ndarray) -> np.ndarray:
        logits = logits - logits.mean(1, keepdims=True)
        return softmax(SHARPNESS * logits / max(logits[self._fitted].std(), 1e-9))


def out_of_fold(targets: np.ndarray, scores: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """The labelled photos' scores, each without its own label. They come first, and in their groups."""
    folds = folds_of(targets)
    result = np.eye(targets.max() + 1)[targets]
    for fold in set(folds) - {-1}:
        known, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        result[held] = scores(known, targets[known])[held]
    return result


def _standardised(values: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    values = values.astype(np.float32)
    spread = values[fitted].std(0)
    return directions((values - values[fitted].mean(0)) / (spread + 0.05 * spread.mean() + 1e-9))


def _ridge(x: np.ndarray, rows: np.ndarray, y: np.ndarray, weights: np.ndarray, ridge: float) -> np.ndarray:
    """Fits `y` to those `rows`, and predicts all. Every class weighs the same, or a common one takes over."""
    weights = weights * (y / y.mean(0).clip(min=1e-6)).sum(1)
    weights = (weights / weights.sum()).astype(np.float32)
    centred = x - weights @ x[rows]
    weighted = centred[rows].T * weights
    gram = weighted @ centred[rows]
    gram += (ridge * np.trace(gram) + 1e-9) * np.eye(len(gram), dtype=np.float32)
    return centred @ np.linalg.solve(gram, weighted @ y) + weights @ y
