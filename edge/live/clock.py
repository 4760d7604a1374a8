"""The time in the scene."""

from __future__ import annotations

import math
import time

from edge.core.frame import Frame
from edge.core.protocols import Source


class SceneClock:
    """Seconds in the scene, which never go back. A file may be read far faster than it was filmed."""

    def __init__(self, source: Source) -> None:
        self._source, self._stamp_s, self.now_s = source, math.inf, 0.0

    def advance(self, frame: Frame) -> None:
        if not self._source.continuous:
            return  # Nothing tells how far apart a folder's pictures are.
        stamp_s = frame.position_s
        if stamp_s is None:
            stamp_s = time.monotonic() if self._source.live else math.inf
        # A clip that repeats jumps back, and some files have no times.
        self.now_s += stamp_s - self._stamp_s if self._stamp_s < stamp_s < math.inf else 1 / self._source.fps
        self._stamp_s = stamp_s
