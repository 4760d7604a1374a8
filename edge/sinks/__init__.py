"""Where answers and figures go, one kind a file."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from edge.live.figures import Row
from edge.preprocess import Picture


class Answer(NamedTuple):
    picture: Picture
    label: str
    score: float


class Sink(Protocol):
    """Called on the frame loop, so it must be quick, and must not raise."""

    def answer(self, answer: Answer) -> None: ...

    def second(self, row: Row) -> None: ...

    def close(self) -> None: ...
