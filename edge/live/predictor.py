"""From a source's frames to smoothed results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np

from edge.core.counts import Region, Zones
from edge.core.frame import Frame, Picture
from edge.core.protocols import Cascade, Counter, Smoother, Source
from edge.core.regions import ByRegion
from edge.core.results import Prediction, Result, Thresholds
from edge.imaging.cutting import cut
from edge.imaging.preprocessing import preprocess
from edge.live.clock import SceneClock
from edge.live.figures import Period
from edge.live.motion import Motion, grid
from edge.runtime.model import Model


@dataclass
class _Watched:
    """What is remembered of one region, or of the whole frame."""

    smoother: Smoother
    motion: Motion | None
    cascade: Cascade | None
    # None if the model must run on the next frame.
    latest: Prediction | None = None
    heat: np.ndarray | None = None


class Predictor:
    """For one source. A detector sees the whole frame, and any other model sees each region alone."""

    def __init__(
        self,
        model: Model,
        source: Source,
        thresholds: Thresholds,
        on_motion: bool = False,
        counter: Counter | None = None,
        regions: Sequence[Region] = (),
    ) -> None:
        """A `counter` brings its own zones, in place of `regions`."""
        self._source, self.thresholds = source, thresholds
        self._on_motion = on_motion and source.continuous
        self._counter, self._clock = counter, SceneClock(source)
        self.zones = counter.zones if counter else Zones(regions=tuple(regions))
        self._ran_last: _Watched | None = None
        self._file: str | None = None
        self._inference_s = 0.0
        self.use(model)

    def use(self, model: Model) -> None:
        """Only the objects and their counts are kept from the model before."""
        self.model = model
        self._watched: dict[Region | None, _Watched] = {}
        self.reconfigure(self.zones, self.thresholds)

    def reconfigure(self, zones: Zones, thresholds: Thresholds) -> None:
        """Between frames. A line or a region keeps its state if its name and its place stay the same."""
        if self._counter and zones != self.zones:
            self._counter.rezone(zones)
        if thresholds != self.thresholds:
            for watched in self._watched.values():
                watched.latest = None
        self.zones, self.thresholds = zones, thresholds
        self._regions = () if self._counter else zones.regions
        places: Sequence[Region | None] = self._regions or [None]
        self._watched = {region: self._watched.get(region) or self._watch(region) for region in places}

    def _watch(self, region: Region | None) -> _Watched:
        smoother = self.model.task.smoother(self._source.continuous)
        return _Watched(smoother, Motion(region) if self._on_motion else None, self.model.cascade())

    @property
    def still(self) -> bool:
        return all(each.motion and each.motion.still for each in self._watched.values())

    def predict(
        self, frame: Frame, period: Period, with_heat: bool = False, ran: Callable[[], object] = bool
    ) -> Result:
        """`ran` is called after each run of the model, as a frame of many regions may take seconds."""
        model, output, counter = self.model, self.model.backend.output, self._counter
        if frame.file != self._file or frame.is_photo:
            self._file = frame.file
            self.use(model)
            if counter:
                counter.cut(continuous=not frame.is_photo)
        cells = grid(frame.picture, self._regions) if self._on_motion else np.empty(0)
        results: list[Result] = []
        decoded, self._inference_s, done_s = [], 0.0, 0.0
        for (region, watched), part in zip(self._watched.items(), cut(frame, self._regions)):
            regardless = watched.latest is None or bool(counter and counter.undecided)
            if watched.motion is None or watched.motion.needs_inference(cells, frame.captured_s, regardless):
                # A heat map needs the large input.
                cascade = None if with_heat else watched.cascade
                large = partial(self._run, model, part.picture)
                if cascade and model.small:
                    captured_s = frame.captured_s if self._source.continuous else None
                    watched.latest = cascade.answer(self._run(model.small, part.picture), large, captured_s)
                else:
                    watched.latest = large()
                decoded.append(watched.latest)
                watched.heat, self._ran_last, done_s = None, None if cascade else watched, perf_counter()
                ran()
            # A still picture repeats its last prediction, so that events settle as if none were skipped.
            smoothed = watched.smoother.update(watched.latest, frame.captured_s)
            # The backend holds the outputs of its last run only.
            if with_heat and self._ran_last is watched:
                watched.heat = model.postprocessor.heat(output, smoothed)
            results.append(Result(part, smoothed, region.name if region else None, watched.heat))
        if decoded:
            period.add_frame(decoded, (done_s - frame.captured_s) * 1000, self._inference_s * 1000)
        else:
            period.skipped += 1
        if counter:
            self._clock.advance(frame)
            return results[0]._replace(counts=counter.update(results[0].prediction, self._clock.now_s))
        return Result(frame, ByRegion(dict(zip(self._regions, results)))) if self._regions else results[0]

    def _run(self, model: Model, picture: Picture) -> Prediction:
        model_input = preprocess(picture, model.metadata.input)
        start_s = perf_counter()
        model.run(model_input.pixels)
        self._inference_s += perf_counter() - start_s
        return model.postprocessor.decode(model.backend.output, model_input, self.thresholds)
