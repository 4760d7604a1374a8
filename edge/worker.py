"""Slow work, done away from the frame loop."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

from edge.errors import say


class Worker:
    """Does jobs in order. Beyond `backlog` the oldest are dropped, and a failure only gets a warning."""

    def __init__(self, name: str, backlog: int, may_drop: bool = False) -> None:
        self._name = name
        self._warned: set[str] = {"backlog"} if may_drop else set()
        self._jobs: deque[Callable[[], object]] = deque(maxlen=backlog)
        self._changed, self._finishing = threading.Condition(), False
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object]) -> None:
        with self._changed:
            if len(self._jobs) == self._jobs.maxlen:
                self._warn("backlog", "cannot keep up, and leaves some out")
            self._jobs.append(job)
            self._changed.notify()

    def finish(self, last_job: Callable[[], object]) -> None:
        with self._changed:
            self._jobs = deque([*self._jobs, last_job])
            self._finishing = True
            self._changed.notify()

    def wait(self, timeout_s: float) -> bool:
        """Whether it has finished."""
        self._thread.join(max(0.0, timeout_s))
        return not self._thread.is_alive()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._finishing)
                if not self._jobs:
                    return
                job = self._jobs.popleft()
            try:
                job()
            except Exception as error:
                self._warn(type(error).__name__, f"failed ({error})")

    def _warn(self, kind: str, what: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            say(f"Warning: {self._name} {what}. Classifying goes on.")
