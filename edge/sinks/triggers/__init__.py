"""Acting on a settled change of label: once, and off the frame loop."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from edge.live.figures import Row
from edge.sinks import Answer
from edge.sources import Source
from edge.worker import Worker

SETTLE_FRAMES, STALE_AFTER_S = 3, 2.0
# How long the actions get to finish: at the end of a file, and after a stop signal.
PATIENT_S, HURRIED_S = 5.0, 0.6


class Change(NamedTuple):
    time: str
    # None when no frames come, or no label holds.
    answer: Answer | None
    previous: str | None

    def facts(self) -> dict[str, Any]:
        names = ("label", "best_guess", "score", "unknown")
        known = {name: self.answer and getattr(self.answer, name) for name in names}
        return {"time": self.time, **known, "previous": self.previous}


class Action:
    """Each has a thread to itself, and may take its time or raise."""

    name: str
    # How many changes may wait for it.
    backlog = 32
    # If it has these, it hears only of changes to a label: to one of them, unless there are none.
    only: Collection[str] | None = None

    def wants(self, change: Change) -> bool:
        if self.only is None:
            return True
        return change.answer is not None and (not self.only or change.answer.label in self.only)

    def changed(self, change: Change) -> None:
        raise NotImplementedError

    def second(self, row: Row) -> None:
        """Called on the frame loop, unlike the others."""

    def close(self) -> None:
        pass

    def abandon(self) -> None:
        """It has not finished in time, and the camera is about to exit."""


class Triggers:
    def __init__(self, actions: Sequence[Action], source: Source, settle_s: float) -> None:
        self._workers = {action: Worker(action.name, action.backlog) for action in actions}
        self._source, self._settle_s = source, settle_s
        self._settled: str | None = None
        self._candidate: str | None = None
        self._frames, self._since_s, self._answered_s = 0, 0.0, 0.0
        self._now_s = self._confirmed_s = 0.0
        self._patience_s, self._finished = PATIENT_S, False

    def answer(self, answer: Answer) -> None:
        source, self._answered_s = self._source, time.monotonic()
        # A file may be read far faster than it was filmed.
        self._now_s = self._answered_s if source.live else self._now_s + 1 / source.fps
        if answer.label != self._candidate:
            self._candidate, self._frames, self._since_s = answer.label, 0, self._now_s
        self._frames += 1
        held = self._frames >= SETTLE_FRAMES and self._now_s - self._since_s >= self._settle_s - 1e-6
        if answer.label != self._settled and (held or not source.continuous):
            self._fire(answer)
        if answer.label == self._settled:
            self._confirmed_s = self._now_s
        elif self._settled is not None and self._now_s - self._confirmed_s > self._settle_s + STALE_AFTER_S:
            self._fire(None)  # It is long gone, though nothing else has settled.

    def second(self, row: Row) -> None:
        for action in self._workers:
            action.second(row)
        silent = (
            self._source.live and row.label is None and time.monotonic() - self._answered_s > STALE_AFTER_S
        )
        if silent and self._settled is not None:
            self._candidate = None
            self._fire(None)

    def _fire(self, answer: Answer | None) -> None:
        change = Change(datetime.now().astimezone().isoformat(timespec="milliseconds"), answer, self._settled)
        self._settled = answer.label if answer else None
        for action, worker in self._workers.items() if not self._finished else ():
            if action.wants(change):
                worker.submit(partial(action.changed, change))

    def release(self) -> None:
        """At a stop signal, from any thread: it must not wait for a loop that may hang."""
        self._patience_s = HURRIED_S
        self._finish()

    def _finish(self) -> None:
        finished, self._finished = self._finished, True
        for action, worker in self._workers.items() if not finished else ():
            worker.finish(action.close)

    def close(self) -> None:
        self._finish()
        deadline_s = time.monotonic() + self._patience_s
        for action, worker in self._workers.items():
            if not worker.wait(deadline_s - time.monotonic()):
                action.abandon()
