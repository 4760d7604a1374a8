"""The early layers, which fine-tuning leaves as they are."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from training.engine.batches import pieces
from training.models.network import Backbone, normalise

FIRST_TRAINED_STAGE = 3


def through_frozen(frozen: nn.Module, x: Tensor) -> Tensor:
    return torch.cat([frozen(piece) for piece in pieces(x)])


def stage_maps(network: Backbone, pixels: Tensor, first: int = FIRST_TRAINED_STAGE) -> list[Tensor]:
    """Each stage's map, from picture bytes. The stages before `first` all give the last of theirs."""
    stages = [through_frozen(network.before(first), normalise(pixels))] * first
    for stage in network.stages[first:]:
        stages.append(stage(stages[-1]))
    return stages
