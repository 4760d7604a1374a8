"""Segmenting from Python."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from edge.core.errors import UserError
from edge.core.frame import Picture
from edge.core.results import Prediction, Thresholds
from edge.tasks.segment.prediction import Segmented
from smobilenet.api.runner import AnyPicture, Pictured, RegionRunner


class Segmentation(Pictured):
    def __init__(self, prediction: Prediction, frame: Picture | None = None) -> None:
        assert isinstance(prediction, Segmented)
        self._prediction, self._frame = prediction, frame
        self.labels: Sequence[str] = prediction.labels
        # Each class's share of the picture, and the classes that are above their limits, the largest first.
        self.coverage, self.present = prediction.coverage(), prediction.present_labels()

    @cached_property
    def mask(self) -> np.ndarray:
        """Each pixel's place in `labels`, as uint8 (height, width). It is made only when it is asked for."""
        return self._prediction.mask()

    def __repr__(self) -> str:
        return f"Segmentation({self._prediction.caption()})"


class Segmenter(RegionRunner[Segmentation]):
    """A model's file, or a folder of them. For one thread at a time."""

    def __init__(self, model: str | os.PathLike[str], above: Mapping[str, float] | None = None) -> None:
        """`above` has, for any of the classes, the share of the picture above which it is present."""
        if not all(0 <= share <= 1 for share in (above or {}).values()):
            raise UserError('Give each limit as a share from 0 to 1, as in above={"weeds": 0.1}.')
        super().__init__("segment", model, Thresholds(above=tuple((above or {}).items())))

    def _require_fit(self) -> None:
        self._model.require_fit(self._thresholds)

    def segment(self, picture: AnyPicture) -> Segmentation:
        """Takes a file, a Pillow image, or a uint8 array in RGB order (OpenCV's frames are BGR)."""
        return Segmentation(self._predict_in_original_pixels(picture))

    def _prediction(self, got: Prediction, frame: Picture | None = None) -> Segmentation:
        return Segmentation(got, frame)
