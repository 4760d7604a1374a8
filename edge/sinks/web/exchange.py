"""Reading a request and writing a reply, for every module of routes.

Such a module gives the server a `Mount`, which adds its routes to the app. The guard in routes.py covers them
all: it checks the token, the Host and the Origin, and answers a `UserError` with its text and status 400.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import bottle

from edge.core.frame import Picture
from edge.imaging.preprocessing import as_jpeg

THUMBNAIL_PX, LARGE_PX = 200, 1600


def body() -> dict[str, Any]:
    if not isinstance(value := json.loads(bottle.request.body.read() or "{}"), dict):
        raise TypeError("body")
    return value


def text(name: str) -> str:
    value = body().get(name, "")
    if not isinstance(value, str):
        raise TypeError(name)
    return value


def shown(picture: Picture) -> bytes:
    """As a thumbnail, unless the request asks for it `large`."""
    return jpeg(as_jpeg(picture, 80, LARGE_PX if bottle.request.query.large else THUMBNAIL_PX))


def jpeg(content: bytes) -> bytes:
    bottle.response.content_type = "image/jpeg"
    return content


def attachment(content: Iterable[bytes] | bytes, name: str, kind: str = "application/zip") -> Any:
    """`name` is ours, never the user's."""
    bottle.response.content_type = kind
    bottle.response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    return content


def failure(status: int, message: str) -> str:
    bottle.response.status, bottle.response.content_type = status, "text/plain; charset=utf-8"
    # It may quote a request, and JSON can hold half a character.
    return message.encode(errors="replace").decode()
