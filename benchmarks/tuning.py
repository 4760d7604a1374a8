"""Fine-tuning recipes, compared by two-fold cross-validation inside a train folder.

python -m benchmarks.tuning DATA
"""

from __future__ import annotations

import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from benchmarks import publish
from edge.errors import say
from training.batches import outputs
from training.checkpoint import pretrained_network
from training.data import Dataset, class_numbers, read_dataset
from training.device import choose_device
from training.trainer import Recipe, fit
from training.tunable import tunable

FOLDS = 2
# The first stage that trains, and the recipe.
CANDIDATES = [
    (3, Recipe(epochs=6, batch=16, matrix_step=0.002, adam_rate=0.001)),
    (3, Recipe(epochs=6, batch=32, matrix_step=0.003, adam_rate=0.0015)),
    (4, Recipe(epochs=6, batch=32, matrix_step=0.003, adam_rate=0.0015)),
    (4, Recipe(epochs=6, batch=32, matrix_step=0.006, adam_rate=0.003)),
]


def held_out_logits(data: Dataset, first_stage: int, recipe: Recipe) -> np.ndarray:
    device = choose_device()
    torch.manual_seed(0)
    model = tunable(pretrained_network("smobilenet", len(data.labels)).to(device), first_stage)
    fit(model, replace(data, val=[]), recipe, seed=0)
    return outputs(
        lambda x: model(x).cpu().numpy(), lambda n: data.inputs.plain(data.val[n].path), len(data.val), device
    )


def main(root: Path) -> None:
    data = read_dataset(root, 160, seed=0)
    photos = sorted(data.train + data.val)
    folds = [
        replace(data, train=[p for n, p in enumerate(photos) if n % FOLDS != fold], val=photos[fold::FOLDS])
        for fold in range(FOLDS)
    ]
    truth = torch.from_numpy(np.concatenate([class_numbers(fold.val, data.labels) for fold in folds]))
    figures = []
    for first_stage, recipe in CANDIDATES:
        start_s = time.process_time()
        logits = torch.from_numpy(np.concatenate([held_out_logits(f, first_stage, recipe) for f in folds]))
        figures.append(
            {
                "first_trained_stage": first_stage,
                **asdict(recipe),
                "photos": len(truth),
                "top1": (logits.argmax(1) == truth).float().mean().item(),
                "log_loss": F.cross_entropy(logits, truth).item(),
                "cpu_seconds_a_fold": round((time.process_time() - start_s) / FOLDS),
            }
        )
        say(str(figures[-1]))
    publish(f"tuning-{root.name}", figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
