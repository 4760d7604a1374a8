"""What the loop gives its sinks: a result for each frame, and a row of figures for each second."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from edge.core.counts import Counts, Found
from edge.core.frame import Frame

# The value of an event key while the model cannot tell.
UNKNOWN = "unknown"


class Thresholds(NamedTuple):
    """The user's limits on which predictions count as known."""

    # As a multiple of the model's own threshold for the OOD score.
    ood: float = 1.0
    min_score: float = 0.0
    enabled: bool = True


class Prediction(Protocol):
    """What a model makes of one picture, in the forms that the rest of the pipeline takes."""

    # None if that is not judged.
    unknown: bool | None
    # What the user can do, if the model is unfit for this kind of picture.
    advice: str | None

    def values(self) -> dict[str, str]:
        """By event key. A model always gives the same keys."""

    def caption(self) -> str: ...

    def objects(self) -> list[Found]:
        """Those that it has found, best first."""

    def facts(self) -> dict[str, Any]:
        """Texts and numbers for events, saved photos and the log."""

    def details(self) -> dict[str, Any]:
        """Further JSON for the page."""

    def printed(self) -> tuple[dict[str, Any], str]:
        """The JSON and the text that `predict` prints."""


class Result(NamedTuple):
    frame: Frame
    prediction: Prediction
    # None for the whole frame.
    region: str | None = None
    # From 0 to 1 over the model's input. It is computed only when it will be shown.
    heat: np.ndarray | None = None
    # None unless the model finds objects.
    counts: Counts | None = None


@dataclass(frozen=True)
class Row:
    """One second of the run. None means not measured."""

    time: str
    # Both are of the latest prediction. The caption is None if no frame came.
    caption: str | None
    cells: dict[str, Any]
    fps: float | None
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    inference_ms: float | None
    dropped: int
    power_w: float | None
    joules_per_frame: float | None
    temperature_c: float | None
    throttling: str | None
    frames: int
    elapsed_s: float
    runtime: str
    skipped: int
    unknown: float | None
    model: str

    def columns(self) -> dict[str, Any]:
        """In the log's order: the task's first two cells come before the figures, and the others after."""
        figures = asdict(self)
        time, _, cells, model = map(figures.pop, ("time", "caption", "cells", "model"))
        return {"time": time, **dict(list(cells.items())[:2]), **figures, **cells, "model": model}
