"""A settled change in what a camera sees, which is what triggers act on."""

from __future__ import annotations

from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, NamedTuple

from edge.core.counts import Change
from edge.core.results import Result

# A picture is chosen within 2 s, and then has to be written.
PICTURE_WAIT_S = 4.5


class Photo(NamedTuple):
    jpeg: bytes
    # None if it could not be stored.
    path: Path | None


class Event(NamedTuple):
    time: str
    camera: str
    region: str | None
    key: str
    # None when no frames come, or no value holds.
    value: str | None
    previous: str | None
    # The one that settled the value, or an earlier one if the value is withdrawn.
    result: Result
    # If it is about one object. The value is then its class.
    change: Change | None = None
    # None unless the user has asked for pictures.
    picture: Future[Photo | None] | None = None

    def photo(self) -> Photo | None:
        """It waits until the picture has been chosen."""
        return self.picture.result() if self.picture and wait([self.picture], PICTURE_WAIT_S).done else None

    def facts(self) -> dict[str, Any]:
        frame, prediction = self.result.frame, self.result.prediction
        position_s = frame.position_s and round(frame.position_s, 3)
        where = {"position_s": position_s, "file": frame.file}
        own = {name: getattr(self, name) for name in self._fields[: self._fields.index("result")]}
        if self.change:
            return {"time": self.time, **_about_object(self.change, frame.picture.size), **where, **own}
        seen = dict(prediction.facts(), unknown=prediction.unknown, **where)
        # A withdrawn value has no frame behind it.
        seen = dict.fromkeys(seen) if self.value is None else seen
        return {"time": self.time, **seen, self.key: self.value, **own}


def _about_object(change: Change, size: tuple[int, int]) -> dict[str, Any]:
    label, score, xyxy, tracker_id = change.found
    box = [round(share * side, 1) for share, side in zip(xyxy, size * 2)]
    found = {
        "label": label,
        "score": round(score, 3),
        "tracker_id": tracker_id,
        "box": box,
        "size": list(size),
    }
    return {**found, **{name: getattr(change, name) for name in ("line", "direction", "total", "dwell_s")}}
