"""Detection, as `train` and `convert` see it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.data import Sample, Skipped
from edge.data.boxes.find import find_boxes
from edge.data.task import has_boxes
from training.data.dataset import require_training_part
from training.models.detector import Detector
from training.models.network import Backbone, Layout
from training.tasks.dense.restore import restore
from training.tasks.detect.dataset import BoxDataset, box_counts, dataset_of
from training.tasks.detect.run import train
from training.tasks.detect.verify import DetectorReference
from training.tasks.protocol import Task


def _restore(
    metadata: ModelMetadata, width: float, layout: Layout | None, weights: dict[str, Any]
) -> tuple[Backbone, ModelMetadata]:
    bottom_up = any(name.startswith("bottom_up.") for name in weights)
    return restore(partial(Detector, bottom_up=bottom_up), metadata, width, layout, weights)


def _dataset_for(metadata: ModelMetadata, roots: Sequence[Path], seed: int) -> BoxDataset:
    skipped = Skipped()
    found = find_boxes(roots, skipped, metadata.labels)
    require_training_part(roots, found.parts)
    if unknown := sorted(set(found.labels) - set(metadata.labels)):
        raise UserError(
            f"{roots[0]} has boxes of {', '.join(unknown)}, but the checkpoint's classes are "
            f"{', '.join(metadata.labels)}. Name pictures of those with --data."
        )
    return dataset_of(found, (metadata.input.width, metadata.input.height), seed, False, skipped)


def _missing(metadata: ModelMetadata, samples: Iterable[Sample]) -> list[str]:
    """The classes share their int8 ranges, so any of them will do."""
    return [] if box_counts(samples) else metadata.labels


DETECT = Task(
    fits=has_boxes,
    options=("--epochs", "--grey"),
    train=train,
    restore=_restore,
    dataset_for=_dataset_for,
    missing=_missing,
    reference=DetectorReference,
    columns={"map50": "mAP50", "map50_95": "mAP50-95", "agreement": "same boxes"},
)
