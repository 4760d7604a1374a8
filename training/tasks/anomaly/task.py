"""Anomaly detection, as `train` and `convert` see it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from edge.core.metadata import ModelMetadata
from edge.data import Sample
from edge.tasks.anomaly.memory import GOOD
from edge.tasks.anomaly.photos import is_good_alone
from training.data.dataset import Dataset
from training.models.extractor import FeatureExtractor
from training.tasks.anomaly.dataset import read_dataset
from training.tasks.anomaly.run import for_converting, train
from training.tasks.anomaly.verify import AnomalyReference
from training.tasks.protocol import Task


def _dataset_for(metadata: ModelMetadata, roots: Sequence[Path], seed: int) -> Dataset:
    return for_converting(read_dataset(roots, (metadata.input.width, metadata.input.height)))


def _missing(metadata: ModelMetadata, samples: Iterable[Sample]) -> list[str]:
    return [] if any(sample.target == GOOD for sample in samples) else [GOOD]


ANOMALY = Task(
    fits=is_good_alone,
    options=("--false-alarms",),
    train=train,
    build=lambda metadata, width, layout, names: FeatureExtractor(metadata.arch, layout),
    dataset_for=_dataset_for,
    missing=_missing,
    reference=AnomalyReference,
    columns={"found": "defects found", "agreement": "same answers"},
)
