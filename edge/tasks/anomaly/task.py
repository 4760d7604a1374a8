"""Anomaly detection, as the pipeline sees it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge.core.metadata import ModelMetadata
from edge.data import Part, Skipped
from edge.tasks.anomaly.evaluation import Separation
from edge.tasks.anomaly.learner import GoodShots
from edge.tasks.anomaly.postprocess import Postprocessor, Smoother
from edge.tasks.base import BaseTask
from edge.tasks.false_alarms import FALSE_ALARMS


class Anomaly(BaseTask):
    columns: tuple[str, ...] = ("label", "score")
    postprocessor, smoother, learner, headline = Postprocessor, Smoother, GoodShots, Separation

    def default_thresholds(self, metadata: ModelMetadata) -> dict[str, Any]:
        return {"false_alarms": metadata.memory["false_alarms"] if metadata.memory else FALSE_ALARMS}

    def find(self, data: Path, skipped: Skipped, labels: Sequence[str]) -> dict[str, Part]:
        from edge.tasks.anomaly.photos import find_photos  # A camera has no use for the readers.

        return find_photos([data], skipped)
