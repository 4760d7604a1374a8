"""From each frame's value to the value that holds, and from that to arrivals."""

from __future__ import annotations

from collections.abc import Collection

from edge.core.counts import selectors
from edge.core.results import UNKNOWN

SETTLE_FRAMES, STALE_AFTER_S = 3, 2.0


class Debouncer:
    def __init__(self, settle_s: float, continuous: bool) -> None:
        self._settle_s, self._continuous = settle_s, continuous
        self.settled: str | None = None
        self._candidate: str | None = None
        self._frames, self._since_s = 0, 0.0
        self._frames_without, self._confirmed_s = 0, 0.0

    def update(self, value: str, now_s: float, is_photo: bool = False) -> None:
        if value != self._candidate:
            self._candidate, self._frames, self._since_s = value, 0, now_s
        self._frames += 1
        held = self._frames >= SETTLE_FRAMES and now_s - self._since_s >= self._settle_s - 1e-6
        if held or is_photo or not self._continuous:
            self.settled = value
        if value == self.settled:
            self._frames_without, self._confirmed_s = 0, now_s
            return
        self._frames_without += 1
        # By frames too, or at a low --max-fps one stray frame would do it.
        if (
            self._frames_without >= SETTLE_FRAMES
            and now_s - self._confirmed_s > self._settle_s + STALE_AFTER_S
        ):
            self.settled = None  # It is long gone, though nothing else has settled.

    def withdraw(self) -> None:
        self.settled = self._candidate = None


class Arrivals:
    """Tells a value's arrival from its return after a spell of "unknown", or of no value at all."""

    def __init__(self, only: Collection[str], rearm_s: float, region: str | None = None) -> None:
        self._only, self._rearm_s, self._region = only, rearm_s, region
        self._present: str | None = None
        self._hidden_s = 0.0

    def is_one(self, previous: str | None, value: str | None, now_s: float) -> bool:
        """To be asked of every change."""
        if previous == self._present:
            self._hidden_s = now_s
        wanted = not self._only or not selectors(value or "", self._region).isdisjoint(self._only)
        if value is None or (value == UNKNOWN and not wanted):
            return False
        returned = value == self._present and now_s - self._hidden_s < self._rearm_s
        self._present = value
        return wanted and not returned
