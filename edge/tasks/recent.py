"""The last few frames, over which predictions are smoothed."""

from __future__ import annotations

from collections import deque
from typing import Generic, TypeVar

FRAMES = 5
FORGET_AFTER_S = 1.0
T = TypeVar("T")


class Recent(Generic[T]):
    def __init__(self, continuous: bool) -> None:
        """Unrelated pictures, such as a folder's, are each judged alone."""
        self._kept: deque[tuple[float, T]] = deque(maxlen=FRAMES if continuous else 1)

    def add(self, latest: T, captured_s: float) -> list[T]:
        """Gives those that are still recent, the latest last."""
        self._kept.append((captured_s, latest))
        while captured_s - self._kept[0][0] > FORGET_AFTER_S:
            self._kept.popleft()
        return [each for _, each in self._kept]
