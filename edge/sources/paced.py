"""A file, or a stream that comes in segments, played at its own rate, as a camera would deliver it."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterable
from typing import Any

from edge.core.frame import Frame
from edge.core.protocols import Wanted
from edge.sources import always
from edge.sources.folder import Folder
from edge.sources.video import VideoFile

# A longer gap is a jump in the recorder's clock.
LONGEST_STEP_S = 10.0
# Of a step. Segments are played a little quickly, as the sender's clock may be, and more so while late.
USUAL_SHARE, LEAST_SHARE = 0.999, 0.8


class Paced:
    live = True

    def __init__(self, source: Folder | VideoFile) -> None:
        self._source = source
        self.name, self.fps, self.continuous = source.name, source.fps, source.continuous
        self._due_s = -LONGEST_STEP_S

    def read(self, wanted: Wanted = always) -> Frame | None:
        def wanted_when_due() -> bool:
            now_s = time.perf_counter()
            self._due_s = max(self._due_s + min(self._source.step_s, LONGEST_STEP_S), now_s)
            time.sleep(self._due_s - now_s)
            return wanted()

        return self._source.read(wanted_when_due)

    def close(self) -> None:
        self._source.close()


def paced_packets(packets: Iterable[Any]) -> Generator[Any, None, None]:
    """Seconds of HLS arrive at once, and all but their last frame would be dropped."""
    due_s = given_s = time.perf_counter()
    last = None
    for packet in packets:
        if packet is not None and packet.dts is not None:
            step_s = 0.0 if last is None else float((packet.dts - last) * packet.time_base)
            step_s, last = step_s if 0 < step_s < LONGEST_STEP_S else 0.0, packet.dts
            due_s, now_s = due_s + USUAL_SHARE * step_s, time.perf_counter()
            given_s = max(due_s, given_s + LEAST_SHARE * step_s, now_s)
            time.sleep(given_s - now_s)
        yield packet
