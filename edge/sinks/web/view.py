"""What the page shows: handed over by the frame loop, and encoded only for a viewer who asks."""

from __future__ import annotations

import base64
import math
import threading
import time
from collections import deque
from typing import Any, NamedTuple

from edge.core.regions import ByRegion
from edge.core.results import Result, Row
from edge.imaging.preprocessing import as_jpeg, as_png
from edge.live.counts import as_json, caption
from edge.sinks.overlay import Mark, key_of, layer_of, marks

MOST_FPS, WATCHED_FOR_S, WAIT_S = 15, 1.0, 1.0
# A picture is stale after this long, and after this many of the gaps between a slow camera's frames.
SILENT_S, SILENT_GAPS = 2.0, 2.5
HISTORY_ROWS, SHOWN_PX = 120, 800
# The browser stretches a layer, which is smooth and slow to compress.
LAYER_PX = 400


class Shown(NamedTuple):
    number: int
    result: Result | None


class View:
    """A sink. A viewer asks for one picture at a time, so a slow one gets fewer, and a stalled one none."""

    def __init__(self) -> None:
        self.shown = Shown(0, None)
        self._rows: deque[Row] = deque(maxlen=HISTORY_ROWS)
        self._changed, self._encoding = threading.Condition(), threading.Lock()
        self._watched_until_s = self._due_s = self._heard_s = self._gap_s = 0.0
        self._watched = self._due = False
        self._encoded: tuple[int, dict[str, Any] | None] = 0, None

    def wants_heat(self) -> bool:
        """Whether a viewer will be shown the next result."""
        now_s = time.monotonic()
        self._watched = now_s <= self._watched_until_s
        self._due = self._watched and now_s >= self._due_s
        if self._due:
            self._due_s = max(self._due_s + 1 / MOST_FPS, now_s)
        return self._due

    def result(self, result: Result) -> None:
        now_s = time.monotonic()
        self._gap_s, self._heard_s = now_s - (self._heard_s or now_s), now_s
        if self._due or not self._watched:
            self._show(result)

    def second(self, row: Row) -> None:
        with self._changed:
            self._rows.append(row)
        silent = time.monotonic() - self._heard_s > max(SILENT_S, SILENT_GAPS * self._gap_s)
        if row.caption is None and silent and self.shown.result is not None:
            self._show(None)

    def close(self) -> None:
        self._show(None)

    def _show(self, result: Result | None) -> None:
        with self._changed:
            self.shown = Shown(self.shown.number + 1, result)
            self._changed.notify_all()

    def next(self, after: int) -> dict[str, Any]:
        """Waits a little for a picture other than number `after`."""
        with self._changed:
            self._watched_until_s = time.monotonic() + WAIT_S + WATCHED_FOR_S
            self._changed.wait_for(lambda: self.shown.number != after, WAIT_S)
            self._watched_until_s = time.monotonic() + WATCHED_FOR_S
            shown = self.shown
        with self._encoding:
            if self._encoded[0] != shown.number:
                self._encoded = shown.number, described(shown.result) if shown.result else None
            frame = self._encoded[1]
        return {"number": shown.number, "frame": frame}

    def figures(self, since_s: float) -> dict[str, Any]:
        with self._changed:
            rows = [row for row in self._rows if row.elapsed_s > since_s]
        return {"rows": [row.columns() for row in rows], "seeing": self.shown.result is not None}


def described(result: Result) -> dict[str, Any]:
    """A frame, or one region's crop."""
    prediction, picture = result.prediction, result.frame.picture
    width, height = (max(1, side * LAYER_PX // max(picture.size)) for side in picture.size)
    layer = layer_of(result, (width, height))
    frame = {
        **_judged(result),
        "picture": _data_url("jpeg", as_jpeg(picture, 75, SHOWN_PX)),
        "layer": layer and _data_url("png", as_png(layer.pixels, compress_level=1)),
        "key": key_of(result, layer),
        "region": result.region,
    }
    if isinstance(prediction, ByRegion):
        regions = {name: {**_judged(each), "xyxy": xyxy} for (name, xyxy), each in prediction.results.items()}
        frame.update(regions=regions, counts=prediction.counts(), order=list(regions))
    elif result.counts:
        frame.update(as_json(result.counts))
    else:
        return frame
    return {**frame, "marks": list(map(_mark, marks(result)))}


def _mark(mark: Mark) -> dict[str, Any]:
    return {**mark._asdict(), "found": mark.found and mark.found._asdict()}


def _judged(result: Result) -> dict[str, Any]:
    prediction = result.prediction
    return {
        # The other keys are named after a mask's classes, and could pass for ours.
        "label": prediction.values().get("label"),
        **prediction.details(),
        "values": prediction.values(),
        "measures": [
            {"name": name, "value": round(float(value), 3) if math.isfinite(value) else None, "unit": unit}
            for name, value, unit in prediction.measures()
        ],
        "caption": caption(result),
        "unknown": prediction.unknown,
        "heat": None if result.heat is None else result.heat.astype(float).round(2).tolist(),
    }


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
