"""CUDA through pycuda, for those who ask for it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from edge.core.errors import UserError, require
from edge.runtime.backends.trt.cuda import GPU_CURE, Buffer


class PyCuda:
    """Its context is current only during a call, so that any thread can make the next."""

    def __init__(self) -> None:
        self._driver = require("pycuda.driver", "Run `pip install pycuda`, or leave out --cuda.")
        self._context: Any = None
        self._call(self._driver.init)
        device = self._call(self._driver.Device, 0)
        # The primary context is the one that TensorRT's own runtime calls use.
        self._context = self._call(device.retain_primary_context)
        major, minor = device.compute_capability()
        self.gpu = f"{device.name()} (compute {major}.{minor})"
        self.multiprocessors: int = device.get_attribute(self._driver.device_attribute.MULTIPROCESSOR_COUNT)
        self._stream = self._call(self._driver.Stream)
        self.stream: int = self._stream.handle
        self._allocations: dict[int, Any] = {}
        self._hosts: list[Any] = []

    def allocate(self, shape: tuple[int, ...], dtype: type) -> Buffer:
        host = self._call(self._driver.pagelocked_empty, shape, dtype)
        allocation = self._call(self._driver.mem_alloc, host.nbytes)
        self._allocations[int(allocation)] = allocation
        self._hosts.append(host)
        return Buffer(host, int(allocation))

    def upload(self, buffer: Buffer) -> None:
        self._call(
            self._driver.memcpy_htod_async, self._allocations[buffer.address], buffer.host, self._stream
        )

    def download(self, buffer: Buffer) -> None:
        self._call(
            self._driver.memcpy_dtoh_async, buffer.host, self._allocations[buffer.address], self._stream
        )

    def synchronise(self) -> None:
        self._call(self._stream.synchronize)

    def capture(self, enqueue: Callable[[], None]) -> None:
        """pycuda cannot capture a stream."""

    def _call(self, function: Any, *arguments: Any) -> Any:
        try:
            with ExitStack() as stack:
                if self._context:
                    self._context.push()
                    stack.callback(self._context.pop)
                return function(*arguments)
        except self._driver.Error as error:
            raise UserError(f"{error}. {GPU_CURE}") from error

    def close(self) -> None:
        def free() -> None:
            while self._allocations:
                self._allocations.popitem()[1].free()
            self._stream, self._hosts = None, []

        self._call(free)
