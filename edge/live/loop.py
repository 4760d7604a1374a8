"""Running a model on frames until the source ends or something says stop."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

from edge.core.counts import Zones
from edge.core.errors import say
from edge.core.results import Thresholds
from edge.live.feed import Feed
from edge.live.figures import Period, Tally, figures_row
from edge.pipeline.build import Pipeline
from edge.pipeline.captions import caption
from edge.pipeline.result import Result, Sink
from edge.runtime.model import Model
from edge.system.power.monitor import Monitor

POLL_S = 0.1
JUDGE_CAMERA_AFTER_S, JUDGE_SCENE_AFTER_S = 2.0, 5.0
UNKNOWN_SCENE_SHARE, UNKNOWN_SCENE_FRAMES = 0.9, 5


class Limits(NamedTuple):
    frames: float = math.inf
    seconds: float = math.inf


class LiveLoop:
    def __init__(
        self,
        pipeline: Pipeline,
        current: Callable[[], Model],
        feed: Feed,
        monitor: Monitor,
        metered: bool = True,
    ) -> None:
        """`current` is asked for the model before each frame. The board's watts are its own if `metered`."""
        self._metered = metered
        self._pipeline, self._current, self._feed, self._monitor = pipeline, current, feed, monitor
        self._wanted = pipeline.zones, pipeline.thresholds
        # The last frame's, for the summary.
        self.last: Result | None = None
        self.tally, self._skipped_by_feed = Tally(), 0
        self._latest: Result | None = None
        self._stopping = self._blamed_camera = self._blamed_scene = self._advised = False

    def stop(self) -> None:
        """From any thread."""
        self._stopping = True

    def reconfigure(self, zones: Zones, thresholds: Thresholds) -> None:
        """From any thread. They apply from the next frame, and the sinks learn of them from its result."""
        self._wanted = zones, thresholds

    def run(
        self,
        sinks: Sequence[Sink],
        limits: Limits,
        wants_heat: Callable[[], bool] = bool,
        ran: Callable[[], object] = bool,
    ) -> None:
        """`wants_heat` is asked before each frame, and `ran` is called after each run of the model."""
        tally, pipeline, inference = self.tally, self._pipeline, self._pipeline.inference
        if self._metered:
            self._monitor.start()
        self._feed.start()
        start_s = now_s = perf_counter()
        try:
            while not (
                self._stopping
                or self._feed.ended
                or tally.whole.frames + tally.current.frames >= limits.frames
                or now_s - start_s >= limits.seconds
            ):
                frame = self._feed.take(POLL_S)
                tally.current.waited_s += perf_counter() - now_s
                if (model := self._current()) is not inference.model:
                    inference.use(model)
                if frame is not None:
                    if (wanted := self._wanted) != (pipeline.zones, pipeline.thresholds):
                        pipeline.reconfigure(*wanted)
                    self._latest = self.last = result = pipeline.process(frame, (), wants_heat(), ran)
                    tally.current.add_frame(result.fresh, (perf_counter() - frame.captured_s) * 1000)
                    self._feed.resting = inference.still
                    for sink in sinks:
                        sink.result(result)
                now_s = perf_counter()
                if now_s - start_s >= int(tally.whole.seconds) + 1:
                    self._end_period(now_s - start_s, sinks)
            if rest := self.last and pipeline.flush(self.last):
                for sink in sinks:
                    sink.result(rest)
        finally:
            if tally.current.frames or tally.current.skipped:
                self._end_period(now_s - start_s, sinks)
        self._say_if_scene_is_unknown(tally.whole)

    def _end_period(self, elapsed_s: float, sinks: Sequence[Sink]) -> None:
        tally, monitor = self.tally, self._monitor
        skipped_by_feed = self._feed.skipped
        tally.current.skipped += skipped_by_feed - self._skipped_by_feed
        self._skipped_by_feed = skipped_by_feed
        period = tally.end_period(
            elapsed_s - tally.whole.seconds,
            self._feed.dropped,
            monitor.take_samples_w() if self._metered else [],
        )
        if not period.frames and not period.skipped:
            # The camera gave nothing, and an earlier prediction must not pass for this second's.
            self._latest = None
        result, model, recent = self._latest, self._pipeline.inference.model, tally.recent()
        predictions = [item.prediction for item in result.items] if result else []
        judged = [each.unknown for each in predictions] or [None]
        unknown = None if None in judged else sum(map(bool, judged)) / len(judged)
        row = replace(
            figures_row(period, recent, monitor, elapsed_s, [model]),
            caption=caption(result) if result else None,
            cells=self._pipeline.cells(result) if result else dict.fromkeys(self._pipeline.cells(self.last)),
            unknown=period.unknown_share if period.frames or unknown is None else unknown,
            zones=self._pipeline.zones,
        )
        for sink in sinks:
            sink.second(row)
        self._say_if_camera_limits(tally.whole)
        advice = next(filter(None, (each.advice for each in predictions)), None)
        if period.advised > period.frames / 2 and advice and not self._advised:
            self._advised = True
            say(advice)
        if recent.seconds >= JUDGE_SCENE_AFTER_S:
            self._say_if_scene_is_unknown(recent)

    def _say_if_scene_is_unknown(self, period: Period) -> None:
        least = max(UNKNOWN_SCENE_FRAMES, UNKNOWN_SCENE_SHARE * period.frames)
        if period.unknown - period.advised >= least and not self._blamed_scene:
            self._blamed_scene = True
            say(
                "Nearly every frame is unknown: this scene differs from the training photos. Teach it "
                "what is here, with --web or `smobilenet teach`; or take the best guess, with --no-unknown."
            )

    def _say_if_camera_limits(self, whole: Period) -> None:
        if self._blamed_camera or not self._feed.source.live or whole.seconds < JUDGE_CAMERA_AFTER_S:
            return
        unused = whole.dropped + whole.skipped
        if whole.frames and whole.waited_s > 0.25 * whole.seconds and unused < 0.1 * whole.frames:
            self._blamed_camera = True
            say(
                f"The camera limits FPS, not the model: it gives {whole.fps:.0f} frames a second, and "
                f"the model waits for it {whole.waited_s / whole.seconds:.0%} of the time."
            )
