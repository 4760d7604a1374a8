"""Training the shipped detector further, or again from the ImageNet weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from edge.core.pretrained import COCO_CLASSES
from edge.data import Part, Skipped
from edge.data.boxes import BoxSet
from edge.data.boxes.find import find_boxes
from edge.util.files import replace_keeping_earlier
from training.data.dataset import require_training_part
from training.engine import distributed
from training.models.pretrained import weights_bytes
from training.tasks.detect.dataset import dataset_of
from training.tasks.detect.pretrained import DETECTOR_WEIGHTS, from_coco, from_imagenet
from training.tasks.detect.run import train_from
from training.tasks.detect.trainer import Recipe
from training.tasks.protocol import Summary, TrainSettings

SIZE = (320, 256)
# Only enough are held out to set the thresholds.
VAL_SHARE = 0.04
# Thousands of photos, each of which would otherwise be decoded again in every epoch.
KEPT_BYTES = 12_000_000_000
# A shorter run from the shipped weights has lower learning rates: it could not recover from the full ones.
FULL_RATE_EPOCHS = 20
RECIPE = Recipe(
    first_scale=0.7,
    symmetric=True,
    rare_share=0.015,
    even_folders=True,
    mosaic_share=0.7,
    first_stage=1,
    # A camera's scene lacks most of the classes, so more of its doubtful boxes are false than the photos'.
    least_threshold=0.3,
)


def pretrain(roots: Sequence[Path], out: Path, settings: TrainSettings, afresh: bool) -> Summary:
    """It also writes the weights in the form that ships."""
    skipped = Skipped()
    labels, parts = find_boxes(roots, skipped)
    labels = list(COCO_CLASSES) if set(labels) == set(COCO_CLASSES) else sorted(labels)
    require_training_part(roots, parts)
    photos = [photo for role in ("train", "val") if role in parts for photo in parts[role].photos]
    together = BoxSet(labels, {"train": Part(photos, " and ".join(map(str, roots)))})
    data = replace(dataset_of(together, SIZE, settings.seed, True, skipped, VAL_SHARE), set_aside=False)
    data.inputs.most_bytes = KEPT_BYTES
    torch.manual_seed(settings.seed)
    network = from_imagenet(len(labels)) if afresh else from_coco(labels)
    rate = 1.0 if afresh or not settings.epochs else min(1.0, settings.epochs / FULL_RATE_EPOCHS)
    recipe = replace(RECIPE, epochs=settings.epochs, batch=settings.batch, rate=rate)
    summary = train_from(network, data, roots, out, settings, recipe)
    if distributed.is_rank_zero():
        replace_keeping_earlier({out / DETECTOR_WEIGHTS.name: weights_bytes(network)})
    return summary
