"""Running a classifier over many samples: their embeddings, best classes and scores."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from edge.data import Sample
from edge.tasks.classify.metrics import best_five
from training.data.dataset import Dataset
from training.engine.batches import Loader, outputs
from training.models.network import Network, device_of
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.tunable import Tunable


def top_five(network: nn.Module, load: Loader, count: int) -> np.ndarray:
    """The five best classes for each sample."""
    was_training, device = network.training, device_of(network.eval())
    ranked = outputs(lambda batch: best_five(network(batch).cpu().numpy()), load, count, device)
    network.train(was_training)
    return ranked


def is_correct(model: Tunable, data: Dataset, photos: Sequence[Sample]) -> np.ndarray:
    best = top_five(model, data.loader(photos), len(photos))[:, 0]
    return best == class_numbers(photos, data.labels)


def embed(model: Tunable, data: Dataset, photos: Sequence[Sample]) -> Tensor:
    return embed_inputs(model, data.loader(photos), len(photos))


def embed_inputs(model: Tunable | Network, load: Loader, count: int) -> Tensor:
    return torch.from_numpy(outputs(lambda x: model.embed(x).cpu().numpy(), load, count, device_of(model)))
