"""A checkpoint as a backend, so that it is scored by the same code as its converted files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from edge.runtime.backends import from_channels_first
from edge.runtime.model import Model
from training.engine.batches import plain_batches
from training.engine.checkpoint import Checkpoint
from training.models.network import Backbone, normalise


class TorchBackend:
    name = "PyTorch"

    def __init__(self, network: Backbone) -> None:
        self._network = network.eval()
        self._outputs: dict[str, torch.Tensor] = {}

    @torch.no_grad()
    def run(self, inputs: Mapping[str, np.ndarray]) -> None:
        (pixels,) = inputs.values()
        self._outputs = self._network.outputs(normalise(torch.tensor(pixels[None])))

    def output(self, name: str) -> np.ndarray:
        return from_channels_first(self._outputs[name].numpy())

    def close(self) -> None:
        self._outputs = {}


def as_model(path: Path, checkpoint: Checkpoint) -> Model:
    large, small = (TorchBackend(checkpoint.network) for _ in range(2))
    return Model(path, checkpoint.metadata, large, small_backend=small)


@torch.no_grad()
def batched_outputs(checkpoint: Checkpoint, inputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """As `stacked_outputs`. PyTorch takes several times as long over one picture at a time."""
    network, names = checkpoint.network.eval(), checkpoint.metadata.outputs
    batches = plain_batches(inputs.__getitem__, range(len(inputs)), torch.device("cpu"))
    parts = [[outputs[name] for name in names] for outputs in map(network.outputs, batches)]
    return {name: torch.cat(its).movedim(1, -1).numpy() for name, its in zip(names, zip(*parts))}


def stacked_outputs(model: Model, inputs: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """Each of the model's outputs, with a row for each input."""
    each = [model.outputs(pixels) for pixels in inputs]
    return {name: np.stack([outputs[name] for outputs in each]) for name in model.metadata.outputs}
