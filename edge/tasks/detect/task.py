"""Detection, as the pipeline sees it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.metadata import ModelMetadata
from edge.data import Part, Skipped
from edge.tasks.base import BaseTask
from edge.tasks.detect.counting import Counter
from edge.tasks.detect.evaluation import Map50
from edge.tasks.detect.postprocess import Postprocessor
from edge.tasks.detect.prediction import Detected


class Smoother:
    """It changes nothing, as the counter's tracks steady the boxes."""

    def __init__(self, continuous: bool) -> None:
        pass

    def update(self, latest: Detected, captured_s: float) -> Detected:
        return latest


class Detect(BaseTask):
    postprocessor, smoother, counter, headline = Postprocessor, Smoother, Counter, Map50

    def default_thresholds(self, metadata: ModelMetadata) -> dict[str, Any]:
        """Each class has its own least score. Their median stands for them."""
        return {"min_score": float(np.median(metadata.thresholds or 0))}

    def find(self, data: Path, skipped: Skipped, labels: Sequence[str]) -> dict[str, Part]:
        from edge.data.boxes.find import find_boxes  # A camera has no use for the readers.

        return find_boxes([data], skipped, labels).parts
