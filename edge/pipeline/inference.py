"""Running the model on a frame, or on each of its regions, and smoothing what it says."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.core.counts import Region, Zones
from edge.core.frame import Frame, ModelInput, Picture
from edge.core.protocols import Cascade, Smoother
from edge.core.results import Prediction, Thresholds
from edge.imaging.cutting import cut
from edge.pipeline import captions
from edge.pipeline.motion import Motion, grid
from edge.pipeline.result import Item, Result
from edge.pipeline.zoom import Zoom
from edge.runtime.model import Model


@dataclass
class _Watched:
    """What is remembered of one region, or of the whole frame."""

    smoother: Smoother
    motion: Motion | None
    cascade: Cascade | None
    zoom: Zoom | None
    # None if the model must run on the next frame.
    latest: Prediction | None = None


class Inference:
    """The first stage, for one source. With `by_region`, each region is judged by itself."""

    def __init__(self, model: Model, continuous: bool, on_motion: bool, by_region: bool, zooms: bool) -> None:
        """One that `zooms` also spares the model the still frames, which only `on_motion` leaves out."""
        self.model, self._continuous, self._by_region = model, continuous, by_region
        self._on_motion, self._zooms = on_motion and continuous, zooms and continuous
        self._sees_motion, self._thresholds = self._on_motion or self._zooms, Thresholds()
        self._regions: Sequence[Region] = ()
        self._watched: dict[Region | None, _Watched] = {}

    def use(self, model: Model) -> None:
        """It forgets the frames so far."""
        self.model, self._watched = model, {region: self._watch(model, region) for region in self._watched}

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
