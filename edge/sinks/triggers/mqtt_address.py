"""Reading the address that --mqtt is given."""

from __future__ import annotations

import re
import socket
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from edge.core.errors import UserError

PORTS = {"mqtt": 1883, "mqtts": 8883}


class Broker(NamedTuple):
    host: str
    port: int
    tls: bool
    user: str | None
    password: str | None
    node: str


def parse_broker(address: str) -> Broker:
    """No message repeats the address, as it may hold a password."""
    try:
        url = urlsplit(address if "://" in address else f"mqtt://{address}")
        node = url.path.strip("/") or re.sub(r"[^\w-]", "_", socket.gethostname(), flags=re.ASCII)
        if not url.hostname or url.query or url.fragment or not re.fullmatch(r"[\w-]+", node, re.ASCII):
            raise ValueError
        user, password = (text and unquote(text) for text in (url.username, url.password))
        return Broker(
            url.hostname, url.port or PORTS[url.scheme], url.scheme == "mqtts", user, password, node
        )
    except (KeyError, ValueError):
        raise UserError(
            "--mqtt takes mqtt://USER:PASSWORD@HOST:PORT/NAME, or mqtts://, where only HOST is needed. "
            "NAME has letters, digits, - and _. In a password, @ / ? # are written %40 %2F %3F %23."
        ) from None
