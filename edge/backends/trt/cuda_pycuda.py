"""CUDA through pycuda, for those who ask for it."""

from __future__ import annotations

from typing import Any

from edge.backends.trt.cuda import Buffer
from edge.errors import UserError, require


class PyCuda:
    """Must be used on the thread that made it, where its context is current."""

    def __init__(self) -> None:
        self._driver = require("pycuda.driver", "Run `pip install pycuda`, or leave out --cuda.")
        try:
            self._driver.init()
            device = self._driver.Device(0)
            # The primary context is the one that TensorRT's own runtime calls use.
            self._context = device.retain_primary_context()
        except self._driver.Error as error:
            raise UserError(
                f"pycuda finds no usable GPU ({error}). Check that the GPU's driver is installed "
                "and that you are in group `video`."
            ) from error
        self._context.push()
        major, minor = device.compute_capability()
        self.gpu = f"{device.name()} (compute {major}.{minor})"
        self._stream = self._driver.Stream()
        self.stream: int = self._stream.handle
        self._allocations: dict[int, Any] = {}

    def allocate(self, shape: tuple[int, ...], dtype: type) -> Buffer:
        host = self._driver.pagelocked_empty(shape, dtype)
        allocation = self._driver.mem_alloc(host.nbytes)
        self._allocations[int(allocation)] = allocation
        return Buffer(host, int(allocation))

    def upload(self, buffer: Buffer) -> None:
        self._driver.memcpy_htod_async(self._allocations[buffer.address], buffer.host, self._stream)

    def download(self, buffer: Buffer) -> None:
        self._driver.memcpy_dtoh_async(buffer.host, self._allocations[buffer.address], self._stream)

    def synchronise(self) -> None:
        self._stream.synchronize()

    def close(self) -> None:
        while self._allocations:
            self._allocations.popitem()[1].free()
        self._stream = None
        self._context.pop()
