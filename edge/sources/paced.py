"""A file played at its own rate, as a camera would deliver it."""

from __future__ import annotations

import time

from edge.sources import Frame, Source, Wanted, always


class Paced:
    live = True

    def __init__(self, source: Source) -> None:
        self._source = source
        self.name, self.fps, self.continuous = source.name, source.fps, source.continuous
        self._due_s = 0.0

    def read(self, wanted: Wanted = always) -> Frame | None:
        now_s = time.perf_counter()
        self._due_s = max(self._due_s + 1 / self.fps, now_s)
        time.sleep(self._due_s - now_s)
        return self._source.read(wanted)

    def close(self) -> None:
        self._source.close()
