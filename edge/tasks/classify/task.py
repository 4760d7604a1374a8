"""Classification, as the pipeline sees it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.metadata import ModelMetadata
from edge.data import Part, Skipped
from edge.tasks.base import BaseTask
from edge.tasks.classify.cascade import Cascade
from edge.tasks.classify.evaluation import RightNames
from edge.tasks.classify.few_shot.store import FewShotStore
from edge.tasks.classify.postprocess import Postprocessor
from edge.tasks.classify.smoothing import Smoother


class Classify(BaseTask):
    columns: tuple[str, ...] = ("label", "score", "best_guess")
    heat_outputs: tuple[str, ...] = ("features",)
    postprocessor, smoother, learner = Postprocessor, Smoother, FewShotStore
    cascade, headline = Cascade, RightNames

    def default_thresholds(self, metadata: ModelMetadata) -> dict[str, Any]:
        return {"enabled": True, **({"ood": 1.0} if metadata.rejection else {}), "min_score": 0.0}

    def find(self, data: Path, skipped: Skipped, labels: Sequence[str]) -> dict[str, Part]:
        from edge.data.find import find_dataset  # A camera has no use for the readers.

        return find_dataset(data, skipped, labels)

    def deviation(self, got: Mapping[str, np.ndarray], wanted: Mapping[str, np.ndarray]) -> float:
        """The relative root-mean-square error of the logits or of the embedding, whichever is larger."""

        def rms(values: np.ndarray) -> float:
            return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))

        def centred(logits: np.ndarray) -> np.ndarray:
            return logits - logits.mean(axis=-1, keepdims=True)

        def error(name: str) -> float:
            if name == "embedding":
                return rms(got[name] - wanted[name]) / max(rms(wanted[name]), 1e-6)
            if len(wanted) == 1 and 0 <= wanted[name].min() <= wanted[name].max() <= 1:
                # Another tool's probabilities. Nearly all are 0, so their mean error would hide any fault.
                return float(np.abs(got[name] - wanted[name]).max())
            # An undecided model has logits near 0, beside which any rounding would look huge.
            return rms(centred(got[name]) - centred(wanted[name])) / max(rms(centred(wanted[name])), 1.0)

        errors = [error(name) for name in wanted]
        return max(errors) if np.isfinite(errors).all() else math.inf
