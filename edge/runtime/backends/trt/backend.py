"""Running a built engine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.core.errors import UserError
from edge.core.metadata import InputSpec
from edge.runtime.backends import from_channels_first
from edge.runtime.backends.inputs import InputWriter
from edge.runtime.backends.trt.cuda import Buffer
from edge.runtime.backends.trt.library import import_tensorrt, logger, open_cuda


class EngineRefused(UserError):
    """TensorRT would not build or load an engine. Its reason goes only to its logger."""


class TensorRtBackend:
    on_gpu = True

    def __init__(self, plan: bytes, cuda_binding: str, spec: InputSpec, outputs: Sequence[str]) -> None:
        """`outputs` are downloaded with every run. Others, such as a large map, only on request."""
        self._spec, self._every_run = spec, outputs
        trt = import_tensorrt()
        self.name = f"TensorRT {trt.__version__}"
        self._cuda = open_cuda(cuda_binding)
        self._buffers: dict[str, Buffer] = {}
        try:
            self._load(trt, plan)
        except BaseException:
            self.close()
            raise

    def _load(self, trt: Any, plan: bytes) -> None:
        self._runtime = trt.Runtime(logger(trt))
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        if self._engine is None:
            raise EngineRefused(f"{self.name} cannot load the engine.")
        self._context = self._engine.create_execution_context()
        if self._context is None:
            raise UserError(f"{self.name} has too little GPU memory. Close other programs.")
        # Not trt.nptype, which raises on 8.5 with NumPy 1.24.
        dtypes = {trt.uint8: np.uint8, trt.float16: np.float16, trt.float32: np.float32}
        for index in range(self._engine.num_io_tensors):
            name = self._engine.get_tensor_name(index)
            shape = tuple(self._engine.get_tensor_shape(name))
            buffer = self._cuda.allocate(shape, dtypes[self._engine.get_tensor_dtype(name)])
            if not self._context.set_tensor_address(name, buffer.address):
                raise EngineRefused(f"{self.name} refused the memory for `{name}`.")
            self._buffers[name] = buffer
        self._writer = InputWriter(self._spec, self._buffers[self._spec.name].host.dtype)
        # TensorRT finishes setting itself up in the first run, which therefore cannot be captured.
        self._enqueue()
        self._cuda.synchronise()
        self._graph = self._cuda.capture(self._enqueue)

    def run(self, pixels: np.ndarray, outputs: Sequence[str]) -> dict[str, np.ndarray]:
        self._writer.write(pixels, self._buffers[self._spec.name].host)
        (self._graph or self._enqueue)()
        self._cuda.synchronise()
        return {name: self._output(name) for name in outputs}

    def _enqueue(self) -> None:
        self._cuda.upload(self._buffers[self._spec.name])
        if not self._context.execute_async_v3(stream_handle=self._cuda.stream):
            raise UserError(
                f"{self.name} failed to run the engine; its own message is above. "
                "Free GPU memory and start again, or delete the .trt file to rebuild it."
            )
        for name in self._every_run:
            self._cuda.download(self._buffers[name])

    def _output(self, name: str) -> np.ndarray:
        if name not in self._every_run:
            self._cuda.download(self._buffers[name])
            self._cuda.synchronise()
        return from_channels_first(self._buffers[name].host)

    def close(self) -> None:
        self._buffers.clear()
        self._context = self._engine = self._runtime = None
        self._cuda.close()
