"""The steps from a frame to its result."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.core.counts import Region, Zones
from edge.core.frame import Frame, ModelInput, Picture
from edge.core.protocols import Cascade, Counter, Smoother
from edge.core.results import Prediction, Thresholds
from edge.imaging.cutting import cut
from edge.pipeline import captions
from edge.pipeline.motion import Motion, grid
from edge.pipeline.result import Item, Result
from edge.pipeline.zoom import Zoom
from edge.runtime.model import Model


class Stage:
    """For one source. Where it takes a result, None stands for a time without frames."""

    # Whether the model must really look at the next frame, however still that is.
    undecided = False

    @property
    def patience_s(self) -> float:
        """How long its last result may stand for later frames."""
        return math.inf

    def process(self, result: Result) -> Result:
        return result

    def flush(self, result: Result) -> Result:
        """No more frames come. It adds what it has held back."""
        return result

    def restart(self, frame: Frame) -> None:
        """Another file begins with this frame."""

    def reconfigure(self, zones: Zones, thresholds: Thresholds) -> None:
        """A line or a region keeps its state if its name and its place stay the same."""

    def cells(self, result: Result | None) -> dict[str, Any]:
        """For the log."""
        return {}

    def summary(self, result: Result | None) -> dict[str, Any]:
        return {}


@dataclass
class _Watched:
    """What is remembered of one region, or of the whole frame."""

    smoother: Smoother
    motion: Motion | None
    cascade: Cascade | None
    zoom: Zoom | None
    # None if the model must run on the next frame.
    latest: Prediction | None = None


class Inference(Stage):
    """The first stage: the model on the frame, or `by_region` on each of its regions, and smoothing."""

    def __init__(self, model: Model, continuous: bool, on_motion: bool, by_region: bool, zooms: bool) -> None:
        """One that `zooms` also spares the model the still frames, which only `on_motion` leaves out."""
        self.model, self._continuous, self._by_region = model, continuous, by_region
        self._on_motion, self._zooms = on_motion and continuous, zooms and continuous
        self._sees_motion, self._thresholds = self._on_motion or self._zooms, Thresholds()
        self._regions: Sequence[Region] = ()
        self._watched: dict[Region | None, _Watched] = {}

    def use(self, model: Model) -> None:
        self.model, self._watched = model, {region: self._watch(model, region) for region in self._watched}

    def restart(self, frame: Frame) -> None:
        self.use(self.model)

    def reconfigure(self, zones: Zones, thresholds: Thresholds) -> None:
        if thresholds != self._thresholds:
            for watched in self._watched.values():
                watched.latest = None
        self._thresholds, self._regions = thresholds, zones.regions if self._by_region else ()
        places: Sequence[Region | None] = self._regions or [None]
        self._watched = {each: self._watched.get(each) or self._watch(self.model, each) for each in places}

    def _watch(self, model: Model, region: Region | None) -> _Watched:
        motion, zoom = Motion(region) if self._sees_motion else None, Zoom() if self._zooms else None
        return _Watched(model.task.smoother(self._continuous), motion, model.cascade(), zoom)

    @property
    def still(self) -> bool:
        return self._on_motion and all(each.motion and each.motion.still for each in self._watched.values())

    @property
    def saw_motion(self) -> bool:
        """Whether it has just run its present model, with its present settings, on a frame that moved."""
        return all(each.latest and each.motion and not each.motion.still for each in self._watched.values())

    def prepare(self, frame: Frame) -> list[ModelInput]:
        """The input for each item. Any thread may make them."""
        return [self.model.prepare(part.picture) for part in cut(frame, self._regions)]

    def run(
        self,
        frame: Frame,
        now_s: float,
        prepared: Sequence[ModelInput],
        regardless: bool,
        heat: bool,
        ran: Callable[[], object],
    ) -> tuple[list[Item], list[Prediction]]:
        """The items, and the predictions of those that were not left out."""
        cells = grid(frame.picture, self._regions) if self._sees_motion else np.empty(0)
        items, fresh, inputs, heat = [], [], iter(prepared), heat and bool(self.model.heat_outputs)
        for (region, watched), part in zip(self._watched.items(), cut(frame, self._regions)):
            due = regardless or watched.latest is None or (heat and watched.latest.heat is None)
            if watched.motion is None or watched.motion.needs_inference(cells, frame.captured_s, due):
                watched.latest = self._predict(part.picture, next(inputs, None), watched, frame, heat)
                if zoom := watched.zoom:
                    watched.latest = zoom.added(
                        watched.latest, self.model, self._thresholds, frame, cells, now_s
                    )
                fresh.append(watched.latest)
                ran()
            elif watched.latest and not self._on_motion:
                fresh.append(watched.latest)
            # A still picture repeats its last prediction, so that events settle as if none were skipped.
            items.append(Item(part, watched.smoother.update(watched.latest, frame.captured_s), *region or ()))
        return items, fresh

    def _predict(
        self, picture: Picture, prepared: ModelInput | None, watched: _Watched, frame: Frame, heat: bool
    ) -> Prediction:
        if frame.outputs is not None:
            return self.model.postprocessor.decode(
                frame.outputs, self.model.prepare(picture), self._thresholds
            )
        if heat:
            return self.model.predict_with_heat(picture, self._thresholds)
        captured_s = frame.captured_s if self._continuous else None
        return self.model.predict(picture, self._thresholds, prepared, watched.cascade, captured_s)

    def cells(self, result: Result | None) -> dict[str, Any]:
        if self._regions:
            return captions.region_cells(self._regions, result)
        columns, facts = self.model.task.columns, result.prediction.facts() if result else {}
        measures = result.prediction.measures() if result else []
        measured = {f"measure:{name}": float(value) for name, value, _ in measures if name not in columns}
        return {**{column: facts.get(column) for column in columns}, **measured}

    def summary(self, result: Result | None) -> dict[str, Any]:
        return captions.region_facts(result) if result and result.regions else {}


class Filtering(Stage):
    """Leaving out the objects that the user does not want."""

    def reconfigure(self, zones: Zones, thresholds: Thresholds) -> None:
        self._thresholds = thresholds

    def process(self, result: Result) -> Result:
        prediction = result.prediction.filtered(self._thresholds)
        return (
            result
            if prediction is result.prediction
            else result._replace(items=[Item(result.frame, prediction)])
        )


class Counting(Stage):
    """Tracking the frame's objects, and counting them. It outlasts a change of model."""

    def __init__(self, counter: Counter, continuous: bool) -> None:
        self._counter, self._continuous = counter, continuous

    @property
    def patience_s(self) -> float:
        return self._counter.patience_s

    def process(self, result: Result) -> Result:
        counts = self._counter.update(result.prediction, result.scene_s)
        self.undecided = self._counter.undecided
        return result._replace(counts=counts)

    def restart(self, frame: Frame) -> None:
        self._counter.cut(self._continuous and not frame.is_photo)

    def reconfigure(self, zones: Zones, thresholds: Thresholds) -> None:
        if zones != self._counter.zones:
            self._counter.rezone(zones)

    def cells(self, result: Result | None) -> dict[str, Any]:
        return captions.cells(self._counter.zones, result.counts if result else None)

    def summary(self, result: Result | None) -> dict[str, Any]:
        return captions.as_json(result.counts if result else None)
