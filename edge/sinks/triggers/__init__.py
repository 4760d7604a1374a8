"""Acting on settled changes in what a camera sees, one action a file."""

from __future__ import annotations

from collections.abc import Collection

from edge.core.counts import Counts
from edge.core.events import Event
from edge.core.results import Row


class Action:
    """Each has a thread to itself, and may take its time or raise."""

    name: str
    # How many events may wait for it.
    backlog = 32
    # If it has these, it hears only of arrivals: of one of them, unless there are none.
    only: Collection[str] | None = None
    shows_counts = False

    def changed(self, event: Event) -> None:
        raise NotImplementedError

    def counted(self, counts: Counts | None) -> None:
        """If it `shows_counts`: when they change, and every second. None when they are withdrawn."""

    def second(self, row: Row) -> None:
        """Called on the frame loop, unlike the others."""

    def close(self) -> None:
        pass

    def abandon(self) -> None:
        """It has not finished in time, and the camera is about to exit."""
