"""CUDA graphs. A step is thousands of tiny kernels, which a GPU runs quicker than Python can launch them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

STREAMS = 8


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: Sequence[Tensor]


class Replayed:
    """A function of tensors, which CUDA records once for each set of shapes. Any other device just calls it.

    It must not wait for the GPU, or read a Python value that changes. A call overwrites the last results.
    """

    def __init__(self, function: Callable[..., Sequence[Tensor]], device: torch.device) -> None:
        self._function, self._device = function, device
        self._recordings: dict[tuple[torch.Size, ...], _Recording | None] = {}

    def __call__(self, *tensors: Tensor) -> Sequence[Tensor]:
        if self._device.type != "cuda":
            return self._function(*(tensor.to(self._device) for tensor in tensors))
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes not in self._recordings:
            # Libraries set themselves up in the first call, which cannot be recorded.
            self._recordings[shapes] = None
            return self._function(*(tensor.to(self._device) for tensor in tensors))
        recording = self._recordings[shapes] = self._recordings[shapes] or self._record(tensors)
        for kept, tensor in zip(recording.inputs, tensors):
            kept.copy_(tensor, non_blocking=True)
        recording.graph.replay()
        return recording.outputs

    def _record(self, tensors: Sequence[Tensor]) -> _Recording:
        graph, inputs = torch.cuda.CUDAGraph(), [torch.empty_like(x, device=self._device) for x in tensors]
        # They run in turn, so they can share their memory.
        pool = next((earlier.graph.pool() for earlier in self._recordings.values() if earlier), None)
        with torch.cuda.graph(graph, pool, capture_error_mode="thread_local"):
            return _Recording(graph, inputs, self._function(*inputs))


def side_by_side(function: Callable[[Tensor], Tensor], *tensors: Tensor) -> list[Tensor]:
    """`function` of each. On CUDA several run at once, as one small matrix leaves most of a GPU idle."""
    if not tensors[0].is_cuda:
        return [function(tensor) for tensor in tensors]
    main, streams, results = torch.cuda.current_stream(), _streams(tensors[0].device), []
    for stream in streams:
        stream.wait_stream(main)
    for number, tensor in enumerate(tensors):
        with torch.cuda.stream(streams[number % STREAMS]):
            results.append(function(tensor))
    for stream in streams:
        main.wait_stream(stream)
    return results


@cache
def _streams(device: torch.device) -> list[torch.cuda.Stream]:
    return [torch.cuda.Stream(device) for _ in range(STREAMS)]
