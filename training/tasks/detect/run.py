"""One training run, from pictures with boxes to a checkpoint and its scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from edge.core.errors import say
from edge.tasks.detect.decode import OUTPUTS
from training.engine.device import choose_device
from training.models.detector import Detector
from training.tasks.describe import describe
from training.tasks.detect.dataset import BoxDataset, read_dataset
from training.tasks.detect.evaluation import validate
from training.tasks.detect.pretrained import from_coco
from training.tasks.detect.report import training_report
from training.tasks.detect.trainer import Recipe, Trainer
from training.tasks.protocol import Summary, TrainSettings
from training.tasks.run_folder import RunFolder

SCORES = {"val_map50": "validation mAP50"}


def train(roots: Sequence[Path], out: Path, settings: TrainSettings) -> Summary:
    data = read_dataset(roots, settings.size_px, settings.seed, settings.grey)
    return train_from(
        from_coco(data.labels), data, roots, out, settings, Recipe(settings.epochs, settings.batch)
    )


def train_from(
    network: Detector,
    data: BoxDataset,
    roots: Sequence[Path],
    out: Path,
    settings: TrainSettings,
    recipe: Recipe,
) -> Summary:
    """The scores and thresholds are the first stage's. The saved model also learns the held-out pictures."""
    folder = RunFolder(out, roots, data, settings, classes=data.labels, **asdict(recipe))
    device = choose_device()
    torch.manual_seed(settings.seed)
    epochs = recipe.steps(data) * recipe.batch / len(data.train)
    say(f"Training a detector for {epochs:.0f} epochs on {device.type}")
    trainer = Trainer(network.to(device), data, recipe, settings.seed)
    history = trainer.fit(folder.first_state)
    validation = validate(network, data, recipe.least_threshold)
    trainer.learn_set_aside(folder.later_state("final"))
    saved = describe(network, data, roots, settings.seed, folder.path)
    saved = saved.with_metadata(task="detect", outputs=OUTPUTS, thresholds=validation.thresholds)
    return folder.finish(saved, training_report(data, validation, history), history, SCORES)
