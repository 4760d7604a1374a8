"""Step 2: train the whole student to give the teacher's last feature map."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from edge.files import write_whole
from training.inherit.crops import random_crops
from training.network import Network
from training.optimise import MuonWithAdam
from training.progress import progress

FIRST_TRAINED_STAGE = 2
# Size in pixels and batch, taken in turn. Larger crops teach the positions far from any border.
CROP_CYCLE = ((128, 24), (128, 24), (192, 12))
SAVE_EVERY_STEPS = 100


def distil(
    student: Network,
    teacher: Network,
    photos: Sequence[Image.Image],
    steps: int,
    seed: int,
    progress_file: Path,
) -> None:
    """Train `student` in place, carrying on from `progress_file` if it exists."""
    device = teacher.classifier.weight.device
    trained = student.eval().stages[FIRST_TRAINED_STAGE:]
    parameters = [*trained.parameters(), *student.head.parameters()]
    student.requires_grad_(True).classifier.requires_grad_(False)
    optimiser = MuonWithAdam(parameters, steps, matrix_step=0.0012, adam_rate=0.001)
    if progress_file.exists():
        saved = torch.load(progress_file, map_location=device, weights_only=True)
        student.load_state_dict(saved["student"])
        optimiser.load_state_dict(saved["optimiser"])

    done = optimiser.done
    bar = progress(range(done, steps), "Distilling", total=steps, initial=done)
    for step in bar:
        if step % SAVE_EVERY_STEPS == 0:
            buffer = io.BytesIO()
            torch.save({"student": student.state_dict(), "optimiser": optimiser.state_dict()}, buffer)
            write_whole(progress_file, buffer.getvalue())
        size_px, batch = CROP_CYCLE[step % len(CROP_CYCLE)]
        crops = random_crops(photos, batch, size_px, np.random.default_rng([seed, step])).to(device)
        with torch.no_grad():
            shared = teacher.stages[0](teacher.stem(crops))
            wanted = teacher.head.before_activation(teacher.stages[1:](shared))
            early = student.stages[1:FIRST_TRAINED_STAGE](shared)
        loss = _loss(student.head.before_activation(trained(early)), wanted, student)
        optimiser.minimise(loss)
        bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)


def _loss(got: Tensor, wanted: Tensor, student: Network) -> Tensor:
    """Relative squared error of the map before ReLU6, after it, and of the logits."""
    maps = [F.relu6(x) for x in (got, wanted)]
    logits = [student.classifier(x.mean((2, 3))) for x in maps]
    pairs = ((got, wanted), maps, logits)
    return torch.stack([F.mse_loss(ours, theirs) / theirs.var() for ours, theirs in pairs]).sum()
