"""S-MobileNet, with the paper's stem or our fused one, and its MobileNetV2 baseline, from one stage table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from training.models.convolve import Relu6, convolve


class Stage(NamedTuple):
    expansion: int
    channels: int
    blocks: int
    stride: int


STAGES = (
    Stage(1, 16, 1, 1),
    Stage(6, 24, 2, 2),
    Stage(6, 32, 3, 2),
    Stage(6, 64, 4, 2),
    Stage(6, 96, 3, 1),
    Stage(6, 160, 3, 2),
    Stage(6, 320, 1, 1),
)
STEM_CHANNELS = 32
HEAD_CHANNELS = 1280
# The fused stem is not the paper's. Its two strided convolutions have these channels, and with a linear
# projection they stand in for the paper's stem and first two stages.
FUSED_CHANNELS = (16, 48)
# ImageNet's statistics, on the 0-255 scale.
PIXEL_MEAN = (123.675, 116.28, 103.53)
PIXEL_STD = (58.395, 57.12, 57.375)


class Layout(NamedTuple):
    """What pruning changes: each stage's blocks by their hidden channels, and the head's channels.

    The paper's first block has no expansion, so its hidden channels are the stem's. With the fused stem
    the first stage is empty, and the second is one fused block.
    """

    hidden: list[list[int]]
    head: int
    # With 2, the 320- and 1280-channel layers work on about a quarter as many positions.
    last_stride: int = 1

    @property
    def strides(self) -> list[int]:
        return [*(stage.stride for stage in STAGES[:-1]), self.last_stride]

    @property
    def stem(self) -> str:
        return "paper" if self.hidden[0] else "fused"


def normalise(pixels: Tensor) -> Tensor:
    """Picture bytes (N, H, W, 3) as the network's input (N, 3, H, W), channels last in memory."""
    mean, std = _statistics(pixels.shape[2], pixels.device)
    return (pixels.flatten(2) - mean).div_(std).view(pixels.shape).permute(0, 3, 1, 2)


@cache
def _statistics(width_px: int, device: torch.device) -> Tensor:
    """As whole rows: PyTorch is several times slower over three values at a time."""
    return torch.tensor([PIXEL_MEAN, PIXEL_STD], device=device).repeat(1, width_px)


def scale_channels(channels: int, width: float) -> int:
    """MobileNetV2's rule: the nearest multiple of 8 that loses at most a tenth."""
    wanted = channels * width
    rounded = max(8, int(wanted + 4) // 8 * 8)
    return rounded + 8 if rounded < 0.9 * wanted else rounded


class ConvUnit(nn.Module):
    """Convolution and batch norm, then ReLU6 unless the unit is linear."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
        linear: bool = False,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_channels, out_channels, kernel, stride, kernel // 2, 1, groups, bias=False)
        self.norm = nn.BatchNorm2d(out_channels)
        self.linear, self.quick = linear, False
        nn.init.kaiming_normal_(self.conv.weight, mode="fan_out")

    def folded(self) -> tuple[Tensor, Tensor]:
        """Weight and bias of the single convolution that equals this unit's two layers."""
        norm = self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        gain = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        return self.conv.weight * gain.view(-1, 1, 1, 1), norm.bias - norm.running_mean * gain

    def before_activation(self, x: Tensor) -> Tensor:
        if not torch.jit.is_scripting():  # noqa: SIM102 - TorchScript leaves out only a branch of this form.
            if self.quick and x.requires_grad and x.device.type == "cpu":
                if self.training:
                    return self.norm(convolve(x, self.conv, self.conv.weight))
                return convolve(x, self.conv, *self.folded())
        if self.training:
            return self.norm(self.conv(x))
        # With frozen statistics, scaling the weights spares a pass over the feature map each way.
        weight, bias = self.folded()
        return F.conv2d(x, weight, bias, self.conv.stride, self.conv.padding, groups=self.conv.groups)

    def forward(self, x: Tensor) -> Tensor:
        x = self.before_activation(x)
        if not torch.jit.is_scripting():  # noqa: SIM102
            if self.quick and x.requires_grad and not self.linear:
                return Relu6.apply(x)
        return x if self.linear else F.relu6(x, inplace=not x.requires_grad)


class GlobalMean(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean((2, 3))


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


def is_finite(model: nn.Module) -> bool:
    return all(values.isfinite().all() for values in model.state_dict().values())


def units_of(model: nn.Module) -> list[ConvUnit]:
    return [module for module in model.modules() if isinstance(module, ConvUnit)]


def quicken(model: nn.Module) -> None:
    """For our own trainers only: the quick forms would export as matrix products, and skip hooks."""
    for unit in units_of(model):
        unit.quick = True


class Bottleneck(nn.Module):
    """1x1 expand, 3x3 depthwise, linear 1x1. A fused one has a plain 3x3 in place of the first two."""

    def __init__(
        self,
        in_channels: int | None,
        hidden: int,
        out_channels: int,
        stride: int,
        fused: bool = False,
        kernel: int = 3,
    ) -> None:
        """With no `in_channels` it takes the hidden channels as they come, and expands nothing."""
        super().__init__()
        self.expand = ConvUnit(in_channels, hidden, *((3, stride) if fused else ())) if in_channels else None
        self.depthwise = None if fused else ConvUnit(hidden, hidden, kernel, stride, groups=hidden)
        self.project = ConvUnit(hidden, out_channels, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        if self.expand is not None:
            x = self.expand(x)
        if self.depthwise is not None:
            x = self.depthwise(x)
        return self.project(x)


def bottleneck_of(block: nn.Module) -> Bottleneck:
    """The first one in a block or a stage."""
    return next(module for module in block.modules() if isinstance(module, Bottleneck))


class ResidualBlock(nn.Module):
    """MobileNetV2's block with a shortcut."""

    def __init__(self, channels: int, hidden: int, kernel: int = 3) -> None:
        super().__init__()
        self.branch = Bottleneck(channels, hidden, channels, 1, kernel=kernel)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class SplitBlock(nn.Module):
    """S-MobileNet's block: half the channels go through the bottleneck, then the halves interleave."""

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.branch = Bottleneck(channels // 2, hidden, channels // 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        kept, worked = x.chunk(2, dim=1)
        halves = [half.permute(0, 2, 3, 1) for half in (kept, self.branch(worked))]
        # Concatenation and the two-group shuffle in one copy, which stays channels last.
        return torch.stack(halves, dim=4).flatten(3).permute(0, 3, 1, 2)


REPEATED_BLOCK = {"smobilenet": SplitBlock, "mobilenetv2": ResidualBlock}


def whole_layout(arch: str, width: float = 1.0, stem: str = "paper") -> Layout:
    hidden, channels = [], scale_channels(STEM_CHANNELS, width)
    for stage in STAGES:
        first, channels = channels, scale_channels(stage.channels, width)
        worked = channels // 2 if REPEATED_BLOCK[arch] is SplitBlock else channels
        hidden.append([first * stage.expansion] + [worked * stage.expansion] * (stage.blocks - 1))
    if stem == "fused":
        hidden[:2] = [], [FUSED_CHANNELS[1]]
    return Layout(hidden, scale_channels(HEAD_CHANNELS, max(1.0, width)))


T = TypeVar("T")
# Takes a name for the result, a layer and its inputs. PyTorch runs the layer, and the converter traces it.
Apply = Callable[..., T]


def run_layer(name: str, layer: nn.Module, *inputs: Tensor) -> Tensor:
    return layer(*inputs)


class Backbone(nn.Module):
    """The stem and the stages. Each task's network adds its own layers on top."""

    def __init__(self, arch: str, width: float, layout: Layout | None) -> None:
        super().__init__()
        self.arch, self.width, self.layout = arch, width, layout or whole_layout(arch, width)
        fused = self.layout.stem == "fused"
        channels = FUSED_CHANNELS[0] if fused else 0
        self.stem = ConvUnit(3, channels or self.layout.hidden[0][0], 3, stride=2)
        self.stages = nn.Sequential(*[nn.Sequential()] * fused)
        for index, (first, *rest) in list(enumerate(self.layout.hidden))[fused:]:
            in_channels, channels = channels or None, scale_channels(STAGES[index].channels, width)
            entry = Bottleneck(in_channels, first, channels, self.layout.strides[index], fused and index == 1)
            self.stages.append(nn.Sequential(entry, *(REPEATED_BLOCK[arch](channels, n) for n in rest)))

    @property
    def pruned(self) -> bool:
        return self.layout != whole_layout(self.arch, self.width, self.layout.stem)

    def before(self, stage: int) -> nn.Sequential:
        return nn.Sequential(self.stem, *self.stages[:stage])

    def blocks(self, stage: int) -> list[nn.Module]:
        return list(self.stages[stage].children())

    def top(self, stages: Sequence[T], apply: Apply[T]) -> dict[str, T]:
        """The outputs by name, from each stage's map."""
        raise NotImplementedError

    def outputs(self, x: Tensor) -> dict[str, Tensor]:
        x = self.stem(x)
        return self.top([x := stage(x) for stage in self.stages], run_layer)


class Network(Backbone):
    """The classifier. Takes normalised pictures (N, 3, H, W) and gives logits."""

    def __init__(
        self, arch: str = "smobilenet", classes: int = 1000, width: float = 1.0, layout: Layout | None = None
    ) -> None:
        super().__init__(arch, width, layout)
        self.head = ConvUnit(scale_channels(STAGES[-1].channels, width), self.layout.head)
        self.classifier = nn.Linear(self.layout.head, classes)

    def with_layout(self, layout: Layout) -> Network:
        """A new network of the same kind, with random weights."""
        return Network(self.arch, self.classifier.out_features, self.width, layout)

    def top(self, stages: Sequence[T], apply: Apply[T]) -> dict[str, T]:
        features = apply("features", self.head, stages[-1])
        embedding = apply("embedding", GlobalMean(), features)
        logits = apply("logits", self.classifier, embedding)
        return {"logits": logits, "embedding": embedding, "features": features}

    def embed(self, x: Tensor) -> Tensor:
        return self.head(self.stages(self.stem(x))).mean((2, 3))

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.embed(x))
