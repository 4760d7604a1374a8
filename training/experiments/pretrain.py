"""Training the shipped detector, from the ImageNet weights."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch

from edge.data import Part, Skipped
from edge.data.boxes import BoxSet
from edge.data.boxes.find import find_boxes
from edge.util.files import replace_keeping_earlier
from training.data.dataset import require_training_part
from training.engine import distributed
from training.models.pretrained import weights_bytes
from training.tasks.detect.dataset import dataset_of
from training.tasks.detect.pretrained import DETECTOR_WEIGHTS, from_imagenet
from training.tasks.detect.run import train_from
from training.tasks.detect.trainer import Recipe
from training.tasks.protocol import Summary, TrainSettings

SIZE = (320, 256)
# Only enough are held out to set the thresholds.
VAL_SHARE = 0.06
# Thousands of photos, each of which would otherwise be decoded again in every epoch.
KEPT_BYTES = 6_000_000_000


def pretrain(roots: Sequence[Path], out: Path, epochs: int, batch: int, seed: int, resume: bool) -> Summary:
    """It also writes the weights in the form that ships."""
    skipped = Skipped()
    labels, parts = find_boxes(roots, skipped)
    require_training_part(roots, parts)
    photos = [photo for role in ("train", "val") if role in parts for photo in parts[role].photos]
    together = BoxSet(sorted(labels), {"train": Part(photos, " and ".join(map(str, roots)))})
    data = dataset_of(together, SIZE, seed, False, skipped, VAL_SHARE)
    data.inputs.most_bytes = KEPT_BYTES
    torch.manual_seed(seed)
    network = from_imagenet(len(labels))
    recipe = Recipe(epochs, batch, first_scale=0.6, symmetric=True)
    settings = TrainSettings(
        network.arch, "fused", max(SIZE), seed, epochs, batch, None, False, False, resume
    )
    summary = train_from(network, data, roots, out, settings, recipe)
    if distributed.is_rank_zero():
        replace_keeping_earlier({out / DETECTOR_WEIGHTS.name: weights_bytes(network)})
    return summary
