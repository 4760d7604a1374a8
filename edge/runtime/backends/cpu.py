"""Opening a file that needs no building first."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from edge.core.errors import UserError
from edge.core.metadata import FACE, ModelMetadata
from edge.core.protocols import Backend
from edge.runtime.backends import EXPORT_CURE, RuntimeSettings
from edge.runtime.backends.hailo import HailoBackend
from edge.runtime.backends.litert import LiteRtBackend
from edge.runtime.backends.ncnn import NcnnBackend
from edge.runtime.backends.onnx_runtime import OnnxRuntimeBackend
from edge.runtime.face_finder import FINDER, FaceFinder
from edge.runtime.model import FailedSelfTest, Model
from edge.runtime.model_file import read_model
from edge.runtime.resizing import RESIZED

# Each takes the content, a thread count and, for another tool's model, its input spec.
CPU_BACKENDS: dict[str, Callable[..., Backend]] = {
    ".tflite": LiteRtBackend,
    ".onnx": OnnxRuntimeBackend,
    ".param": NcnnBackend,
    ".hef": HailoBackend,
}


def open_file(path: Path, settings: RuntimeSettings) -> Model:
    content, metadata = read_model(path, settings.model_options)
    return _open(
        path, content, metadata if settings.cascade else replace(metadata, cascade=None), settings.threads
    )


def with_reference_outputs(path: Path, content: bytes, metadata: ModelMetadata) -> ModelMetadata:
    """Another tool's model has none, so an engine or a board is compared with what it gives here."""
    with closing(_open(path, content, metadata, 1)) as model:
        return replace(metadata, check=model.reference_outputs())


def on_cpu(path: Path, content: bytes, metadata: ModelMetadata, threads: int) -> Model:
    """Not yet verified. `path` only tells the kind of file."""
    backend, small_backend = CPU_BACKENDS[path.suffix], None
    if small := metadata.small:
        small_backend = backend(RESIZED[path.suffix](content, small.input.side_px), threads, small.input)
    full = backend(content, threads, metadata.input)
    return Model(path, metadata, full, small_backend=small_backend, finder=finder_for(path, metadata))


def finder_for(path: Path, metadata: ModelMetadata) -> FaceFinder | None:
    suffix = ".onnx" if path.suffix == ".onnx" else ".tflite"
    return shipped_finder(suffix) if metadata.input.resize == FACE else None


@lru_cache(maxsize=None)
def shipped_finder(suffix: str) -> FaceFinder:
    """On one thread of the CPU, as it is small."""
    return FaceFinder(CPU_BACKENDS[suffix](FINDER.with_suffix(suffix).read_bytes(), 1))


def _open(path: Path, content: bytes, metadata: ModelMetadata, threads: int) -> Model:
    try:
        return on_cpu(path, content, metadata, threads).verified()
    except FailedSelfTest as error:
        raise UserError(f"{error} {EXPORT_CURE}") from error
