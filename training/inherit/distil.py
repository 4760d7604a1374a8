"""Step 2: train the whole student to give the teacher's last feature map, and its answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from training.batches import pieces
from training.inherit.crops import random_crops
from training.loop import Lesson, Row, learn
from training.network import Network, normalise
from training.optimise import muon_with_adam
from training.resume import Bookmark

FIRST_TRAINED_STAGE = 2
# Size in pixels and batch, taken in turn. Larger crops teach the positions far from any border.
CROP_CYCLE = ((128, 32), (128, 32), (192, 16))
MATRIX_STEP, ADAM_RATE = 0.0015, 0.001
HISTORY_ROWS = 10


class _Objective(nn.Module):
    def __init__(self, student: Network, teacher: Network) -> None:
        super().__init__()
        student.requires_grad_(True).classifier.requires_grad_(False)
        student.before(FIRST_TRAINED_STAGE).requires_grad_(False)
        self.student, self.teacher = student.eval(), teacher.eval().requires_grad_(False)

    def _fixed_parts(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        shared = self.teacher.before(1)(pictures)
        wanted = self.teacher.head.before_activation(self.teacher.stages[1:](shared))
        return self.student.stages[1:FIRST_TRAINED_STAGE](shared), wanted

    def forward(self, pixels: Tensor) -> Tensor:
        student = self.student
        early, wanted = map(torch.cat, zip(*map(self._fixed_parts, pieces(normalise(pixels)))))
        got = student.head.before_activation(student.stages[FIRST_TRAINED_STAGE:](early))
        maps = [F.relu6(x) for x in (got, wanted)]
        logits = [student.classifier(x.mean((2, 3))) for x in maps]
        # Relative squared errors: of the map before ReLU6, after it, and of the logits.
        pairs = ((got, wanted), maps, logits)
        return torch.stack([F.mse_loss(ours, theirs) / theirs.var() for ours, theirs in pairs]).sum()


def distil(
    student: Network,
    teacher: Network,
    photos: Sequence[Path],
    steps: int,
    seed: int,
    measure: Callable[[], Row],
    bookmark: Bookmark,
) -> list[Row]:
    """Train `student` in place, and give the history."""

    def batch(step: int) -> list[Tensor]:
        size_px, count = CROP_CYCLE[step % len(CROP_CYCLE)]
        return [random_crops(photos, count, size_px, np.random.default_rng([seed, step]))]

    objective = _Objective(student, teacher)
    descent = muon_with_adam(objective.parameters(), steps, MATRIX_STEP, ADAM_RATE)
    return learn(objective, descent, Lesson("Distilling", batch, measure, HISTORY_ROWS), bookmark)
