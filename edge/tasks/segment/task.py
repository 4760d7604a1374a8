"""Segmentation, as the pipeline sees it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge.core.metadata import ModelMetadata
from edge.data import Part, Skipped
from edge.tasks.base import BaseTask
from edge.tasks.segment.classes import event_keys
from edge.tasks.segment.evaluation import Miou
from edge.tasks.segment.postprocess import Postprocessor
from edge.tasks.segment.smoothing import Smoother


class Segment(BaseTask):
    postprocessor, smoother, headline = Postprocessor, Smoother, Miou

    def default_thresholds(self, metadata: ModelMetadata) -> dict[str, Any]:
        shares = metadata.thresholds or []
        return {"above": {metadata.labels[n]: shares[n] for n in event_keys(metadata.labels)}}

    def find(self, data: Path, skipped: Skipped, labels: Sequence[str]) -> dict[str, Part]:
        from edge.data.masks.find import find_masks  # A camera has no use for the readers.

        return find_masks([data], skipped, labels).parts
