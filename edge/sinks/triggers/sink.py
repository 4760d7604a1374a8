"""Settling results into events, and acting on each event once, off the frame loop."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from edge.core.counts import LEAVE, Counts, selectors
from edge.core.errors import say
from edge.core.events import Event
from edge.core.protocols import Source
from edge.core.regions import parts
from edge.core.results import Result, Row
from edge.imaging.cutting import detached
from edge.live.clock import SceneClock
from edge.sinks.history.recorder import Recorder
from edge.sinks.triggers import Action, Held
from edge.sinks.triggers.liveness import Liveness
from edge.sinks.triggers.settle import Arrivals, Debouncer
from edge.util.worker import Worker

WATCH_EVERY_S, RETRY_EVERY_S = 0.1, 0.005
# How long the actions get to finish: ordinarily, and after a stop signal.
PATIENT_S, HURRIED_S = 5.0, 0.6


@dataclass
class _Channel:
    debouncer: Debouncer
    arrivals: dict[Action, Arrivals]
    told: Event | None = None


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


class Triggers:
    """A sink. Each key of each region settles by itself, and a detector's objects come settled."""

    def __init__(
        self,
        actions: Sequence[Action],
        source: Source,
        settle_s: float,
        rearm_s: float,
        camera: str,
        history: Recorder | None = None,
    ) -> None:
        self._workers = {action: Worker(action.name, action.backlog) for action in actions}
        self._source, self._camera, self._history = source, camera, history
        self._clock, self._liveness = SceneClock(source), Liveness()
        self._settle_s, self._rearm_s = settle_s, rearm_s
        self._channels: dict[tuple[str | None, str], _Channel] = {}
        self._latest: Result | None = None
        self._held: Held = {}
        self._counts: Counts | None = None
        self._lock, self._finished, self._released = threading.Lock(), threading.Event(), False
        if actions:
            threading.Thread(target=self._watch, name="Watching the loop", daemon=True).start()

    def result(self, result: Result) -> None:
        self._await_room(self._workers.values())
        while self._history and self._history.behind() and not (self._source.live or self._released):
            self._wait_a_little()
        with self._lock:
            self._liveness.heard_result()
            self._clock.advance(result.frame)
            if self._history:
                self._history.see(result, self._clock.now_s)
            self._latest, earlier, self._channels = result, self._channels, {}
            events, added = [], False
            for part in parts(result):
                for key, value in part.prediction.values().items():
                    added |= (part.region, key) not in earlier
                    channel = earlier.pop((part.region, key), None) or self._channel(part.region)
                    self._channels[part.region, key] = channel
                    channel.debouncer.update(value, self._clock.now_s, result.frame.is_photo)
                    events += self._news(channel, part, key)
            if added:
                for action, worker in self._workers.items():
                    worker.widen(action.backlog * len(parts(result)) + len(self._channels) - 1)
            # What is left is of regions, or of a mask's classes, that have gone.
            if events or added or earlier:
                self._tell([*self._withdrawals(earlier.values()), *events])
            if result.counts:
                self._tell_objects(result, result.counts)

    def ran(self) -> None:
        """The model has run, so the loop is at work, however many regions the frame has left."""
        self._liveness.heard_run()

    def second(self, row: Row) -> None:
        for action in self._workers:
            action.second(row)
        with self._lock:
            self._liveness.second(row)
            if self._history:
                self._history.second(row)
            if self._source.live and self._liveness.silent:
                self._withdraw()
            elif self._counts:
                self._show(self._counts)
            elif self._latest:
                measures = {part.region: part.prediction.measures() for part in parts(self._latest)}
                if any(measures.values()):
                    self._broadcast(lambda action: action.measured(measures))

    def _channel(self, region: str | None) -> _Channel:
        return _Channel(
            Debouncer(self._settle_s, self._source.continuous),
            {
                each: Arrivals(each.only, self._rearm_s, region)
                for each in self._workers
                if each.only is not None
            },
        )

    def _await_room(self, workers: Collection[Worker]) -> None:
        while self._worth_waiting_for(worker for worker in workers if worker.full):
            if self._history:
                # The action may be waiting for a picture, and that for more frames.
                self._history.hurry()
            self._wait_a_little()

    def _wait_a_little(self) -> None:
        self._liveness.heard_result()
        time.sleep(RETRY_EVERY_S)

    def _worth_waiting_for(self, workers: Iterable[Worker]) -> bool:
        """A file can wait for an action that makes progress, and so loses no event. A camera cannot."""
        can_wait = not (self._source.live or self._released)
        return can_wait and any(worker.job_age_s < PATIENT_S for worker in workers)

    def _watch(self) -> None:
        """Every runtime lets go of the GIL while it computes, so this thread runs while one hangs."""
        while not self._finished.wait(WATCH_EVERY_S):
            with self._lock:
                released = self._liveness.hung and self._withdraw()
            if released:
                say("Warning: the model has stopped responding. The triggers are released until it goes on.")

    def _withdraw(self) -> bool:
        """Whether any value held."""
        if events := self._withdrawals(self._channels.values()):
            self._tell(events)
        if self._history:
            self._history.pause()
        counted = self._counts is not None
        if counted:
            self._show(None)
        return counted or bool(events)

    def _withdrawals(self, channels: Iterable[_Channel]) -> list[tuple[_Channel, Event]]:
        events = []
        for channel in channels:
            if channel.told and channel.told.value is not None:
                channel.debouncer.withdraw()
                events += self._news(channel, channel.told.result, channel.told.key)
        return events

    def _news(self, channel: _Channel, result: Result, key: str) -> list[tuple[_Channel, Event]]:
        """Its event, if its value has changed."""
        previous, value = channel.told.value if channel.told else None, channel.debouncer.settled
        if value == previous:
            return []
        if result.region:
            result = result._replace(frame=result.frame._replace(picture=detached(result.frame.picture)))
        channel.told = Event(_now(), self._camera, result.region, key, value, previous, result)
        return [(channel, channel.told)]

    def _tell(self, events: Iterable[tuple[_Channel, Event]]) -> None:
        held: Held = {}
        for (region, key), channel in self._channels.items():
            if region:
                held.setdefault(region, {})[key] = channel.told
        if held or self._held:
            self._held = held
            self._broadcast(lambda action: action.holding(held))
        for channel, event in events:
            event = self._recorded(event)
            for action in self._workers:
                arrivals = channel.arrivals.get(action)
                if arrivals is None or arrivals.is_one(event.previous, event.value, self._clock.now_s):
                    self._submit(action, partial(action.changed, event))

    def _tell_objects(self, result: Result, counts: Counts) -> None:
        if (
            counts.changes
            or self._counts is None
            or (counts.inside, counts.zones) != (self._counts.inside, self._counts.zones)
        ):
            self._show(counts)
        self._counts = counts
        for change in counts.changes:
            label = change.found.label
            event = Event(_now(), self._camera, change.region, change.key, label, None, result, change)
            event = self._recorded(event)
            names = selectors(label, change.region or change.line, change.direction)
            for action in self._workers:
                only = action.only
                if only is None or (change.key != LEAVE and (not only or names.intersection(only))):
                    self._submit(action, partial(action.changed, event))

    def _recorded(self, event: Event) -> Event:
        return self._history.record(event) if self._history else event

    def _show(self, counts: Counts | None) -> None:
        self._counts = counts
        self._broadcast(lambda action: action.counted(counts))

    def _broadcast(self, tell: Callable[[Action], None]) -> None:
        for action in self._workers:
            if action.shows_counts:
                self._submit(action, partial(tell, action))

    def _submit(self, action: Action, job: Callable[[], None]) -> None:
        """One frame may hold more events than the action's backlog."""
        worker = self._workers[action]
        self._await_room([worker])
        if not self._finished.is_set():
            worker.submit(job)

    def release(self) -> None:
        """At a stop signal, from any thread: it must not wait for a loop that may hang."""
        self._released = True
        self.close()

    def close(self) -> None:
        with self._lock:
            if not self._finished.is_set():
                self._finished.set()
                if self._history:
                    self._history.finish()
                for action, worker in self._workers.items():
                    worker.finish(action.close)
        deadline_s = time.monotonic() + (HURRIED_S if self._released else PATIENT_S)
        try:
            for worker in self._workers.values():
                while not worker.wait(WATCH_EVERY_S):
                    if time.monotonic() > deadline_s and not self._worth_waiting_for([worker]):
                        break
        finally:
            for action, worker in self._workers.items():
                if not worker.wait(0):
                    action.abandon()
