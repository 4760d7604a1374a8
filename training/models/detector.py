"""The detector: a backbone, a top-down and a bottom-up path, and anchor-free predictors at three strides."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge.tasks.detect.decode import STRIDES
from training.models.backbone import TAPPED_STAGES
from training.models.network import STAGES, Apply, Backbone, ConvUnit, Layout, ResidualBlock, T

# By stride. A coarse map has few cells, so its channels cost little.
NECK_CHANNELS = (64, 96, 160)
# The bottom-up path's residual blocks at strides 16 and 32, and their expansion and kernel.
BOTTOM_UP_BLOCKS, BOTTOM_UP_EXPANSION, BOTTOM_UP_KERNEL = (1, 2), 2, 5
# What an untrained detector gives: each class's score, and the distance to each side, in cells.
PRIOR_SCORE, PRIOR_REACH = 0.002, 2.5


class Merge(nn.Module):
    """Adds a coarser map to one of twice its size. Bilinear, as XNNPACK has no nearest-neighbour resizing."""

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return fine + F.interpolate(coarse, scale_factor=2.0, mode="bilinear")


class Sum(nn.Module):
    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return first + second


def separable(channels: int) -> list[ConvUnit]:
    return [ConvUnit(channels, channels, 3, groups=channels, linear=True), ConvUnit(channels, channels)]


class Neck(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        given = [STAGES[stage].channels for stage in TAPPED_STAGES[-len(STRIDES) :]]
        self.lateral = nn.ModuleList(ConvUnit(*pair) for pair in zip(given, NECK_CHANNELS))
        self.narrow = nn.ModuleList(ConvUnit(*pair) for pair in zip(NECK_CHANNELS[1:], NECK_CHANNELS))
        self.tower = nn.ModuleList(nn.Sequential(*separable(n), *separable(n)) for n in NECK_CHANNELS)

    def levels(self, stages: Sequence[T], apply: Apply[T]) -> list[T]:
        """A map for each stride, the finest first."""
        levels: list[T] = []
        for level in reversed(range(len(STRIDES))):
            name, stage = f"neck{STRIDES[level]}", TAPPED_STAGES[level - len(STRIDES)]
            x = apply(f"{name}.lateral", self.lateral[level], stages[stage])
            if levels:
                x = apply(f"{name}.merge", Merge(), x, apply(f"{name}.narrow", self.narrow[level], levels[0]))
            levels.insert(0, apply(f"{name}.tower", self.tower[level], x))
        return levels


class BottomUp(nn.Module):
    """PANet's second path, with wide kernels: a cell must see all of a large object to place its sides.

    Untrained, it changes nothing.
    """

    def __init__(self) -> None:
        super().__init__()
        self.down, self.blocks = nn.ModuleList(), nn.ModuleList()
        for finer, n, count in zip(NECK_CHANNELS, NECK_CHANNELS[1:], BOTTOM_UP_BLOCKS):
            down = ConvUnit(finer, finer, 3, 2, finer, linear=True), ConvUnit(finer, n, linear=True)
            blocks = [ResidualBlock(n, BOTTOM_UP_EXPANSION * n, BOTTOM_UP_KERNEL) for _ in range(count)]
            for last in (down[-1], *(block.branch.project for block in blocks)):
                nn.init.zeros_(last.norm.weight)
            self.down.append(nn.Sequential(*down))
            self.blocks.append(nn.Sequential(*blocks))

    def levels(self, given: Sequence[T], apply: Apply[T]) -> list[T]:
        levels = [given[0]]
        for stride, x, down, blocks in zip(STRIDES[1:], given[1:], self.down, self.blocks):
            x = apply(f"up{stride}.merge", Sum(), x, apply(f"up{stride}.down", down, levels[-1]))
            levels.append(apply(f"up{stride}.blocks", blocks, x))
        return levels


@torch.no_grad()
def predictor(channels: int, outputs: int, bias: float) -> ConvUnit:
    unit = ConvUnit(channels, outputs, linear=True)
    unit.conv.weight.normal_(std=0.01)
    unit.norm.bias.fill_(bias)
    return unit


def _predictors(outputs: int, bias: float) -> nn.ModuleList:
    return nn.ModuleList(predictor(channels, outputs, bias) for channels in NECK_CHANNELS)


class Detector(Backbone):
    """For each cell it gives class logits, and the logarithms of the distances to its box's four sides."""

    def __init__(self, arch: str, classes: int, layout: Layout | None, bottom_up: bool = True) -> None:
        """Checkpoints of format 3 have no bottom-up path."""
        super().__init__(arch, 1.0, layout)
        self.neck, self.bottom_up = Neck(), BottomUp() if bottom_up else None
        self.classes = _predictors(classes, math.log(PRIOR_SCORE))
        self.boxes = _predictors(4, math.log(PRIOR_REACH))

    def train(self, mode: bool = True) -> Detector:
        """Only the neck's two paths gather batch norm statistics."""
        super().train(False)
        self.paths().train(mode)
        return self

    def paths(self) -> nn.ModuleList:
        return nn.ModuleList(filter(None, [self.neck, self.bottom_up]))

    def levels(self, stages: Sequence[T], apply: Apply[T]) -> list[T]:
        levels = self.neck.levels(stages, apply)
        return self.bottom_up.levels(levels, apply) if self.bottom_up else levels

    def top(self, stages: Sequence[T], apply: Apply[T]) -> dict[str, T]:
        return {
            f"{kind}{stride}": apply(f"{kind}{stride}", predictors[level], x)
            for level, (stride, x) in enumerate(zip(STRIDES, self.levels(stages, apply)))
            for kind, predictors in (("classes", self.classes), ("boxes", self.boxes))
        }
