"""Classifying frames until the source ends or something says stop."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from time import perf_counter

import numpy as np

from edge.errors import say
from edge.live.feed import Feed
from edge.live.figures import Period, Row, Tally
from edge.live.motion import Motion
from edge.live.steady import Steadier
from edge.model import Model, softmax
from edge.power.monitor import Monitor
from edge.preprocess import preprocess
from edge.sinks import Answer, Sink
from edge.sources import Frame

POLL_S = 0.1
JUDGE_CAMERA_AFTER_S = 2.0


@dataclass(frozen=True)
class Limits:
    frames: float = math.inf
    seconds: float = math.inf


class LiveLoop:
    def __init__(self, model: Model, feed: Feed, monitor: Monitor, on_motion: bool = False) -> None:
        self._model, self._feed, self._monitor = model, feed, monitor
        self._steadier = Steadier(feed.source.continuous)
        self._motion = Motion() if on_motion and feed.source.continuous else None
        self._scores = np.empty(0)
        self._tally, self._skipped_by_feed = Tally(), 0
        self._answer: Answer | None = None
        self._stopping = self._blamed_camera = False

    def stop(self) -> None:
        """Safe to call from a signal handler."""
        self._stopping = True

    def run(self, sinks: Sequence[Sink], limits: Limits) -> Period:
        tally = self._tally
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
                if frame is not None:
                    self._answer = self._classify(frame)
                    for sink in sinks:
                        sink.answer(self._answer)
                now_s = perf_counter()
                if now_s - start_s >= int(tally.whole.seconds) + 1:
                    self._end_period(now_s - start_s, sinks)
        finally:
            if tally.current.frames or tally.current.skipped:
                self._end_period(now_s - start_s, sinks)
        return tally.whole

    def _classify(self, frame: Frame) -> Answer:
        record, period = self._model.record, self._tally.current
        if self._motion is None or self._motion.needs_answer(frame):
            pixels = preprocess(frame.picture, record.size_px)
            start_s = perf_counter()
            logits = self._model.logits(pixels)
            inference_s = perf_counter() - start_s
            self._scores = softmax(logits)
            period.add_frame((perf_counter() - frame.captured_s) * 1000, inference_s * 1000)
        else:
            period.skipped += 1
        self._feed.resting = self._motion is not None and self._motion.still
        # A still frame counts as its twin did, so that the label settles as if all were classified.
        scores = self._steadier.update(self._scores, frame.captured_s)
        best = int(scores.argmax())
        return Answer(frame.picture, record.labels[best], float(scores[best]))

    def _end_period(self, elapsed_s: float, sinks: Sequence[Sink]) -> None:
        tally, monitor = self._tally, self._monitor
        skipped_by_feed = self._feed.skipped
        tally.current.skipped += skipped_by_feed - self._skipped_by_feed
        self._skipped_by_feed = skipped_by_feed
        period = tally.end_period(
            elapsed_s - tally.whole.seconds, self._feed.dropped, monitor.take_samples_w()
        )
        if not period.frames and not period.skipped:
            # The camera gave nothing, and an earlier answer must not pass for this second's.
            self._answer = None
        answer = self._answer
        row = Row(
            time=datetime.now().astimezone().isoformat(timespec="seconds"),
            label=answer.label if answer else None,
            score=answer.score if answer else None,
            fps=period.fps,
            latency_p50_ms=period.latency.percentile_ms(50),
            latency_p95_ms=period.latency.percentile_ms(95),
            inference_ms=period.inference.percentile_ms(50),
            dropped=period.dropped,
            power_w=period.power_w,
            joules_per_frame=tally.recent_joules_per_frame(),
            temperature_c=monitor.temperature_c,
            throttling=monitor.throttling,
            frames=period.frames,
            elapsed_s=elapsed_s,
            runtime=self._model.runtime,
            skipped=period.skipped,
        )
        for sink in sinks:
            sink.second(row)
        self._say_if_camera_limits(tally.whole)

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
