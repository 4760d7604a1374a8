"""The optimisers, and the schedule that they share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.optim import SGD, Adam, Optimizer

from training.engine.graphs import Replayed, side_by_side

# Orthogonalising the few matrices with this many rows and columns would take a fifth of each step.
LAZY_CHANNELS, LAZY_STEPS = 160, 4


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1 by Newton-Schulz steps, with Muon's coefficients."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    # The steps are taken on the small square Gram matrix, and applied to the wide one once.
    gram, product = x @ x.T, torch.eye(len(x), device=x.device)
    for number in range(5):
        step = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        step.diagonal().add_(3.4445)
        product = step @ product if number else step
        if number < 4:
            gram = step @ gram @ step
    return x.T @ product.T if tall else product @ x


def _direction(update: Tensor) -> Tensor:
    direction = orthogonalise(update.flatten(1))
    return (direction / (direction.norm() + 1e-12)).view(update.shape)


class Muon(Optimizer):
    """Orthogonalised momentum for convolutions. Each moves by `lr` of its first norm a step."""

    def __init__(self, matrices: Sequence[Tensor], lr: float, lazy: bool = False) -> None:
        """If `lazy`, large matrices move less often and further, along momentum that changes slowly."""
        super().__init__([{"params": matrices}], {"lr": lr, "steps": 0})
        self._lazy = lazy
        self._directions = Replayed(partial(side_by_side, _direction), matrices[0].device)
        for matrix in matrices:
            self.state[matrix] = {"norm": matrix.detach().norm(), "momentum": torch.zeros_like(matrix)}

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        done, group["steps"] = group["steps"], group["steps"] + 1
        moves, updates = [], []
        for matrix, state in self.state.items():
            assert matrix.grad is not None
            momentum = state["momentum"].mul_(0.9).add_(matrix.grad)
            every = LAZY_STEPS if self._lazy and min(matrix.shape[:2]) >= LAZY_CHANNELS else 1
            if done % every == 0:
                moves.append((matrix, state["norm"], every * group["lr"]))
                updates.append(matrix.grad.add(momentum, alpha=0.9))
        for (matrix, norm, rate), direction in zip(moves, self._directions(*updates) if updates else ()):
            matrix.addcmul_(direction, norm, value=-rate)


class ScheduledOptimiser:
    """Optimisers whose rates warm up over the first twentieth of `steps`, then fall linearly to zero."""

    def __init__(self, optimisers: Sequence[Optimizer], steps: int) -> None:
        self.optimisers, self.steps, self.done = optimisers, steps, 0

    def step(self) -> None:
        """Along the parameters' gradients, which it then drops."""
        pace = min((self.done + 1) / max(1, self.steps // 20), 1 - self.done / self.steps)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * pace
            optimiser.step()
            optimiser.zero_grad()
        self.done += 1

    def state_dict(self) -> dict[str, Any]:
        return {"done": self.done, "optimisers": [optimiser.state_dict() for optimiser in self.optimisers]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.done = state["done"]
        for optimiser, stored in zip(self.optimisers, state["optimisers"]):
            optimiser.load_state_dict(stored)


def muon_with_adam(
    parameters: Iterable[Tensor], steps: int, matrix_step: float, adam_rate: float
) -> ScheduledOptimiser:
    """For fine-tuning weights that are already good."""
    return ScheduledOptimiser(muon_and_adam(parameters, matrix_step, adam_rate, lazy=True), steps)


def muon_and_adam(
    parameters: Iterable[Tensor], matrix_step: float, adam_rate: float, lazy: bool = False
) -> list[Optimizer]:
    """Muon for the convolutions that mix channels, and Adam for the rest."""
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for parameter in filter(lambda each: each.requires_grad, parameters):
        (matrices if parameter.dim() == 4 and parameter.shape[1] > 1 else others).append(parameter)
    return [Muon(matrices, matrix_step, lazy), Adam(others, adam_rate, fused=True)]


def nesterov(
    parameters: Iterable[Tensor], steps: int, rate: float, weight_decay: float
) -> ScheduledOptimiser:
    """For training from scratch."""
    return ScheduledOptimiser(
        [SGD(parameters, rate, 0.9, weight_decay=weight_decay, nesterov=True, fused=True)], steps
    )
