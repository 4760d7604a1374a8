"""Segmentation, as `train` and `convert` see it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from edge.core.metadata import ModelMetadata
from edge.data import Sample, Skipped
from edge.data.masks.find import find_masks
from edge.data.names import require_classes
from edge.data.task import has_masks
from edge.tasks.segment.evaluation import lacked
from training.data.dataset import require_training_part
from training.models.segmenter import Segmenter
from training.tasks.dense.restore import restore
from training.tasks.protocol import Task
from training.tasks.segment.dataset import MaskDataset, dataset_of
from training.tasks.segment.run import train
from training.tasks.segment.verify import SegmenterReference


def _dataset_for(metadata: ModelMetadata, roots: Sequence[Path], seed: int) -> MaskDataset:
    skipped = Skipped()
    found = find_masks(roots, skipped, metadata.labels, metadata.ignored_labels or ())
    require_training_part(roots, found.parts)
    require_classes(lacked(metadata, found.parts["train"].photos), metadata.labels, "masks' classes")
    return dataset_of(found, (metadata.input.width, metadata.input.height), seed, False, skipped)


def _missing(metadata: ModelMetadata, samples: Iterable[Sample]) -> list[str]:
    """A checkpoint's split holds no masks, so the set is always read again."""
    return [] if any(sample.mask for sample in samples) else metadata.labels


SEGMENT = Task(
    fits=has_masks,
    options=("--epochs", "--grey", "--false-alarms", "--ignore"),
    train=train,
    restore=partial(restore, Segmenter),
    dataset_for=_dataset_for,
    missing=_missing,
    reference=SegmenterReference,
    columns={"miou": "mIoU", "agreement": "same pixels"},
)
