"""What the page shows: handed over by the frame loop, and encoded only for a viewer who asks."""

from __future__ import annotations

import base64
import math
import threading
import time
from collections import deque
from typing import Any, NamedTuple

from edge.core.results import Prediction, Row
from edge.imaging.preprocessing import as_jpeg, as_png
from edge.pipeline.captions import as_json, caption, region_counts
from edge.pipeline.result import Item, Result
from edge.sinks.overlay import Mark, key_of, layer_of, marks

MOST_FPS, WATCHED_FOR_S, WAIT_S = 15, 1.0, 1.0
# A picture lapses after this long, and after this many of the gaps between a slow camera's frames.
SILENT_S, SILENT_GAPS = 2.0, 2.5
# A camera is slow only if so many gaps in a row were long. One long gap is an outage.
PACE_GAPS = 3
HISTORY_ROWS, SHOWN_PX = 120, 800
# The browser stretches a layer, which is smooth and slow to compress.
LAYER_PX = 400
NOT_JUDGED: dict[str, Any] = {"label": None, "values": {}, "measures": [], "unknown": None, "heat": None}


class Shown(NamedTuple):
    number: int
    result: Result | None


class View:
    """A sink. A viewer asks for one picture at a time, so a slow one gets fewer, and a stalled one none."""

    def __init__(self) -> None:
        self._shown = Shown(0, None)
        self._rows: deque[Row] = deque(maxlen=HISTORY_ROWS)
        self._changed, self._encoding = threading.Condition(), threading.Lock()
        self._watched_until_s = self._due_s = self._heard_s = 0.0
        self._gaps_s: deque[float] = deque(maxlen=PACE_GAPS)
        self._watched = self._due = False
        self._encoded: tuple[int, dict[str, Any] | None] = 0, None

    @property
    def shown(self) -> Shown:
        """The picture lapses by the asker's clock, as the frame loop may be what has stopped."""
        with self._changed:
            if self._left_s() <= 0:
                self._show(None)
            return self._shown

    def _left_s(self) -> float:
        if self._shown.result is None:
            return math.inf
        lasts_s = max(SILENT_S, SILENT_GAPS * min(self._gaps_s, default=0))
        return self._heard_s + lasts_s - time.monotonic()

    def wants_heat(self) -> bool:
        """Whether a viewer will be shown the next result."""
        now_s = time.monotonic()
        self._watched = now_s <= self._watched_until_s
        self._due = self._watched and now_s >= self._due_s
        if self._due:
            self._due_s = max(self._due_s + 1 / MOST_FPS, now_s)
        return self._due

    def result(self, result: Result) -> None:
        with self._changed:
            now_s = time.monotonic()
            if self._heard_s:
                self._gaps_s.append(now_s - self._heard_s)
            self._heard_s = now_s
            if self._due or not self._watched:
                self._show(result)

    def second(self, row: Row) -> None:
        with self._changed:
            self._rows.append(row)

    def close(self) -> None:
        self._show(None)

    def _show(self, result: Result | None) -> None:
        with self._changed:
            self._shown = Shown(self._shown.number + 1, result)
            self._changed.notify_all()

    def next(self, after: int) -> dict[str, Any]:
        """Waits a little for a picture other than number `after`."""
        with self._changed:
            asked_s = time.monotonic()
            self._watched_until_s = asked_s + WAIT_S + WATCHED_FOR_S
            self._changed.wait_for(lambda: self._shown.number != after, min(WAIT_S, self._left_s()))
            self._watched_until_s = time.monotonic() + WATCHED_FOR_S
            shown, age_s = self.shown, self._age_s(asked_s)
        with self._encoding:
            if self._encoded[0] != shown.number:
                self._encoded = shown.number, described(shown.result) if shown.result else None
            frame = self._encoded[1]
        return {"number": shown.number, "frame": frame, "age_s": age_s}

    def figures(self, since_s: float) -> dict[str, Any]:
        with self._changed:
            rows = [row for row in self._rows if row.elapsed_s > since_s]
        return {"rows": [row.columns() for row in rows], "age_s": self._age_s(time.monotonic())}

    def _age_s(self, asked_s: float) -> float | None:
        """When the viewer asked, which it knows by its own clock. Negative for a picture that came since."""
        return None if self.shown.result is None else round(asked_s - self._heard_s, 3)


def described(result: Result) -> dict[str, Any]:
    """A frame, or one region's crop."""
    picture, regions = result.frame.picture, result.regions
    width, height = (max(1, side * LAYER_PX // max(picture.size)) for side in picture.size)
    layer = layer_of(result, (width, height))
    frame = {
        **(NOT_JUDGED if regions else _judged(result.prediction)),
        "caption": caption(result),
        "picture": data_url("jpeg", as_jpeg(picture, 75, SHOWN_PX)),
        "layer": layer and data_url("png", as_png(layer.pixels, compress_level=1)),
        "key": key_of(result, layer),
    }
    if regions:
        frame.update(regions=_each_judged(regions), counts=region_counts(result), order=list(regions))
    elif result.counts:
        frame.update(as_json(result.counts), names=result.counts.names, objects=_each_judged(result.objects))
    else:
        return frame
    # The marks of the regions and lines are in their order, and come before the boxes.
    names = iter([zone.name for zone in result.counts.zones.all] if result.counts else frame["order"])
    return {
        **frame,
        "marks": [_mark(mark, mark.found.label if mark.found else next(names)) for mark in marks(result)],
    }


def _mark(mark: Mark, name: str) -> dict[str, Any]:
    found = mark.found
    return {**mark._asdict(), "name": name, "found": found and {**found._asdict(), "title": found.title}}


def _each_judged(items: dict[str, Item]) -> dict[str, Any]:
    return {name: {**_judged(each.prediction), "xyxy": each.xyxy} for name, each in items.items()}


def _judged(prediction: Prediction) -> dict[str, Any]:
    return {
        # The other keys are named after a mask's classes, and could pass for ours.
        "label": prediction.values().get("label"),
        **prediction.details(),
        "values": prediction.values(),
        "measures": [
            {"name": name, "value": round(float(value), 3) if math.isfinite(value) else None, "unit": unit}
            for name, value, unit in prediction.measures()
        ],
        "caption": prediction.caption(),
        "unknown": prediction.unknown,
        "heat": None if prediction.heat is None else prediction.heat.astype(float).round(2).tolist(),
    }


def data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
