"""A convolution, in whichever equal form PyTorch differentiates fastest on a CPU."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight


def convolve(x: Tensor, conv: nn.Conv2d, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `conv` with this weight and bias."""
    if conv.kernel_size == (1, 1):
        return F.linear(x.permute(0, 2, 3, 1), weight.flatten(1), bias).permute(0, 3, 1, 2)
    if conv.groups > 1:
        return _Depthwise.apply(
            x, weight.to(x.dtype), bias if bias is None else bias.to(x.dtype), conv.stride[0]
        )
    return F.conv2d(x, weight, bias, conv.stride, conv.padding)


class _Depthwise(torch.autograd.Function):
    """oneDNN has vector code for a depthwise weight's gradient only with a 3x3 kernel and a stride of 1.

    Any other takes ten times as long, so it is put together from those.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return F.conv2d(x, weight, bias, stride, weight.shape[2] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, given: Tensor) -> tuple[Tensor, Tensor, Tensor | None, None]:
        x, weight = ctx.saved_tensors
        channels, kernel, (height, width) = len(weight), weight.shape[2], x.shape[2:]
        spread = given.contiguous(memory_format=torch.channels_last)
        if ctx.stride > 1:
            spread = torch.zeros_like(x)
            spread[:, :, :: ctx.stride, :: ctx.stride] = given
        by_x = F.conv2d(spread, weight.flip(2, 3), None, 1, kernel // 2, groups=channels)
        # A map that is smaller than the kernel is slow too, unless it comes padded.
        padding = int(kernel == 3 and min(height, width) >= 3)
        x = x if padding else F.pad(x, [kernel // 2] * 4)
        by_weight = torch.empty_like(weight)
        for top in range(0, kernel - 2, 2):
            for left in range(0, kernel - 2, 2):
                part = x[:, :, top : top + height + 2, left : left + width + 2]
                by_weight[:, :, top : top + 3, left : left + 3] = conv2d_weight(
                    part.contiguous(memory_format=torch.channels_last),
                    (channels, 1, 3, 3),
                    spread,
                    1,
                    padding,
                    1,
                    channels,
                )
        return by_x, by_weight, given.sum((0, 2, 3)) if ctx.needs_input_grad[2] else None, None


class Relu6(torch.autograd.Function):
    """In place. Torch's own would keep a copy of its input, though its output tells as much."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        y = x.detach().clamp_(0, 6)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx: Any, given: Tensor) -> Tensor:
        return torch.ops.aten.hardtanh_backward(given, *ctx.saved_tensors, 0, 6)
