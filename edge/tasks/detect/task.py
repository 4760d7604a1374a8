"""Detection, as the pipeline sees it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from edge.core.metadata import ModelMetadata
from edge.data import Part, Skipped
from edge.tasks.detect.counting import Counter
from edge.tasks.detect.evaluation import Map50, score
from edge.tasks.detect.postprocess import Postprocessor
from edge.tasks.detect.prediction import Detected


class Smoother:
    """It changes nothing, as the counter's tracks steady the boxes."""

    def __init__(self, continuous: bool) -> None:
        pass

    def update(self, latest: Detected, captured_s: float) -> Detected:
        return latest


class Detect:
    columns: tuple[str, ...] = ()
    postprocessor, smoother, counter = Postprocessor, Smoother, Counter
    score, headline = staticmethod(score), Map50

    def find(self, data: Path, skipped: Skipped, labels: Sequence[str]) -> dict[str, Part]:
        from edge.data.boxes.find import find_boxes  # A camera has no use for the readers.

        return find_boxes([data], skipped, labels).parts

    def learner(self, metadata: ModelMetadata, folder: Path | None, root: Path) -> None:
        return None

    def deviation(self, got: Mapping[str, np.ndarray], wanted: Mapping[str, np.ndarray]) -> float:
        """The largest root-mean-square error of any map, relative to its spread where that exceeds 1."""
        errors = [np.sqrt(np.square(got[n] - wanted[n]).mean() / max(wanted[n].var(), 1)) for n in wanted]
        return float(max(errors)) if np.isfinite(errors).all() else math.inf
