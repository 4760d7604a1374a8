"""From a source's frames to smoothed results."""

from __future__ import annotations

from time import perf_counter

from edge.core.frame import Frame
from edge.core.protocols import Counter, Source
from edge.core.results import Prediction, Result, Thresholds
from edge.imaging.preprocessing import preprocess
from edge.live.clock import SceneClock
from edge.live.figures import Period
from edge.live.motion import Motion
from edge.runtime.model import Model


class Predictor:
    """For one source."""

    def __init__(
        self,
        model: Model,
        source: Source,
        thresholds: Thresholds,
        on_motion: bool = False,
        counter: Counter | None = None,
    ) -> None:
        self._source, self._thresholds, self._on_motion = source, thresholds, on_motion
        self._counter, self._clock = counter, SceneClock(source)
        self.use(model)

    def use(self, model: Model) -> None:
        """Only the objects and their counts are kept from the model before."""
        self.model, self._smoother = model, model.task.smoother(self._source.continuous)
        self._motion = Motion() if self._on_motion and self._source.continuous else None
        self._latest: Prediction | None = None

    @property
    def still(self) -> bool:
        return self._motion is not None and self._motion.still

    def predict(self, frame: Frame, period: Period, with_heat: bool = False) -> Result:
        model, output = self.model, self.model.backend.output
        if counter := self._counter:
            self._clock.advance(frame)
        if self._motion is None or self._motion.needs_inference(frame, bool(counter and counter.undecided)):
            model_input = preprocess(frame.picture, model.metadata.input)
            start_s = perf_counter()
            model.run(model_input.pixels)
            inference_s = perf_counter() - start_s
            self._latest = model.postprocessor.decode(output, model_input, self._thresholds)
            period.add_frame(self._latest, (perf_counter() - frame.captured_s) * 1000, inference_s * 1000)
        else:
            period.skipped += 1
        # A still frame repeats the last prediction, so that events settle as if none were skipped.
        smoothed = self._smoother.update(self._latest, frame.captured_s)
        heat = model.postprocessor.heat(output, smoothed) if with_heat else None
        counts = counter.update(smoothed, self._clock.now_s) if counter else None
        return Result(frame, smoothed, heat=heat, counts=counts)
