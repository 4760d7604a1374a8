"""Choosing the least harmful layout within a cost, and pruning a network to it."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from training.compress.cost import Costs, cost
from training.compress.survey import Channels, Survey
from training.models.network import ConvUnit, Layout, Network, device_of, units_of, whole_layout

# XNNPACK's int8 kernels work on 16 channels at a time, and TensorRT pads to as many.
MULTIPLE = 16
# The last two stages and the head keep this share, and all their blocks. Most of their channels are
# inactive on the user's photos and so look harmless to cut, but they detect out-of-distribution inputs.
FIRST_GUARDED_STAGE, GUARDED_SHARE = 5, 0.85


def layout_within(budget: float, found: Survey, like: Layout, size_px: int) -> Layout:
    """With the stem and the strides of `like`. The smallest that there is, if none is within the budget."""
    cheap, dear = -20.0, 0.0
    for _ in range(24):
        middle = (cheap + dear) / 2
        if cost(_layout_at(10**middle, found, like, size_px), size_px) <= budget:
            dear = middle
        else:
            cheap = middle
    return _layout_at(10**dear, found, like, size_px)


def _layout_at(price: float, found: Survey, like: Layout, size_px: int) -> Layout:
    """Keeps what spares more harm than `price` times its cost."""
    costs, whole = Costs(like, size_px), whole_layout("smobilenet", stem=like.stem)

    def best(channels: Channels, each: int, guarded: int) -> tuple[float, int]:
        fewest = MULTIPLE * max(1, round(GUARDED_SHARE * guarded / MULTIPLE))
        counts = [*range(fewest, len(channels.order), MULTIPLE), len(channels.order)]
        harm = channels.harm.tolist()
        return min((harm[count] + price * each * count, count) for count in counts)

    hidden = []
    for stage, (layers, blocks) in enumerate(zip(found.hidden, found.blocks)):
        guarded = stage >= FIRST_GUARDED_STAGE
        choices = [
            best(channels, costs.channel(stage, block), guarded * whole.hidden[stage][block])
            for block, channels in enumerate(layers)
        ]
        totals = [
            harm + math.fsum(total + price * costs.block(stage) for total, _ in choices[: last + 1])
            for last, harm in enumerate(blocks.harm)
        ]
        last = len(choices) if guarded or not layers else totals.index(min(totals))
        hidden.append([count for _, count in choices[: last + 1]])
    return like._replace(hidden=hidden, head=best(found.head, costs.head_channel(), whole.head)[1])


@torch.no_grad()
def prune(network: Network, found: Survey, layout: Layout) -> tuple[Network, Tensor]:
    """A new network, and which of the head's channels it has.

    Whatever read a channel or a block that is gone reads its best linear estimate instead.
    """
    pruned = network.with_layout(layout)
    # How the input that the next stage expects is had from the one that it gets.
    estimate: tuple[Tensor, Tensor] | None = None
    for stage, counts in enumerate(layout.hidden):
        if not counts:
            _copy(network.stem, pruned.stem)
            continue
        for block, count in enumerate(counts):
            # The paper's stem serves as the expansion of its first block.
            old, new = ([n.stem] * (not stage) + units_of(n.blocks(stage)[block]) for n in (network, pruned))
            first, *depthwise, project = zip(old, new)
            kept, from_kept = _keep(found.hidden[stage][block], count)
            _copy(*first, rows=kept, inputs=None if block else estimate)
            for pair in depthwise:
                _copy(*pair, rows=kept)
            _copy(*project, inputs=from_kept)
        moments, blocks = found.blocks[stage].moments, len(found.hidden[stage])
        outputs = torch.arange(len(moments.mean)).chunk(blocks)
        estimate = moments.regression(outputs[len(counts) - 1], outputs[-1]) if len(counts) < blocks else None
    kept, (matrix, offset) = _keep(found.head, layout.head)
    _copy(network.head, pruned.head, rows=kept)
    weight, bias = (parameter.cpu().double() for parameter in network.classifier.parameters())
    pruned.classifier.load_state_dict({"weight": weight @ matrix, "bias": bias + weight @ offset})
    return pruned.to(device_of(network)).eval(), kept


def _keep(channels: Channels, count: int) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    kept = channels.order[:count].sort().values
    if count == len(channels.order):
        return kept, (torch.eye(count, dtype=torch.float64), torch.zeros(count, dtype=torch.float64))
    matrix, offset = channels.moments.regression(kept, torch.arange(len(channels.order)))
    matrix[kept], offset[kept] = torch.eye(count, dtype=matrix.dtype), 0
    return kept, (matrix, offset)


def _copy(
    old: ConvUnit, new: nn.Module, rows: Tensor | None = None, inputs: tuple[Tensor, Tensor] | None = None
) -> None:
    state = {name: value.cpu() for name, value in old.state_dict().items()}
    if rows is not None:
        state = {name: value[rows] if value.dim() else value for name, value in state.items()}
    if inputs is not None:
        weight = state["conv.weight"].flatten(1).double()
        state["conv.weight"] = (weight @ inputs[0])[:, :, None, None]
        state["norm.running_mean"] = state["norm.running_mean"] - weight @ inputs[1]
    new.load_state_dict(state)
