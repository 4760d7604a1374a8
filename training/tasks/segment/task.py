"""Segmentation, as `train` and `convert` see it."""

from __future__ import annotations

from collections.abc import Iterable

from edge.core.metadata import ModelMetadata
from edge.data import Sample
from edge.data.task import has_masks
from training.models.segmenter import Segmenter
from training.tasks.protocol import Task
from training.tasks.segment.dataset import dataset_for
from training.tasks.segment.run import train
from training.tasks.segment.verify import SegmenterReference


def _missing(metadata: ModelMetadata, samples: Iterable[Sample]) -> list[str]:
    """A checkpoint's split holds no masks, so the set is always read again."""
    return [] if any(sample.mask for sample in samples) else metadata.labels


SEGMENT = Task(
    fits=has_masks,
    options=("--epochs", "--grey", "--false-alarms", "--ignore"),
    train=train,
    build=lambda metadata, width, layout, names: Segmenter(metadata.arch, len(metadata.labels), layout),
    dataset_for=dataset_for,
    missing=_missing,
    reference=SegmenterReference,
    columns={"miou": "mIoU", "agreement": "same pixels"},
)
