"""Distillation: training a student to reproduce a teacher's tensors."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F


def distillation_loss(
    student: Iterable[Tensor],
    teacher: Iterable[Tensor],
    scales: Iterable[tuple[float, float | Tensor]] | None = None,
) -> Tensor:
    """The sum of the mean squared errors between pairs of tensors, each relative to the teacher's variance.

    `scales` gives each pair a weight and a fixed variance. Without it, the batch's own variance is used.
    """
    targets = list(teacher)
    errors = [F.mse_loss(ours, theirs.to(ours.device)) for ours, theirs in zip(student, targets)]
    used = scales or [(1.0, theirs.var().clamp(min=1e-4)) for theirs in targets]
    return torch.stack([weight * (error / variance) for error, (weight, variance) in zip(errors, used)]).sum()
