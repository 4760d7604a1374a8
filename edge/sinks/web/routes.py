"""The page's requests."""

from __future__ import annotations

import itertools
import secrets
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bottle

from edge.core.errors import UserError
from edge.core.frame import Frame, Picture
from edge.pipeline.result import Result
from edge.sinks.web import STATIC
from edge.sinks.web.access import NO_TOKEN, Access, pasted_token
from edge.sinks.web.exchange import attachment, body, failure, shown, text
from edge.sinks.web.page import Page
from edge.sinks.web.view import described

TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MOST_HELD = 8


class Guard:
    """It checks every request, of every camera's page."""

    def __init__(self, access: Access) -> None:
        self._access, self._changes = access, itertools.count(1)
        # Tells a page that another has changed something. The cameras share their undo history.
        self.version = 0

    def app(self, front: str) -> bottle.Bottle:
        """A guarded one, which opens with the static file `front`."""
        app = bottle.Bottle()
        app.install(self._guarded)
        app.get("/")(lambda: _static(front))
        app.get("/static/<name:re:[a-z]+\\.(?:js|css|svg)>")(_static)
        return app

    def _guarded(self, handler: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(**arguments: str) -> Any:
            request, response = bottle.request, bottle.response
            response.headers.update(HEADERS)
            token = None if request.path.startswith("/static/") else request.query.token
            try:
                if refusal := self._access.refusal(request.method, request.headers, token):
                    return _refuse(refusal)
                # What is no JSON object is refused, whether or not the route reads it.
                body()
                reply = handler(**arguments)
                if request.method == "POST":
                    self.version = next(self._changes)
                return reply
            except UserError as error:
                return failure(400, str(error))
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
                return failure(400, "The request is not one that the page sends. Reload the page.")
            except sqlite3.Error as error:
                return failure(400, f"The history cannot be used ({error}). Check the board's free space.")
            except OSError as error:
                return failure(
                    507, f"The board cannot do that: {error.strerror or error}. Check its free space."
                )

        return guarded


class Routes:
    def __init__(self, page: Page, guard: Guard) -> None:
        self.page, self._guard = page, guard
        self._view, self._teaching, self._saved = page.view, page.teaching, page.saved
        # Pictures that wait while the user writes a note or a correction.
        self._held: dict[str, Result] = {}
        # Each held picture is saved or taught once, however often it is asked for.
        self._lock = threading.Lock()
        self._done: dict[tuple[str, str], dict[str, Any]] = {}
        # The picture of each hold's last shot.
        self._last_shots: dict[str, Frame] = {}
        # Tells a page that the camera has restarted.
        self._run, self.app = secrets.token_hex(4), guard.app("index.html")
        self.app.get("/live")(self.live)
        self.app.get("/status")(self.status)
        self.app.get("/state")(lambda: {**page.teaching.state(), "saved": len(page.saved.photos())})
        self.app.get("/shot")(lambda: shown(page.teaching.shot(bottle.request.query.name)))
        self.app.get("/saved")(lambda: {"photos": page.saved.newest(int(bottle.request.query.count))})
        self.app.get("/photo")(lambda: shown(page.saved.picture(bottle.request.query.name)))
        self.app.get("/download")(lambda: attachment(page.saved.archive(), "smobilenet-photos.zip"))
        self.app.post("/hold")(self.hold)
        self.app.post("/save")(lambda: self._once(self._save))
        self.app.post("/forget")(self.forget)
        self.app.post("/teach")(lambda: self._once(self._teach))
        self.app.post("/<action:re:delete|move|undo|redo|imagenet>")(self._edit)
        for mount in page.mounts:
            mount(self.app)

    def live(self) -> dict[str, Any]:
        picture = self._view.next(int(bottle.request.query.after or -1))
        return {**self.status(), **picture}

    def status(self) -> dict[str, Any]:
        """All but the picture, for a view that does not show it."""
        model, learning = self._teaching.progress()
        return {
            **self._view.figures(float(bottle.request.query.since or 0)),
            "run": self._run,
            "version": f"{self._guard.version} {model}",
            "learning": learning,
            "trouble": self.page.progress and self.page.progress.trouble,
        }

    def forget(self) -> dict[str, Any]:
        self._saved.delete(text("name"))
        return {}

    def hold(self) -> dict[str, Any]:
        result, key = self._result(""), secrets.token_hex(4)
        with self._lock:
            self._held = _newest({**self._held, key: result})
        return {"held": key, **described(result)}

    def _save(self) -> dict[str, Any]:
        for part in self._result(text("held")).items:
            self._saved.add(part, text("note"))
        return {}

    def _teach(self) -> dict[str, Any]:
        result = self._result(text("held"))
        (item, *others), step = result.items, text("step")
        if result.counts and self._teaching.state().get("teachable"):
            raise UserError("Tap an object in the picture first, to say which one to learn from.")
        if others:
            raise UserError("Tap a region in the picture first, to say which one to learn from.")
        # A slow camera may still show the picture of the last shot.
        repeated = step and item.frame is self._last_shots.pop(step, None)
        reply = self._edit("teach", None if repeated else item.frame.picture)
        self._last_shots = _newest({**self._last_shots, step: item.frame})
        return reply

    def _edit(self, action: str, picture: Picture | None = None) -> dict[str, Any]:
        return self._teaching.edit(action, body(), picture)

    def _once(self, act: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        key = bottle.request.path, text("held")
        with self._lock:
            if not text("held"):
                return act()
            if key not in self._done:
                self._done = _newest({**self._done, key: act()}, 2 * MOST_HELD)
            return self._done[key]

    def _result(self, held: str) -> Result:
        """Of the region or the object that the request names, if it names one."""
        result = self._held.get(held) if held else self._view.shown.result
        if result is None:
            raise UserError("That picture is gone. Take another." if held else "The camera gives no picture.")
        if not (name := text("region")):
            return result
        for item in (*result.items, *result.objects.values()):
            if item.region == name:
                return Result.of(item)
        raise UserError(
            f"{name} is out of sight." if result.counts else f"There is no region {name}. Tap another."
        )


def _newest(items: dict[Any, Any], most: int = MOST_HELD) -> dict[Any, Any]:
    return dict(list(items.items())[-most:])


def _refuse(reason: str) -> str:
    if reason != NO_TOKEN or bottle.request.path != "/":
        return failure(403, reason)
    given = bottle.request.query.token
    if (token := pasted_token(given)) not in ("", given):
        bottle.response.status, bottle.response.headers["Location"] = 303, f"/?token={token}"
        return ""
    bottle.response.status = 403
    page = _static("locked.html")
    return page.replace(' role="alert" hidden', ' role="alert"') if given else page


def _static(name: str) -> str:
    if not (STATIC / name).is_file():
        return failure(404, "There is no such file.")
    bottle.response.content_type = f"{TYPES[Path(name).suffix]}; charset=utf-8"
    return (STATIC / name).read_text("utf-8")
