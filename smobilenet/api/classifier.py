"""Classifying from Python."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

from PIL import Image

from edge.core.errors import UserError
from edge.core.frame import Picture
from edge.core.protocols import CountSettings
from edge.core.regions import by_region
from edge.core.results import Thresholds
from edge.imaging.preprocessing import as_image
from edge.live import zones
from edge.tasks.classify.prediction import Classification
from smobilenet.api.runner import AnyPicture, AnySource, Runner


@dataclass(frozen=True)
class Prediction:
    # The best class, even where the picture is unknown.
    label: str
    score: float
    scores: dict[str, float]
    # None if the model cannot tell.
    unknown: bool | None
    # Only from `live`.
    _frame: Picture | None = field(default=None, repr=False, compare=False)

    @property
    def picture(self) -> Image.Image | None:
        return self._frame and as_image(self._frame)


class Classifier(Runner):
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

    @overload
    def live(self, source: AnySource = None) -> Iterator[Prediction]: ...

    @overload
    def live(
        self, source: AnySource = None, *, regions: Mapping[str, Sequence[float]]
    ) -> Iterator[dict[str, Prediction]]: ...

    def live(
        self, source: AnySource = None, *, regions: Mapping[str, Sequence[float]] | None = None
    ) -> Iterator[Prediction | dict[str, Prediction]]:
        """Smoothed predictions for a camera's newest frames, or for every frame of a file.

        `source` is as `camera --source`. A camera that is lost is waited for. With `regions`, which are
        four shares of the frame each, a frame gives its regions' predictions by name.
        """
        results = self._results(source, CountSettings(zones.by_name(None, regions)))
        if regions is None:
            return (self._prediction(each.prediction, each.frame.picture) for each in results)
        return (
            {name: self._prediction(each.prediction, each.frame.picture) for (name, _), each in named.items()}
            for named in map(by_region, results)
        )

    def _prediction(self, got: object, frame: Picture | None = None) -> Prediction:
        assert isinstance(got, Classification)
        if got.advice and got.advice not in self.notes:
            self.notes.append(got.advice)
        scores = dict(zip(self.labels, got.scores.tolist()))
        return Prediction(got.best_guess, got.score, scores, got.unknown, frame)
