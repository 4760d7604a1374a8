"""Where training runs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from edge.core.errors import UserError, say
from edge.system.board import detect_board
from edge.system.nvidia_card import find_card, unused_card_note
from edge.util.memory import keep_freed_memory
from training.engine import distributed
from training.engine.optimise import muon_with_adam
from training.models.network import Network, normalise

# A batch is too small to share among more, and they wait for each other as soon as one core is busy.
MOST_THREADS = 8


@contextmanager
def training_process(alone: str = "") -> Iterator[None]:
    """Every command trains within this. One that torchrun cannot share out gives its name as `alone`."""
    if alone and distributed.under_torchrun():
        raise UserError(f"`{alone}` runs as one process. Start it without torchrun.")
    torch.set_num_threads(min(torch.get_num_threads(), MOST_THREADS))
    with distributed.joined():
        yield


def choose_device() -> torch.device:
    """CUDA or MPS where a real training step works on it, else the CPU."""
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available() and distributed.size() == 1,
    }
    for name in filter(available.get, available):
        try:
            _try_step(torch.device(name))
        except (RuntimeError, AssertionError, TypeError) as error:
            say(f"{name} is present but failed a training step, so it is not used: {error}")
        else:
            return torch.device(name)
    hidden = "CUDA_VISIBLE_DEVICES" in os.environ or detect_board().kind != "other"
    if not available["cuda"] and not hidden and (card := find_card()):
        say(unused_card_note(card))
    keep_freed_memory()
    return torch.device("cpu")


def describe(device: torch.device) -> str:
    processes = f"{distributed.size()} x " * (distributed.size() > 1)
    if device.type == "cpu":
        threads = torch.get_num_threads()
        return f"{processes}{threads} thread{'s' * (threads > 1)} of {detect_board().name}"
    return processes + (torch.cuda.get_device_name(device) if device.type == "cuda" else device.type)


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """bfloat16 where the processor has it. It has float32's range, so the loss needs no scaling."""
    wide = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    if wide and torch.cpu._is_avx512_bf16_supported():
        return torch.autocast("cpu", torch.bfloat16)
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16)
    return nullcontext()


def _try_step(device: torch.device) -> None:
    network = Network().to(device).eval()
    with mixed_precision(device):
        pixels = torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8)
        loss = network(normalise(pixels.to(device))).float().logsumexp(1).mean()
    loss.backward()
    muon_with_adam(network.parameters(), steps=1, matrix_step=0.001, adam_rate=0.001).step()
    if not network.stem.conv.weight.isfinite().all():
        raise RuntimeError("the weights became NaN")
