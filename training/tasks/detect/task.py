"""Detection, as `train` and `convert` see it."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from edge.core.metadata import ModelMetadata
from edge.data import Sample
from edge.data.task import has_boxes
from training.models.detector import Detector
from training.models.network import Layout
from training.tasks.detect.dataset import BoxDataset, dataset_for
from training.tasks.detect.run import train
from training.tasks.detect.verify import DetectorReference
from training.tasks.protocol import Task


def _build(metadata: ModelMetadata, width: float, layout: Layout | None, names: Collection[str]) -> Detector:
    bottom_up = any(name.startswith("bottom_up.") for name in names)
    return Detector(metadata.arch, len(metadata.labels), layout, bottom_up)


def _missing(metadata: ModelMetadata, samples: Iterable[Sample]) -> list[str]:
    """The classes share their int8 ranges, so any of them will do."""
    return [] if BoxDataset.count(samples) else metadata.labels


DETECT = Task(
    fits=has_boxes,
    options=("--epochs", "--grey"),
    train=train,
    build=_build,
    dataset_for=dataset_for,
    missing=_missing,
    reference=DetectorReference,
    columns={"map50": "mAP50", "map50_95": "mAP50-95", "agreement": "same boxes"},
)
