"""Classifying from Python."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

from edge.core.errors import UserError
from edge.core.frame import Picture
from edge.core.results import Thresholds
from edge.tasks.classify.prediction import Classification
from smobilenet.api.runner import AnyPicture, Pictured, RegionRunner


@dataclass(frozen=True)
class Prediction(Pictured):
    # The best class, even where the picture is unknown.
    label: str
    score: float
    scores: dict[str, float]
    # None if the model cannot tell.
    unknown: bool | None
    _frame: Picture | None = field(default=None, repr=False, compare=False)


class Classifier(RegionRunner[Prediction]):
    """A .pt, .tflite, .onnx or .trt file, a folder of them, or "pretrained". For one thread at a time."""

    def __init__(
        self,
        model: str | os.PathLike[str],
        unknown_threshold: float = 1.0,
        min_score: float = 0.0,
        **options: Any,
    ) -> None:
        """The keywords are named after the options of `predict`, such as `--min-score` and `--preset`."""
        if not (unknown_threshold > 0 and 0 <= min_score <= 1):
            raise UserError("Give an unknown_threshold above 0, and a min_score from 0 to 1.")
        super().__init__("classify", model, Thresholds(unknown_threshold, min_score), **options)

    def classify(self, picture: AnyPicture) -> Prediction:
        """Takes a file, a Pillow image, or a uint8 array in RGB order (OpenCV's frames are BGR)."""
        return self._prediction(self._model.predict(self._load(picture)[0], self._thresholds))

    def _prediction(self, got: object, frame: Picture | None = None) -> Prediction:
        assert isinstance(got, Classification)
        if got.advice and got.advice not in self.notes:
            self.notes.append(got.advice)
        scores = dict(zip(self.labels, got.scores.tolist()))
        return Prediction(got.best_guess, got.score, scores, got.unknown, frame)
