"""Building an engine from ONNX."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from edge.backends.trt.backend import EngineRefused
from edge.backends.trt.library import logger
from edge.files import write_whole

# The default is all of the GPU's memory, which a Jetson shares with the CPU.
WORKSPACE_BYTES = 256 << 20


def precision_comes_from_graph(trt: Any) -> bool:
    """True from TensorRT 11, where a float32 file always gives an FP32 engine."""
    return not hasattr(trt.BuilderFlag, "FP16")


def build_plan(trt: Any, onnx: bytes, precision: str, timings_file: Path) -> bytes:
    """The serialised engine. Kernel timings are kept, which shortens the build after retraining."""
    builder = trt.Builder(logger(trt))
    explicit_batch = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(onnx):
        errors = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise EngineRefused(f"TensorRT {trt.__version__} cannot parse the ONNX file: {errors}.")

    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    if precision == "float16" and not precision_comes_from_graph(trt):
        config.set_flag(trt.BuilderFlag.FP16)
    timings = config.create_timing_cache(timings_file.read_bytes() if timings_file.exists() else b"")
    if timings is None or not config.set_timing_cache(timings, ignore_mismatch=False):
        timings = config.create_timing_cache(b"")
        config.set_timing_cache(timings, ignore_mismatch=False)

    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise EngineRefused(f"TensorRT {trt.__version__} failed to build it; its message is above.")
    write_whole(timings_file, bytes(config.get_timing_cache().serialize()))
    return bytes(plan)
