"""The page's requests."""

from __future__ import annotations

import itertools
import json
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bottle

from edge.errors import UserError
from edge.live.keeper import Keeper
from edge.pictures import load_picture
from edge.preprocess import as_jpeg
from edge.sinks import Answer
from edge.sinks.web.access import Access
from edge.sinks.web.saved import Saved
from edge.sinks.web.view import View, described
from edge.teaching.fit import keeps_its_classes
from edge.teaching.shots import Shots, class_name

STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MOST_HELD, THUMBNAIL_PX = 8, 160


class Routes:
    def __init__(self, view: View, keeper: Keeper, saved: Saved, access: Access) -> None:
        self._view, self._keeper, self._saved, self._access = view, keeper, saved, access
        # Pictures that wait while the user writes a note or picks the right class.
        self._held: dict[str, Answer] = {}
        self._last_shot: Answer | None = None
        # Tells a page that the camera has restarted, or that another page has changed something.
        self._run, self._changes = secrets.token_hex(4), itertools.count(1)
        self._version = 0
        self.app = bottle.Bottle()
        self.app.install(self._guarded)
        self.app.get("/")(lambda: _static("index.html"))
        self.app.get("/static/<name:re:[a-z]+\\.(?:js|css)>")(_static)
        for handler in (self.live, self.state, self.shot, self.download):
            self.app.get(f"/{handler.__name__}")(handler)
        for handler in (self.hold, self.save, self.teach, self.delete, self.undo):
            self.app.post(f"/{handler.__name__}")(handler)

    @property
    def _shots(self) -> Shots:
        return self._keeper.classroom.shots

    def _guarded(self, handler: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(**arguments: str) -> Any:
            request, response = bottle.request, bottle.response
            response.headers.update(HEADERS)
            token = None if request.path.startswith("/static/") else request.query.token
            try:
                if refusal := self._access.refusal(request.method, request.headers, token):
                    return _failure(403, refusal)
                return handler(**arguments)
            except UserError as error:
                return _failure(400, str(error))
            except (ValueError, TypeError, KeyError):
                return _failure(400, "The request is not one that the page sends. Reload the page.")
            except OSError as error:
                return _failure(507, f"The board cannot do that: {error.strerror}. Check its free space.")

        return guarded

    def live(self) -> dict[str, Any]:
        query = bottle.request.query
        latest = self._view.next(int(query.after or -1), float(query.since or 0))
        return {**latest, "run": self._run, "version": f"{self._version} {id(self._keeper.model)}"}

    def state(self) -> dict[str, Any]:
        model, shots = self._keeper.model, self._shots.labels()
        return {
            "model": f"{model.record.provenance}, {model.runtime}",
            "classes": self._classes(),
            "shots": list(shots.items()),
            "can_undo": self._shots.can_undo,
            "saved": len(self._saved.photos()),
        }

    def shot(self) -> bytes:
        picture = load_picture(self._shots.path(bottle.request.query.name))
        bottle.response.content_type = "image/jpeg"
        return as_jpeg(picture, 75, THUMBNAIL_PX)

    def download(self) -> Any:
        archive = self._saved.archive()
        bottle.response.content_type = "application/zip"
        bottle.response.headers["Content-Disposition"] = 'attachment; filename="smobilenet-photos.zip"'
        return archive

    def hold(self) -> dict[str, Any]:
        answer, key = self._answer(""), secrets.token_hex(4)
        self._held = dict([*self._held.items(), (key, answer)][-MOST_HELD:])
        return {"held": key, **described(answer)}

    def save(self) -> dict[str, Any]:
        self._saved.add(self._answer(_text("held")), _text("note"))
        return self._changed()

    def teach(self) -> dict[str, Any]:
        keeps_its_classes(self._keeper.model.record)
        label, answer = class_name(_text("label"), self._classes()), self._answer(_text("held"))
        # A slow camera may still show the picture of the last shot.
        if answer is not self._last_shot or _text("held"):
            self._shots.add(label, answer.picture, _text("step") or secrets.token_hex(4))
        self._last_shot = answer
        self._keeper.relearn()
        return {**self._changed(), "label": label}

    def delete(self) -> dict[str, Any]:
        self._shots.delete(_body()["shots"], secrets.token_hex(4))
        self._keeper.relearn()
        return self._changed()

    def undo(self) -> dict[str, Any]:
        self._shots.undo()
        self._keeper.relearn()
        return self._changed()

    def _changed(self) -> dict[str, Any]:
        self._version = next(self._changes)
        return {}

    def _classes(self) -> list[str]:
        """Those that a shot may be given to. ImageNet's are not among them."""
        record = self._keeper.model.record
        return list(dict.fromkeys([*record.labels * bool(record.head), *self._shots.labels().values()]))

    def _answer(self, held: str) -> Answer:
        answer = self._held.get(held) if held else self._view.shown.answer
        if answer is None:
            raise UserError("That picture is gone. Take another." if held else "The camera gives no picture.")
        return answer


def _static(name: str) -> bytes | str:
    if not (STATIC / name).is_file():
        return _failure(404, "There is no such file.")
    bottle.response.content_type = f"{TYPES[Path(name).suffix]}; charset=utf-8"
    return (STATIC / name).read_bytes()


def _failure(status: int, message: str) -> str:
    bottle.response.status, bottle.response.content_type = status, "text/plain; charset=utf-8"
    return message


def _body() -> dict[str, Any]:
    return dict(json.load(bottle.request.body))


def _text(name: str) -> str:
    value = _body().get(name, "")
    if not isinstance(value, str):
        raise TypeError(name)
    return value
