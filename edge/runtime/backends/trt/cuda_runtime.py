"""CUDA through the runtime library itself, as stock JetPack has no Python binding."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Callable
from ctypes import POINTER, byref, c_char, c_char_p, c_int, c_size_t, c_uint, c_ulonglong, c_void_p
from typing import Any

import numpy as np

from edge.core.errors import UserError
from edge.runtime.backends.trt.cuda import GPU_CURE, Buffer

LIBRARIES = (
    "libcudart.so",
    "libcudart.so.13",
    "libcudart.so.12",
    "libcudart.so.11.0",
    "/usr/local/cuda/lib64/libcudart.so",
)
# Without these, ctypes would cut addresses to 32 bits.
ARGUMENT_TYPES: dict[str, list[Any]] = {
    "cudaDeviceGetAttribute": [POINTER(c_int), c_int, c_int],
    "cudaGetDeviceProperties": [c_void_p, c_int],
    "cudaStreamCreate": [POINTER(c_void_p)],
    "cudaStreamSynchronize": [c_void_p],
    "cudaStreamDestroy": [c_void_p],
    "cudaMalloc": [POINTER(c_void_p), c_size_t],
    "cudaFree": [c_void_p],
    "cudaHostAlloc": [POINTER(c_void_p), c_size_t, c_uint],
    "cudaFreeHost": [c_void_p],
    "cudaMemcpyAsync": [c_void_p, c_void_p, c_size_t, c_int, c_void_p],
    "cudaStreamBeginCapture": [c_void_p, c_int],
    "cudaStreamEndCapture": [c_void_p, POINTER(c_void_p)],
    # Not cudaGraphInstantiate, whose arguments changed in CUDA 12.
    "cudaGraphInstantiateWithFlags": [POINTER(c_void_p), c_void_p, c_ulonglong],
    "cudaGraphLaunch": [c_void_p, c_void_p],
    "cudaGraphDestroy": [c_void_p],
    "cudaGraphExecDestroy": [c_void_p],
    "cudaGetLastError": [],
    "cudaGetErrorString": [c_int],
}
TO_DEVICE, TO_HOST = 1, 2
MULTIPROCESSORS, COMPUTE_MAJOR, COMPUTE_MINOR = 16, 75, 76
CAPTURE_THIS_THREAD = 1


def load_library() -> ctypes.CDLL:
    for name in LIBRARIES:
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(name)
            for function, types in ARGUMENT_TYPES.items():
                getattr(library, function).argtypes = types
            library.cudaGetErrorString.restype = c_char_p
            return library
    raise UserError(
        "Cannot load the CUDA runtime library, libcudart. On a Jetson, run "
        "`sudo apt install nvidia-jetpack`; elsewhere add its folder to LD_LIBRARY_PATH."
    )


class CudaRuntime:
    def __init__(self) -> None:
        self._library = load_library()
        self._owned: list[tuple[str, int]] = []
        # The structure differs between versions, but always starts with the name.
        properties = ctypes.create_string_buffer(8192)
        self._call("cudaGetDeviceProperties", properties, 0)
        major, minor = self._attribute(COMPUTE_MAJOR), self._attribute(COMPUTE_MINOR)
        self.gpu = f"{properties.value.decode()} (compute {major}.{minor})"
        self.multiprocessors = self._attribute(MULTIPROCESSORS)
        self.stream = self._create("cudaStreamCreate", "cudaStreamDestroy")

    def allocate(self, shape: tuple[int, ...], dtype: type) -> Buffer:
        size_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
        host = self._create("cudaHostAlloc", "cudaFreeHost", size_bytes, 0)
        array: np.ndarray = np.frombuffer(memoryview((c_char * size_bytes).from_address(host)), dtype)
        return Buffer(array.reshape(shape), self._create("cudaMalloc", "cudaFree", size_bytes))

    def upload(self, buffer: Buffer) -> None:
        self._copy(buffer.address, buffer.host.ctypes.data, buffer.host.nbytes, TO_DEVICE)

    def download(self, buffer: Buffer) -> None:
        self._copy(buffer.host.ctypes.data, buffer.address, buffer.host.nbytes, TO_HOST)

    def synchronise(self) -> None:
        self._call("cudaStreamSynchronize", self.stream)

    def capture(self, enqueue: Callable[[], None]) -> Callable[[], None] | None:
        graph = c_void_p()
        with contextlib.suppress(UserError):
            self._call("cudaStreamBeginCapture", self.stream, CAPTURE_THIS_THREAD)
            try:
                enqueue()
            finally:
                self._call("cudaStreamEndCapture", self.stream, byref(graph))
                self._owned.append(("cudaGraphDestroy", graph.value or 0))
            ready = self._create("cudaGraphInstantiateWithFlags", "cudaGraphExecDestroy", graph, 0)
            return lambda: self._call("cudaGraphLaunch", ready, self.stream)
        # Left standing, the refusal would be taken for a fault of the next plain run.
        self._library.cudaGetLastError()
        return None

    def close(self) -> None:
        while self._owned:
            release, handle = self._owned.pop()
            # Unchecked: after a GPU fault every call fails, and the first error is the one to show.
            getattr(self._library, release)(handle)

    def _attribute(self, which: int) -> int:
        value = c_int()
        self._call("cudaDeviceGetAttribute", byref(value), which, 0)
        return value.value

    def _copy(self, target: int, source: int, size_bytes: int, direction: int) -> None:
        self._call("cudaMemcpyAsync", target, source, size_bytes, direction, self.stream)

    def _create(self, function: str, release: str, *arguments: Any) -> int:
        handle = c_void_p()
        self._call(function, byref(handle), *arguments)
        self._owned.append((release, handle.value or 0))
        return handle.value or 0

    def _call(self, function: str, *arguments: Any) -> None:
        status = getattr(self._library, function)(*arguments)
        if status:
            reason = self._library.cudaGetErrorString(status).decode()
            raise UserError(f"{function} failed: {reason}. {GPU_CURE}")
