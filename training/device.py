"""Where training runs."""

from __future__ import annotations

import ctypes
import platform

import torch

from edge.errors import say
from training.network import Network

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def choose_device() -> torch.device:
    """CUDA or MPS where a real training step works on it, else the CPU."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    for name in filter(available.get, available):
        try:
            _try_step(torch.device(name))
        except RuntimeError as error:
            say(f"{name} is present but failed a training step, so it is not used: {error}")
        else:
            return torch.device(name)
    _keep_freed_memory()
    return torch.device("cpu")


def _try_step(device: torch.device) -> None:
    network = Network(classes=2).to(device).eval()
    pictures = torch.rand(2, 32, 32, 3, device=device).permute(0, 3, 1, 2)
    network(pictures).square().mean().backward()
    torch.optim.AdamW(network.parameters()).step()
    if not network.stem.conv.weight.isfinite().all():
        raise RuntimeError("the weights became NaN")


def _keep_freed_memory() -> None:
    """Stop glibc from returning every feature map to the kernel and faulting it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(M_MMAP_THRESHOLD, 1 << 30)
        libc.mallopt(M_TRIM_THRESHOLD, (1 << 31) - 1)
