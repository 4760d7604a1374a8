"""Distilling and refining: train the whole student to give the teacher's last map, and its logits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from training.engine.batches import pieces
from training.engine.distillation import distillation_loss
from training.engine.loop import Row, TrainingSpec, learn
from training.engine.optimise import ScheduledOptimiser, muon_and_adam
from training.engine.resume import ResumeState
from training.experiments.inherit.crops import random_crops
from training.models.network import Network, device_of, normalise

HISTORY_ROWS = 10
KEPT_BATCHES = 300


@dataclass(frozen=True)
class Round:
    title: str
    # Size in pixels and batch, taken in turn. Larger crops teach the positions far from any border.
    crops: tuple[tuple[int, int], ...]
    # Running the teacher costs more than a training step, so its outputs may serve several times.
    passes: int
    # How many of the first blocks stay as they are, and with them the first convolution.
    frozen_blocks: int
    matrix_step: float
    adam_rate: float
    # How much faster than the rest the layers down to stride 8 learn.
    early_pace: float = 1.0


DISTILLING = Round(
    "Distilling", ((128, 32), (128, 32), (192, 16)),
    passes=1, frozen_blocks=3, matrix_step=0.0015, adam_rate=0.001,
)  # fmt: skip
REFINING = Round(
    "Refining", ((128, 32), (160, 20), (224, 11)),
    passes=3, frozen_blocks=2, matrix_step=0.0007, adam_rate=0.0005,
)  # fmt: skip
FUSING = Round(
    "Fusing", ((128, 20), (160, 13), (128, 20), (224, 7)),
    passes=2, frozen_blocks=0, matrix_step=0.0005, adam_rate=0.0004, early_pace=5.0,
)  # fmt: skip
EARLY_STAGES = 3


class _Objective(nn.Module):
    def __init__(self, student: Network, frozen_blocks: int) -> None:
        super().__init__()
        student.eval().requires_grad_(True)
        early = [student.stem, *(block for stage in range(EARLY_STAGES) for block in student.blocks(stage))]
        frozen = frozen_blocks and frozen_blocks + 1
        self.frozen, self.early = nn.Sequential(*early[:frozen]), nn.Sequential(*early[frozen:])
        self.late = student.stages[EARLY_STAGES:]
        self.head, self.classifier = student.head, student.classifier
        for part in (self.frozen, self.classifier):
            part.requires_grad_(False)

    def optimiser(self, plan: Round, steps: int) -> ScheduledOptimiser:
        rates, late = np.array([plan.matrix_step, plan.adam_rate]), nn.Sequential(self.late, self.head)
        parts = ((self.early, rates * plan.early_pace), (late, rates))
        each = (muon_and_adam(part.parameters(), *its.tolist()) for part, its in parts)
        return ScheduledOptimiser([optimiser for pair in each for optimiser in pair], steps)

    def forward(self, inputs: Tensor, wanted: Tensor) -> Tensor:
        got = self.head.before_activation(self.late(self.early(inputs.float())))
        return distillation_loss(self._outputs(got), self._outputs(wanted.float()))

    def _outputs(self, before_activation: Tensor) -> tuple[Tensor, ...]:
        features = F.relu6(before_activation)
        return before_activation, features, self.classifier(features.mean((2, 3)))


def distil(
    student: Network,
    teacher: Network,
    photos: Sequence[Path],
    plan: Round,
    steps: int,
    seed: int,
    measure: Callable[[], Row],
    resume_state: ResumeState,
) -> list[Row]:
    """Train `student` in place, and give the history."""
    objective = _Objective(student, plan.frozen_blocks)
    device = device_of(teacher)

    def fixed_parts(pictures: Tensor) -> tuple[Tensor, Tensor]:
        wanted = teacher.head.before_activation(teacher.stages(teacher.stem(pictures)))
        return objective.frozen(pictures), wanted

    @lru_cache(KEPT_BATCHES * (plan.passes > 1))
    def teacher_batch(number: int) -> list[Tensor]:
        size_px, count = plan.crops[number % len(plan.crops)]
        crops = random_crops(photos, count, size_px, np.random.default_rng([seed, number, plan.passes - 1]))
        parts = zip(*map(fixed_parts, pieces(normalise(crops.to(device)))))
        return [torch.cat(part).half().cpu() for part in parts]

    def batch(step: int) -> list[Tensor]:
        return teacher_batch(step // (KEPT_BATCHES * plan.passes) * KEPT_BATCHES + step % KEPT_BATCHES)

    spec = TrainingSpec(plan.title, batch, measure, HISTORY_ROWS)
    return learn(objective, objective.optimiser(plan, steps), spec, resume_state)
