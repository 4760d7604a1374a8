"""What the classes for all the tasks share: opening a model, and taking pictures and sources."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Generic, TypeVar, Union, overload

import numpy as np
from PIL import Image

from edge.core.errors import UserError
from edge.core.frame import Picture
from edge.core.protocols import CountSettings
from edge.core.results import Prediction, Thresholds
from edge.imaging.loading import load_picture, upright_rgb
from edge.imaging.original import in_original_pixels
from edge.imaging.preprocessing import as_image, preprocess
from edge.live.feed import Feed
from edge.pipeline.build import Pipeline, Plan
from edge.pipeline.result import Result
from edge.pipeline.zones import by_name
from edge.runtime.foreign.options import ModelOptions
from edge.sources.choose import SourceSettings, open_source
from smobilenet.models import open_for_scoring

AnyPicture = Union[str, "os.PathLike[str]", Image.Image, np.ndarray]
AnySource = Union[int, str, "os.PathLike[str]", None]
Self = TypeVar("Self", bound="Runner")
Answer = TypeVar("Answer")
# By task.
CLASS_NAMES = {
    "classify": "Classifier",
    "detect": "Detector",
    "segment": "Segmenter",
    "anomaly": "AnomalyDetector",
}


class Pictured:
    _frame: Picture | None

    @property
    def picture(self) -> Image.Image | None:
        """Only from `live`. Any boxes are in its pixels."""
        return self._frame and as_image(self._frame)


class Runner:
    def __init__(
        self, task: str, model: str | os.PathLike[str], thresholds: Thresholds, **options: Any
    ) -> None:
        self._thresholds = thresholds
        self.notes: list[str] = []
        self._model = open_for_scoring(os.fspath(model), self.notes, ModelOptions(**options))
        self.labels = self._model.metadata.labels
        self.runtime = self._model.runtime
        try:
            if (its_task := self._model.metadata.task) not in CLASS_NAMES:
                raise UserError(f"{os.fspath(model)} is a face model. Run it with `predict` or `camera`.")
            if its_task != task:
                raise UserError(
                    f"{os.fspath(model)} is a model to {its_task}, and not to {task}. "
                    f"Open it with smobilenet.{CLASS_NAMES[its_task]}."
                )
            self._require_fit()
        except UserError:
            self.close()
            raise

    def _require_fit(self) -> None:
        """Refuses a model that cannot do what this class was asked for."""

    def _load(self, picture: AnyPicture) -> tuple[Image.Image, Path | Image.Image]:
        """The picture, upright and perhaps smaller, and its original."""
        if isinstance(picture, np.ndarray):
            if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
                raise UserError(
                    f"The array is {picture.dtype} {picture.shape}. Give uint8 RGB (height, width, 3)."
                )
            picture = Image.fromarray(picture)
        bits = self._model.metadata.grey_bits
        if isinstance(picture, Image.Image):
            return upright_rgb(picture, bits), picture
        return load_picture(Path(picture), bits), Path(picture)

    def _predict_in_original_pixels(self, picture: AnyPicture) -> Prediction:
        image, original = self._load(picture)
        model_input = in_original_pixels(preprocess(image, self._model.metadata.input), image, original)
        return self._model.predict_from(model_input, self._thresholds)

    def _results(self, source: AnySource, counting: CountSettings) -> Iterator[Result]:
        name = None if source is None else str(source) if isinstance(source, int) else os.fspath(source)
        plan = Plan(self._model, self._thresholds, counting)
        least_px = max(SourceSettings.least_px, plan.least_px)
        settings = SourceSettings(least_px=least_px, grey_bits=self._model.metadata.grey_bits)
        with closing(Feed(open_source(name, settings))) as feed:
            pipeline = Pipeline(plan, feed.source)
            feed.start()
            while not feed.ended:
                if frame := feed.take(timeout_s=0.1):
                    yield pipeline.process(frame)

    def close(self) -> None:
        self._model.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class RegionRunner(Runner, Generic[Answer], ABC):
    """For a model that judges a picture as a whole, and so can judge each region of a frame."""

    @overload
    def live(self, source: AnySource = None) -> Iterator[Answer]: ...

    @overload
    def live(
        self, source: AnySource = None, *, regions: Mapping[str, Sequence[float]]
    ) -> Iterator[dict[str, Answer]]: ...

    def live(
        self, source: AnySource = None, *, regions: Mapping[str, Sequence[float]] | None = None
    ) -> Iterator[Answer | dict[str, Answer]]:
        """Smoothed predictions for a camera's newest frames, or for every frame of a file.

        `source` is as `camera --source`. A camera that is lost is waited for. With `regions`, which are
        four shares of the frame each, a frame gives its regions' predictions by name.
        """
        results = self._results(source, CountSettings(by_name(None, regions)))
        if regions is None:
            return (self._prediction(each.prediction, each.frame.picture) for each in results)
        return (
            {name: self._prediction(each.prediction, each.frame.picture) for name, each in named.items()}
            for named in (result.regions for result in results)
        )

    @abstractmethod
    def _prediction(self, got: Prediction, frame: Picture | None = None) -> Answer:
        """As the Python interface gives it."""
