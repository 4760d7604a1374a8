"""What `train` and `convert` need from a task."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from edge.core.metadata import ModelMetadata
from edge.data import Sample
from edge.runtime.model import Model
from training.data.dataset import Dataset
from training.engine.checkpoint import Build

# By name, each with a row for every sample.
Outputs = Mapping[str, np.ndarray]


class TrainSettings(NamedTuple):
    arch: str
    stem: str
    # The longer side. None leaves it to the task.
    size_px: int | None
    seed: int
    epochs: int | None
    batch: int
    resume: bool
    teacher: str | None = None
    fastest: bool = False
    grey: bool = False
    # The share of good parts that may be called defects. None leaves it to the task.
    false_alarms: float | None = None
    unlabelled: Sequence[Path] = ()
    # Classes of the masks that are neither learned nor scored.
    ignore: Sequence[str] = ()
    # As the user named it: a board's archive, and not the labelled part of its unpacked copy.
    data: Sequence[Path] = ()

    def given(self) -> list[str]:
        """The options that not every task takes, as they were typed."""
        options = {
            "--fastest": self.fastest,
            "--teacher": self.teacher,
            "--unlabelled": self.unlabelled,
            "--false-alarms": self.false_alarms is not None,
            "--ignore": self.ignore,
            "--epochs": self.epochs,
            "--epochs 0": self.epochs == 0,
            "--grey": self.grey,
            f"--arch {self.arch}": self.arch != "smobilenet",
            "--stem paper": self.arch == "smobilenet" and self.stem != "fused",
        }
        return [option for option, is_given in options.items() if is_given]


class Summary(NamedTuple):
    path: Path
    metadata: ModelMetadata
    # The task's own keys for --json, and the text for the terminal.
    figures: dict[str, Any]
    text: str


class ConversionPhotos(NamedTuple):
    """Samples and their input pixels. Unlabelled ones have an empty target."""

    calibration: dict[Sample, np.ndarray]
    validation: dict[Sample, np.ndarray]


@dataclass(frozen=True)
class Verdict:
    """How a converted model compares with its checkpoint."""

    # By JSON key. The checkpoint's own value of a figure is under "checkpoint_" and that key.
    figures: dict[str, float | None]
    failure: str | None
    # Whether it failed, or lost more accuracy than is allowed, even if chance may explain that.
    doubtful: bool
    # The fields of the metadata that are calibrated anew for this model.
    recalibrated: dict[str, Any] = field(default_factory=dict)
    deviation: float = 0.0


class Reference(Protocol):
    def compare(self, got: Outputs, fault: str | None) -> Verdict:
        """Takes a converted model's validation outputs, and any reason to fail it that is already known."""


class Task(NamedTuple):
    # Whether data has this task's kind of labels.
    fits: Callable[[Sequence[Path]], bool]
    # Those of `TrainSettings.given` that it takes.
    options: Collection[str]
    # From the data and the output folder.
    train: Callable[[Sequence[Path], Path, TrainSettings], Summary]
    build: Build
    # Reads photos for a trained model, splits them by a seed, and refuses those that do not fit the model.
    dataset_for: Callable[[ModelMetadata, Sequence[Path], int], Dataset]
    # Names what the model has learned that none of the samples shows.
    missing: Callable[[ModelMetadata, Iterable[Sample]], list[str]]
    # From a checkpoint, and its outputs for the validation photos.
    reference: Callable[[Model, Outputs, ConversionPhotos], Reference]
    # The titles of a verdict's figures that `convert` prints. They are shares from 0 to 1.
    columns: Mapping[str, str]
    # The fields of the metadata that follow from the network, and so are not in its .pt file.
    derived: Callable[[Any], dict[str, Any]] = lambda network: {}
