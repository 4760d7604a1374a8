"""Running a model on frames until the source ends or something says stop."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from datetime import datetime
from time import perf_counter
from typing import Any, NamedTuple

from edge.core.counts import Region, Zones
from edge.core.errors import say
from edge.core.protocols import Counter, Sink
from edge.core.regions import parts
from edge.core.results import Result, Row, Thresholds
from edge.live.counts import caption, cells, region_cells
from edge.live.feed import Feed
from edge.live.figures import Period, Tally
from edge.live.predictor import Predictor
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
        current: Callable[[], Model],
        feed: Feed,
        monitor: Monitor,
        on_motion: bool = False,
        thresholds: Thresholds = Thresholds(),  # noqa: B008 - It is immutable.
        counter: Counter | None = None,
        regions: Sequence[Region] = (),
    ) -> None:
        """`current` is asked for the model before each frame."""
        self._current, self._feed, self._monitor = current, feed, monitor
        self._predictor = Predictor(current(), feed.source, thresholds, on_motion, counter, regions)
        self._wanted = self._predictor.zones, thresholds
        # The last frame's, for the summary.
        self.last: Result | None = None
        self._tally, self._skipped_by_feed = Tally(), 0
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
    ) -> Period:
        """`wants_heat` is asked before each frame, and `ran` is called after each run of the model."""
        tally, predictor = self._tally, self._predictor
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
                if (model := self._current()) is not predictor.model:
                    predictor.use(model)
                if frame is not None:
                    if (wanted := self._wanted) != (predictor.zones, predictor.thresholds):
                        predictor.reconfigure(*wanted)
                    self._latest = self.last = result = predictor.predict(
                        frame, tally.current, wants_heat(), ran
                    )
                    self._feed.resting = predictor.still
                    for sink in sinks:
                        sink.result(result)
                now_s = perf_counter()
                if now_s - start_s >= int(tally.whole.seconds) + 1:
                    self._end_period(now_s - start_s, sinks)
        finally:
            if tally.current.frames or tally.current.skipped:
                self._end_period(now_s - start_s, sinks)
        self._say_if_scene_is_unknown(tally.whole)
        return tally.whole

    def _end_period(self, elapsed_s: float, sinks: Sequence[Sink]) -> None:
        tally, monitor = self._tally, self._monitor
        skipped_by_feed = self._feed.skipped
        tally.current.skipped += skipped_by_feed - self._skipped_by_feed
        self._skipped_by_feed = skipped_by_feed
        period = tally.end_period(
            elapsed_s - tally.whole.seconds, self._feed.dropped, monitor.take_samples_w()
        )
        if not period.frames and not period.skipped:
            # The camera gave nothing, and an earlier prediction must not pass for this second's.
            self._latest = None
        result, model, recent = self._latest, self._predictor.model, tally.recent()
        latest = result.prediction if result else None
        judged = [each.prediction.unknown for each in parts(result)] if result else [None]
        unknown = None if None in judged else sum(map(bool, judged)) / len(judged)
        row = Row(
            time=datetime.now().astimezone().isoformat(timespec="seconds"),
            caption=caption(result) if result else None,
            cells=self._cells(result) if result else dict.fromkeys(self._cells(self.last)),
            fps=period.fps,
            latency_p50_ms=period.latency.percentile_ms(50),
            latency_p95_ms=period.latency.percentile_ms(95),
            inference_ms=period.inference.percentile_ms(50),
            dropped=period.dropped,
            power_w=period.power_w,
            joules_per_frame=recent.joules_per_frame,
            temperature_c=monitor.temperature_c,
            throttling=monitor.throttling,
            frames=period.frames,
            elapsed_s=elapsed_s,
            runtime=model.runtime,
            skipped=period.skipped,
            unknown=period.unknown_share if period.frames or unknown is None else unknown,
            model=model.name,
            zones=self._predictor.zones,
        )
        for sink in sinks:
            sink.second(row)
        self._say_if_camera_limits(tally.whole)
        if period.advised > period.frames / 2 and latest and latest.advice and not self._advised:
            self._advised = True
            say(latest.advice)
        if recent.seconds >= JUDGE_SCENE_AFTER_S:
            self._say_if_scene_is_unknown(recent)

    def _cells(self, result: Result | None) -> dict[str, Any]:
        task, zones = self._predictor.model.task, self._predictor.zones
        if zones.regions and not task.counter:
            return region_cells(zones.regions, result)
        counted = cells(zones, result.counts if result else None) if task.counter else {}
        facts = result.prediction.facts() if result else {}
        measures = result.prediction.measures() if result else []
        measured = {
            f"measure:{name}": float(value) for name, value, _ in measures if name not in task.columns
        }
        return {**counted, **{column: facts.get(column) for column in task.columns}, **measured}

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
