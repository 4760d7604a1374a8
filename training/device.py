"""Where training runs."""

from __future__ import annotations

import torch
from torch.nn import functional as F

from edge.errors import say
from edge.memory import keep_freed_memory
from training.network import Network, normalise
from training.optimise import MuonWithAdam


def choose_device() -> torch.device:
    """CUDA or MPS where a real training step works on it, else the CPU."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    for name in filter(available.get, available):
        try:
            _try_step(torch.device(name))
        except (RuntimeError, AssertionError, TypeError) as error:
            say(f"{name} is present but failed a training step, so it is not used: {error}")
        else:
            return torch.device(name)
    keep_freed_memory()
    return torch.device("cpu")


def _try_step(device: torch.device) -> None:
    network = Network(classes=2).to(device).eval()
    logits = network(normalise(torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8).to(device)))
    loss = F.cross_entropy(logits, torch.arange(2, device=device), label_smoothing=0.1)
    MuonWithAdam(network.parameters(), steps=1, matrix_step=0.001, adam_rate=0.001).minimise(loss)
    if not network.stem.conv.weight.isfinite().all():
        raise RuntimeError("the weights became NaN")
