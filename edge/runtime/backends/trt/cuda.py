"""What an engine needs of CUDA, whichever binding provides it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

GPU_CURE = "Check that the GPU's driver is installed, that memory is free, and that you are in group `video`."


class Buffer(NamedTuple):
    """Page-locked host memory, and the address of as much on the device."""

    host: np.ndarray
    address: int


class Cuda(Protocol):
    gpu: str
    # Every Orin has the same name and compute capability, with 4, 8 or 16 of these.
    multiprocessors: int
    stream: int

    def allocate(self, shape: tuple[int, ...], dtype: type) -> Buffer: ...

    def upload(self, buffer: Buffer) -> None: ...

    def download(self, buffer: Buffer) -> None: ...

    def synchronise(self) -> None: ...

    def capture(self, enqueue: Callable[[], None]) -> Callable[[], None] | None:
        """A way to queue all of `enqueue`'s work in one call, as a CUDA graph. None if that is refused."""

    def close(self) -> None:
        """Free every buffer, the graph and the stream."""
