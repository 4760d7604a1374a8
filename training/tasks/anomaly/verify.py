"""Comparing a converted anomaly model's scores with its checkpoint's, and giving it its own threshold."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from edge.runtime.model import Model
from edge.tasks.anomaly.memory import FEATURES, GOOD, Memory
from training.tasks.protocol import ConversionPhotos, Outputs, Verdict

# How far a file's scores may lie from the checkpoint's, as a median share of the threshold.
MOST_DRIFT = 0.1


class AnomalyReference:
    def __init__(self, checkpoint: Model, wanted: Outputs, photos: ConversionPhotos) -> None:
        stored = checkpoint.metadata.memory
        self._memory = Memory.from_stored(stored) if stored else None
        self._good = np.array([photo.target == GOOD for photo in photos.validation])
        self._wanted = _distances(self._memory, wanted) if self._memory else np.zeros(0)

    def compare(self, got: Outputs, fault: str | None) -> Verdict:
        if self._memory is None:
            return Verdict({}, fault, bool(fault))
        distances, good = _distances(self._memory, got), self._good
        # Rounding is noise, which adds to the square of every distance, and so to those held out.
        noise = float(np.mean(distances[good] ** 2 - self._wanted[good] ** 2))
        held_out = np.sqrt(np.maximum(np.square(self._memory.held_out) + noise, 0))
        memory = replace(self._memory, held_out=tuple(held_out.round(3)))
        now, was = distances / memory.threshold, self._wanted / self._memory.threshold
        figures: dict[str, float | None] = {"agreement": float(np.mean((now > 1) == (was > 1)))}
        for key, scores in (("found", now), ("checkpoint_found", was)):
            figures[key] = None if good.all() else float(np.mean(scores[~good] > 1))
        if (drift := np.median(np.abs(now - was) / np.maximum(was, 1))) > MOST_DRIFT:
            fault = (
                fault
                or f"its scores differ by {drift:.2f} from the checkpoint's, where {MOST_DRIFT} is allowed"
            )
        return Verdict(figures, fault, bool(fault), {"memory": memory.to_stored()})


def _distances(memory: Memory, outputs: Outputs) -> np.ndarray:
    return np.array([memory.map(features).max() for features in outputs[FEATURES]]) * memory.threshold
