"""The page that opens with all cameras, and each one's own page below /cameras/N/."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

import bottle

from edge.imaging.preprocessing import as_jpeg, shrunk
from edge.pipeline.captions import caption
from edge.sinks.overlay import draw_result
from edge.sinks.web.page import Page
from edge.sinks.web.routes import Guard, Routes
from edge.sinks.web.view import data_url

TILE_PX = 560


class Overview:
    """A WSGI application."""

    def __init__(self, pages: Callable[[], Sequence[Page]], guard: Guard) -> None:
        self._pages, self._guard, self._lock = pages, guard, threading.Lock()
        self._routes = {str(number): Routes(page, guard) for number, page in enumerate(pages(), 1)}
        self._app = guard.app("cameras.html")
        self._app.get("/cameras")(self.cameras)

    def __call__(self, request: dict[str, Any], respond: Any) -> Any:
        below = re.fullmatch(r"/cameras/(\d+)(/.*)?", request["PATH_INFO"])
        if not below or (number := below[1]) not in self._routes:
            return self._app(request, respond)
        with self._lock:
            if (page := self._pages()[int(number) - 1]) is not self._routes[number].page:
                self._routes[number] = Routes(page, self._guard)
        return self._routes[number].app({**request, "PATH_INFO": below[2] or "/"}, respond)

    def cameras(self) -> dict[str, Any]:
        """It waits for none. `shown` has the numbers of the pictures that the viewer has already."""
        shown = dict(enumerate(bottle.request.query.shown.split(",")))
        return {"cameras": [_tile(page, shown.get(index)) for index, page in enumerate(self._pages())]}


def _tile(page: Page, shown: str | None) -> dict[str, Any]:
    assert page.progress
    (number, result), row, picture = page.view.shown, page.progress.row, None
    if result and str(number) != shown:
        drawn = draw_result(shrunk(result.frame.picture, TILE_PX), result)
        picture = data_url("jpeg", as_jpeg(drawn, 70))
    return {
        "name": page.name,
        "number": number,
        "picture": picture,
        "answer": result and caption(result),
        "fps": row and row.fps,
        "trouble": None if result else page.progress.trouble or "No picture from the camera",
    }
