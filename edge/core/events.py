"""A settled change in what a camera sees, which is what triggers act on."""

from __future__ import annotations

from typing import Any, NamedTuple

from edge.core.counts import Change
from edge.core.results import Result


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

    def facts(self) -> dict[str, Any]:
        frame, prediction = self.result.frame, self.result.prediction
        position_s = frame.position_s and round(frame.position_s, 3)
        where = {"position_s": position_s, "file": frame.file}
        own = {name: value for name, value in self._asdict().items() if name not in ("result", "change")}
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
