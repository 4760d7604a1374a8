"""Detecting, tracking and counting from Python."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from edge.core.errors import UserError
from edge.core.frame import Picture
from edge.core.protocols import CountSettings
from edge.core.results import Thresholds
from edge.pipeline import zones
from edge.pipeline.build import Plan
from edge.pipeline.captions import as_json
from edge.pipeline.result import Result
from edge.tasks.detect import detections
from edge.tasks.detect.prediction import Detected
from smobilenet.api.runner import AnyPicture, AnySource, Pictured, Runner


@dataclass(frozen=True, eq=False)
class Detections(detections.Detections, Pictured):
    """`xyxy`, `confidence`, `class_id`, `tracker_id` and `data["class_name"]` are as in supervision."""

    labels: Sequence[str] = field(default=(), repr=False)
    # Only from `live`. They are as in the summary of `camera --json`.
    counts: dict[str, int] = field(default_factory=dict)
    inside: dict[str, int] = field(default_factory=dict)
    regions: dict[str, dict[str, Any]] = field(default_factory=dict)
    crossings: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    _frame: Picture | None = field(default=None, repr=False)

    def __getitem__(self, chosen: Any) -> Detections:
        """Takes a mask, a slice, an index or a list of them."""
        chosen = [chosen] if isinstance(chosen, (int, np.integer)) else chosen
        return replace(self, **vars(super().__getitem__(chosen)))

    @property
    def class_name(self) -> np.ndarray:
        return np.array(self.labels, str)[self.class_id]

    @property
    def data(self) -> dict[str, np.ndarray]:
        return {"class_name": self.class_name}


class Detector(Runner):
    """A model's file, a folder of them, or "pretrained-detector". For one thread at a time."""

    def __init__(
        self,
        model: str | os.PathLike[str],
        min_score: float | Mapping[str, float] = 0.0,
        classes: Sequence[str] = (),
        **options: Any,
    ) -> None:
        """A `min_score` above 0, for all classes or by class, takes the place of the model's thresholds.

        `options` describe another tool's model, as the command line's options of the same names do.
        """
        least, by_class = (0.0, min_score) if isinstance(min_score, Mapping) else (min_score, {})
        if not (0 <= least <= 1 and all(0 < score <= 1 for score in by_class.values())):
            raise UserError("Give a min_score from 0 to 1.")
        wanted = (classes,) if isinstance(classes, str) else tuple(classes)
        thresholds = Thresholds(min_score=least, classes=wanted, class_scores=tuple(by_class.items()))
        super().__init__("detect", model, thresholds, **options)

    def _require_fit(self) -> None:
        Plan(self._model, self._thresholds).require_fit()

    def detect(self, picture: AnyPicture) -> Detections:
        """Takes a file, a Pillow image, or a uint8 array in RGB order (OpenCV's frames are BGR)."""
        got = self._predict_in_original_pixels(picture).filtered(self._thresholds)
        assert isinstance(got, Detected)
        return Detections(**vars(got.detections), labels=self.labels)

    def live(
        self,
        source: AnySource = None,
        lines: Mapping[str, Sequence[float]] | None = None,
        regions: Mapping[str, Sequence[float]] | None = None,
    ) -> Iterator[Detections]:
        """Tracked objects and their counts, for a camera's newest frames or for every frame of a file.

        `source` is as `camera --source`. Lines and regions are shares of the frame, by name.
        """
        wanted = zones.by_name(lines, regions)
        return (self._tracked(result) for result in self._results(source, CountSettings(wanted)))

    def _tracked(self, result: Result) -> Detections:
        assert result.counts
        objects, picture = result.counts.objects, result.frame.picture
        identities = [found.tracker_id for found in objects]
        return Detections(
            (np.reshape([found.xyxy for found in objects], (-1, 4)) * (picture.size * 2)).astype(np.float32),
            np.array([found.score for found in objects], np.float32),
            np.array([self.labels.index(found.label) for found in objects], int),
            None if None in identities else np.array(identities, int),
            self.labels,
            _frame=picture,
            **as_json(result.counts),
        )
