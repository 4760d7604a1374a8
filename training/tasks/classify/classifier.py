"""Fitting a linear classifier to embeddings."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge.tasks.classify.postprocess import Head
from training.models.network import Network
from training.tasks.classify.tunable import Tunable

LABEL_SMOOTHING = 0.1
DECAY = 0.1


def head_of(network: Network | Tunable) -> Head:
    weight, bias = (parameter.detach().cpu().numpy() for parameter in network.classifier.parameters())
    return Head(weight, bias, taught=[])


def class_weights(targets: np.ndarray) -> np.ndarray:
    """By class, the weight of a sample's loss with which all classes count the same. The mean is 1."""
    counts = np.bincount(targets)
    return (len(targets) / np.count_nonzero(counts) / counts.clip(1)).astype(np.float32)


def weighted_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """`weights` are by sample. Torch's class weights would also tilt the smoothed share to rare classes."""
    losses = F.cross_entropy(logits, targets, reduction="none", label_smoothing=LABEL_SMOOTHING)
    return (weights * losses).mean()


def fit_classifier(classifier: nn.Linear, embeddings: Tensor, targets: Tensor) -> None:
    """Logistic regression, with every class weighing the same. It is small, so it runs on the CPU."""
    mean = embeddings.mean(0)
    spread = (embeddings - mean).square().mean().sqrt().clamp(min=0.05)
    features = (embeddings - mean) / spread
    weight, bias = (torch.zeros(p.shape, requires_grad=True) for p in (classifier.weight, classifier.bias))
    weights = torch.from_numpy(class_weights(targets.numpy()))[targets]
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=100, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        loss = weighted_loss(F.linear(features, weight, bias), targets, weights)
        loss = loss + DECAY * weight.square().sum()
        loss.backward()
        return loss

    optimiser.step(objective)
    with torch.no_grad():
        classifier.weight.copy_(weight / spread)
        classifier.bias.copy_(bias - weight @ mean / spread)
