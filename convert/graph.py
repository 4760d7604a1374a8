"""The small graph that both writers read, with batch norm and the channel shuffle folded away."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from edge.core.metadata import InputSpec
from training.models.detector import Merge, Sum
from training.models.network import (
    PIXEL_MEAN,
    PIXEL_STD,
    Backbone,
    Bottleneck,
    ConvUnit,
    GlobalMean,
    ResidualBlock,
    SplitBlock,
)

INPUT = "picture"


@dataclass
class Node:
    """One operator, named as the tensor that it makes. Shapes are (H, W, C) or (C,), without the batch.

    offset: input + bias          conv, depthwise: padded by kernel // 2; weight is (out, in, k, k)
    slice: channels from `start`  concat: along channels       add: two tensors
    mean: over the picture        dense: weight is (out, in)
    upsample, repeat: to twice the size, bilinearly or by repeating
    maxpool, avgpool: over `window`, unpadded      pad: with zeros after the last row, column and channel
    """

    kind: str
    name: str
    inputs: list[str]
    shape: tuple[int, ...]
    weight: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    bias: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    stride: int = 1
    relu6: bool = False
    start: int = 0
    # These are for other people's networks. An add may have a ReLU too.
    relu: bool = False
    padded: bool = True
    window: int = 0


@dataclass
class Graph:
    input: InputSpec
    outputs: list[str] = field(default_factory=list)
    nodes: dict[str, Node] = field(default_factory=dict)

    def shape(self, name: str) -> tuple[int, ...]:
        return (self.input.height, self.input.width, 3) if name == INPUT else self.nodes[name].shape

    def add(self, kind: str, name: str, inputs: list[str], **fields: Any) -> Node:
        """With the shape that follows from its first input, unless `fields` give one."""
        *plane, depth = self.shape(inputs[0])
        node = self.nodes[name] = Node(kind, name, inputs, fields.pop("shape", ()), **fields)
        reach = node.window or (1 if node.padded else node.weight.shape[-1])
        sides = ((side - reach) // node.stride + 1 for side in plane)
        node.shape = node.shape or (*sides, len(node.bias) or depth)
        return node


class Channel(NamedTuple):
    """Where one of the network's channels lives in the graph."""

    tensor: str
    position: int


def trace(network: Backbone, spec: InputSpec) -> Graph:
    return _Tracer(Graph(spec)).trace(network)


class _Tracer:
    """Follows each channel through the splits and shuffles, so that none has to be moved.

    A convolution takes its inputs in the order in which they happen to lie, with its weights
    reordered to match. That is exact, and leaves only slices and concatenations.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._gathered: dict[tuple[Channel, ...], str] = {}

    def trace(self, network: Backbone) -> Graph:
        # An operator of its own: inside the zero-padded stem, the mean would be wrong at the border.
        mean = np.array(PIXEL_MEAN, np.float32)
        x = self._add("offset", "centred", [INPUT], bias=-mean)
        x = self._conv(network.stem, x, "stem")
        self.graph.nodes["stem"].weight /= np.array(PIXEL_STD, np.float32)[:, None, None]
        stages = []
        for stage in range(len(network.stages)):
            for number, block in enumerate(network.blocks(stage)):
                x = self._block(f"stage{stage}.{number}", block, x)
            stages.append(x)
        self.graph.outputs = list(network.top(stages, self._block))
        return self.graph

    def _add(self, kind: str, name: str, inputs: list[str], **fields: Any) -> list[Channel]:
        node = self.graph.add(kind, name, inputs, **fields)
        return [Channel(name, position) for position in range(node.shape[-1])]

    def _sum(self, name: str, *addends: list[Channel]) -> list[Channel]:
        return self._add("add", name, [channels[0].tensor for channels in addends])

    def _block(self, name: str, block: nn.Module, x: list[Channel], *more: list[Channel]) -> list[Channel]:
        if isinstance(block, ConvUnit):
            return self._conv(block, x, name)
        if isinstance(block, GlobalMean):
            return self._add("mean", name, [x[0].tensor], shape=(len(x),))
        if isinstance(block, nn.Linear):
            weight, bias = (p.detach().numpy().copy() for p in block.parameters())
            return self._add("dense", name, [x[0].tensor], weight=weight, bias=bias)
        if isinstance(block, SplitBlock):
            half = len(x) // 2
            worked = self._block(name, block.branch, x[half:])
            return [channel for pair in zip(x[:half], worked) for channel in pair]
        if isinstance(block, ResidualBlock):
            return self._sum(f"{name}.sum", x, self._block(name, block.branch, x))
        if isinstance(block, Sum):
            return self._sum(name, x, *more)
        if isinstance(block, Merge):
            shape = self.graph.shape(x[0].tensor)
            doubled = self._add("upsample", f"{name}.doubled", [more[0][0].tensor], shape=shape)
            return self._sum(name, x, doubled)
        assert isinstance(block, (Bottleneck, nn.Sequential))
        for role, unit in block.named_children():
            x = self._block(f"{name}.{role}", unit, x)
        return x

    def _conv(self, unit: ConvUnit, x: list[Channel], name: str) -> list[Channel]:
        weight, bias = (tensor.detach().numpy().copy() for tensor in unit.folded())
        order = sorted(range(len(x)), key=x.__getitem__)
        channels = tuple(x[index] for index in order)
        source = self._gathered[channels] = self._gathered.get(channels) or self._gather(channels, name)
        kind, stride = "depthwise" if unit.conv.groups > 1 else "conv", unit.conv.stride[0]
        if kind == "conv":
            weight = weight[:, order]
        return self._add(kind, name, [source], weight=weight, bias=bias, stride=stride, relu6=not unit.linear)

    def _gather(self, channels: tuple[Channel, ...], name: str) -> str:
        """One tensor of these sorted channels. A shuffle keeps order, so each tensor gives one run."""
        parts = []
        for tensor, group in itertools.groupby(channels, key=lambda channel: channel.tensor):
            positions = [channel.position for channel in group]
            *plane, depth = self.graph.shape(tensor)
            parts.append(tensor)
            if len(positions) < depth:
                parts[-1] = f"{name}.part{len(parts)}"
                self._add("slice", parts[-1], [tensor], shape=(*plane, len(positions)), start=positions[0])
        if len(parts) == 1:
            return parts[0]
        return self._add("concat", f"{name}.input", parts, shape=(*plane, len(channels)))[0].tensor
