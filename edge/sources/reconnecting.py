"""Any kind of camera, waited for when it is lost."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Protocol

from edge.errors import say
from edge.sources import Frame, NoCamera, NoFrameYet, Wanted, always

REOPEN_EVERY_S = 0.5


class Link(Protocol):
    name: str
    fps: float

    def read(self, wanted: Wanted) -> Frame | None:
        """None if no frame comes. May raise NoFrameYet."""

    def close(self) -> None: ...


class Reconnecting:
    live = True
    continuous = True

    def __init__(self, connect: Callable[[], Link | None], if_absent: str) -> None:
        self._connect, self._link = connect, connect()
        if self._link is None:
            raise NoCamera(if_absent)
        self.name, self.fps = self._link.name, self._link.fps

    def read(self, wanted: Wanted = always) -> Frame | None:
        if self._link is None:
            time.sleep(REOPEN_EVERY_S)
            self._link = self._connect()
        if self._link is not None:
            # One spoiled frame is no reason to reopen.
            if frame := self._link.read(wanted) or self._link.read(wanted):
                return frame
            say(f"Lost {self.name}. Waiting for it to come back.")
            self.close()
        raise NoFrameYet

    def close(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None
