"""A checkpoint as a backend, so that it is scored by the same code as its converted files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from edge.runtime.backends import from_channels_first
from edge.runtime.model import Model
from training.engine.batches import Loader, plain_batches
from training.engine.checkpoint import Checkpoint
from training.models.network import Backbone, device_of, normalise


class TorchBackend:
    name, on_gpu = "PyTorch", False

    def __init__(self, network: Backbone) -> None:
        self._network = network.eval()

    @torch.no_grad()
    def run(self, pixels: np.ndarray, outputs: Sequence[str]) -> dict[str, np.ndarray]:
        batches = self._network.outputs(normalise(torch.tensor(pixels[None])))
        return {name: from_channels_first(batches[name].numpy()) for name in outputs}

    def close(self) -> None:
        pass


def as_model(path: Path, checkpoint: Checkpoint) -> Model:
    backend = TorchBackend(checkpoint.network)
    return Model(path, checkpoint.metadata, backend, small_backend=backend)


@torch.no_grad()
def each_outputs(network: Backbone, load: Loader, numbers: range) -> Iterator[dict[str, np.ndarray]]:
    """The outputs for each sample in turn, channels last."""
    for batch in plain_batches(load, numbers, device_of(network.eval())):
        maps = {name: x.movedim(1, -1).cpu().numpy() for name, x in network.outputs(batch).items()}
        yield from (dict(zip(maps, one)) for one in zip(*maps.values()))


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
