"""Finding defects from Python."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

import numpy as np

from edge.core.errors import UserError
from edge.core.frame import Picture
from edge.core.results import Prediction, Thresholds
from edge.tasks.anomaly import prediction
from smobilenet.api.runner import AnyPicture, Pictured, RegionRunner


@dataclass(frozen=True, eq=False)
class Inspection(Pictured):
    # "good" or "defect".
    label: str
    # Higher is stranger, and above the threshold is a defect.
    score: float
    threshold: float
    # The strangest place: x and y, in shares of the picture.
    peak: list[float]
    # The scores of a grid that covers the picture, as (rows, columns).
    anomaly_map: np.ndarray = field(repr=False)
    _frame: Picture | None = field(default=None, repr=False)


class AnomalyDetector(RegionRunner[Inspection]):
    """A model's file, or a folder of them. For one thread at a time."""

    def __init__(self, model: str | os.PathLike[str], false_alarms: float | None = None) -> None:
        """`false_alarms` is the share of good parts that may be called defects. None is as trained."""
        if false_alarms is not None and not 0 <= false_alarms < 1:
            raise UserError("Give false_alarms as a share from 0 to 1, such as 0.05 for 5%.")
        super().__init__("anomaly", model, Thresholds(false_alarms=false_alarms))

    def _require_fit(self) -> None:
        if not self._model.metadata.memory:
            raise UserError(prediction.UNTAUGHT)

    def inspect(self, picture: AnyPicture) -> Inspection:
        """Takes a file, a Pillow image, or a uint8 array in RGB order (OpenCV's frames are BGR)."""
        return self._prediction(self._model.predict(self._load(picture)[0], self._thresholds))

    def _prediction(self, got: Prediction, frame: Picture | None = None) -> Inspection:
        assert isinstance(got, prediction.Inspection)
        return Inspection(got.label, got.score, got.threshold, got.peak, got.scores, frame)
