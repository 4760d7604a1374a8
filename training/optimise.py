"""The optimiser and schedule that inheriting and fine-tuning share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1 by Newton-Schulz steps, with Muon's coefficients."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x.T if tall else x


class MuonWithAdam:
    """Orthogonalised momentum for 1x1 convolutions and Adam for the rest.

    A matrix moves by `matrix_step` of its first norm each step. Both rates warm up over the
    first twentieth of `steps`, then fall linearly to zero.
    """

    def __init__(
        self, parameters: Iterable[Tensor], steps: int, matrix_step: float, adam_rate: float
    ) -> None:
        parameters = list(parameters)
        self.matrices = [p for p in parameters if p.shape[2:] == (1, 1)]
        self.adam = torch.optim.Adam([p for p in parameters if p.shape[2:] != (1, 1)], fused=True)
        self.first_norms = [p.detach().norm() for p in self.matrices]
        self.momenta = [torch.zeros_like(p).flatten(1) for p in self.matrices]
        self.steps, self.matrix_step, self.adam_rate = steps, matrix_step, adam_rate
        self.done = 0

    def minimise(self, loss: Tensor) -> None:
        loss.backward()
        pace = min((self.done + 1) / max(1, self.steps // 20), 1 - self.done / self.steps)
        self.adam.param_groups[0]["lr"] = self.adam_rate * pace
        self.adam.step()
        self.adam.zero_grad()
        with torch.no_grad():
            for matrix, momentum, norm in zip(self.matrices, self.momenta, self.first_norms):
                assert matrix.grad is not None
                gradient = matrix.grad.flatten(1)
                direction = orthogonalise(gradient + 0.9 * momentum.mul_(0.9).add_(gradient))
                length = self.matrix_step * pace * norm / (direction.norm() + 1e-12)
                matrix.sub_((direction * length)[:, :, None, None])
                matrix.grad = None
        self.done += 1

    def state_dict(self) -> dict[str, Any]:
        return {
            "adam": self.adam.state_dict(),
            "first_norms": self.first_norms,
            "momenta": self.momenta,
            "done": self.done,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.adam.load_state_dict(state["adam"])
        self.first_norms, self.momenta = state["first_norms"], state["momenta"]
        self.done = state["done"]
