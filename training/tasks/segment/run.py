"""One training run, from pictures with masks to a checkpoint and its scores."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch

from edge.core.errors import say
from edge.tasks.false_alarms import FALSE_ALARMS
from edge.tasks.segment.decode import OUTPUT
from edge.tasks.segment.metrics import Scores
from training.engine.device import choose_device
from training.models.segmenter import Segmenter
from training.tasks.describe import describe
from training.tasks.detect.pretrained import from_coco
from training.tasks.protocol import Summary, TrainSettings
from training.tasks.run_folder import RunFolder
from training.tasks.segment.dataset import read_dataset
from training.tasks.segment.evaluation import Validation, tallied
from training.tasks.segment.limits import limits_of, setting_no_limit
from training.tasks.segment.report import training_report, worst_pictures
from training.tasks.segment.trainer import Trainer, epochs_of

SCORES = {"val_miou": "validation mIoU"}


def from_detector(classes: int) -> Segmenter:
    """With the shipped detector's backbone and neck."""
    detector = from_coco(["object"])
    network = Segmenter(detector.arch, classes, detector.layout)
    network.stem, network.stages, network.neck = detector.stem, detector.stages, detector.neck
    return network


def train(roots: Sequence[Path], out: Path, settings: TrainSettings) -> Summary:
    """The scores are the first stage's. The limits are the saved model's, on pictures it never learned."""
    false_alarms = FALSE_ALARMS if settings.false_alarms is None else settings.false_alarms
    data = read_dataset(roots, settings.size_px, settings.seed, settings.grey, settings.ignore, false_alarms)
    epochs, device = epochs_of(data, settings.epochs), choose_device()
    job = {"classes": data.labels, "masks": data.counts(), "epochs": settings.epochs, "batch": settings.batch}
    folder = RunFolder(out, roots, data, settings, **job)
    torch.manual_seed(settings.seed)
    network = from_detector(len(data.labels)).to(device)
    say(f"Training a segmenter for {epochs:.0f} epochs on {device.type}")
    trainer = Trainer(network, data, epochs, settings.batch, settings.seed)
    history = trainer.fit(folder.first_state)
    tally = final = tallied(network, data, data.val, data.truth)
    pictures = worst_pictures(network, data, tally)
    if data.set_aside and (spare := setting_no_limit(data, tally)):
        trainer.learn_set_aside(folder.later_state("final"), spare)
        final = tallied(network, data, data.val, data.truth)
    limits = limits_of(final, data.val, false_alarms)
    shares = [limit.share for limit in limits]
    validation = Validation(Scores.of(tally, data.labels, shares), limits, false_alarms)
    saved = describe(network, data, roots, settings.seed, folder.path).with_metadata(
        task="segment", outputs=[OUTPUT], thresholds=shares, ignored_labels=list(settings.ignore) or None
    )
    return folder.finish(saved, training_report(data, validation, pictures, history), history, SCORES)
