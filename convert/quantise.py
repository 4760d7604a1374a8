"""Full int8: a scale for every tensor, and weights rounded by output channel."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from convert.calibrate import Statistics, calibrate, calibration_samples
from convert.graph import INPUT, Graph, Node

# A last layer's range reaches beyond the calibration photos', so that higher values are not clipped.
OUTPUT_HEADROOM = 1.3


class Grid(NamedTuple):
    """real = scale * (integer - zero_point)"""

    scale: float
    zero_point: int

    @classmethod
    def covering(cls, low: float, high: float) -> Grid:
        low, high = min(low, 0.0), max(high, 0.0)
        scale = float(np.float32(max(high - low, 1e-3) / 255))
        return cls(scale, round(-128 - low / scale))


class Weights(NamedTuple):
    values: np.ndarray
    scales: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True)
class Quantised:
    graph: Graph
    grids: dict[str, Grid]
    weights: dict[str, Weights]


def quantise(graph: Graph, pictures: Sequence[np.ndarray]) -> Quantised:
    graph = copy.deepcopy(graph)
    measured = calibrate(graph, calibration_samples(pictures))
    if any(node.relu6 for node in graph.nodes.values()):  # Only our networks have linear bottlenecks.
        _equalise(graph, measured)
    grids = _choose_grids(graph, measured)
    weights = {
        node.name: _round_weights(node, grids[node.inputs[0]], measured[node.inputs[0]].mean)
        for node in graph.nodes.values()
        if node.weight.size
    }
    return Quantised(graph, grids, weights)


def _equalise(graph: Graph, measured: dict[str, Statistics]) -> None:
    """Centre and stretch the channels between blocks, so that each makes use of the shared 256 levels.

    No activation follows a projection, so what it does to a channel the next 1x1 convolution can undo.
    """
    # Each such tensor now holds gain * x + shift.
    moved: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    # What is added together must be stretched alike.
    addends = {node.inputs[1]: node.inputs[0] for node in graph.nodes.values() if node.kind == "add"}
    for node in graph.nodes.values():
        sources = [moved[name] for name in node.inputs if name in moved]
        if sources and node.kind == "conv":
            gain, shift = sources[0]
            node.weight = node.weight / gain[:, None, None]
            node.bias = node.bias - node.weight[:, :, 0, 0] @ shift
        seen, addend = measured[node.name], addends.get(node.name)
        if addend and addend not in moved:
            continue
        if node.kind == "conv" and not node.relu6 and node.name not in graph.outputs:
            span = seen.high - seen.low
            gain = moved[addend][0] if addend else 16 / np.maximum(span, max(span.max() / 8, 1e-3))
            shift = -(seen.low + seen.high) / 2 * gain
            node.weight, node.bias = (node.weight * gain[:, None, None, None], node.bias * gain + shift)
        elif node.kind == "slice":
            gain, shift = (values[node.start : node.start + node.shape[-1]] for values in sources[0])
        elif node.kind == "concat":
            gain, shift = (np.concatenate(values) for values in zip(*sources))
        elif node.kind == "add" and sources:
            gain, shift = sources[0][0], sources[0][1] + sources[1][1]
        else:
            continue
        moved[node.name] = gain, shift
        measured[node.name] = Statistics(*(v * gain + shift for v in (seen.low, seen.high, seen.mean)))


def _choose_grids(graph: Graph, measured: dict[str, Statistics]) -> dict[str, Grid]:
    # These only copy bytes, or blend them. All that they connect shares a grid.
    families = {name: {name} for name in graph.nodes}
    for node in graph.nodes.values():
        if node.kind in ("slice", "concat", "upsample", "repeat", "maxpool", "avgpool", "pad"):
            family = set.union(*(families[name] for name in (node.name, *node.inputs)))
            families.update(dict.fromkeys(family, family))
    grids = {INPUT: Grid(1.0, -128)}
    read = {name for node in graph.nodes.values() for name in node.inputs}
    for name, family in families.items():
        headroom = 1.0 if name in read else OUTPUT_HEADROOM
        low = min(float(measured[member].low.min()) for member in family)
        high = max(float(measured[member].high.max()) for member in family)
        grids[name] = Grid.covering(low * headroom, high * headroom)
    # Any byte may arrive, whatever the calibration photos held.
    offset = graph.nodes["centred"].bias
    grids["centred"] = Grid.covering(float(offset.min()), 255 + float(offset.max()))
    return grids


def _round_weights(node: Node, input_grid: Grid, input_mean: np.ndarray) -> Weights:
    rows = node.weight.reshape(len(node.weight), -1).astype(np.float64)
    # The floor keeps a dead channel's bias within int32.
    floor = np.maximum(np.abs(node.bias) / (input_grid.scale * 2**24), 1e-7)
    scales = np.maximum(np.abs(rows).max(axis=1) / 127, floor).astype(np.float32)
    values = np.round(rows / scales[:, None]).clip(-127, 127)
    # Rounding shifts each output's mean, and the bias can correct that.
    error = (values * scales[:, None] - rows).reshape(*node.weight.shape[:2], -1).sum(axis=2)
    drift = error[:, 0] * input_mean if node.kind == "depthwise" else error @ input_mean
    bias = np.round((node.bias - drift) / (scales * input_grid.scale))
    return Weights(values.reshape(node.weight.shape).astype(np.int8), scales, bias.astype(np.int32))
