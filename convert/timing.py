"""Timing converted networks on this machine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from convert.graph import trace
from convert.tflite import write_float32
from edge.core.metadata import InputSpec, ModelMetadata
from edge.runtime.backends.cpu import CPU_BACKENDS
from edge.runtime.model import Model, time_in_turn
from training.models.network import Backbone


@dataclass(frozen=True)
class Speeds:
    runtime: str
    smobilenet_ms: float
    mobilenetv2_ms: float
    speed_up: float


def time_pair(pair: Sequence[Model], rounds: int) -> Speeds:
    """S-MobileNet comes first."""
    ours_ms, baseline_ms = time_in_turn(pair, rounds)
    return Speeds(pair[0].runtime, round(ours_ms, 3), round(baseline_ms, 3), round(baseline_ms / ours_ms, 2))


def for_timing(network: Backbone, spec: InputSpec) -> Model:
    """As a float32 .tflite file, on one thread."""
    metadata = ModelMetadata([], spec, network.arch, "", "", False, "float32")
    return Model(Path(), metadata, CPU_BACKENDS[".tflite"](write_float32(trace(network.cpu(), spec)), 1))
