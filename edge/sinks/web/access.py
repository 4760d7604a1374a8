"""Who may use the page."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from edge.system.board import ask_program
from edge.util.files import write_whole

LOOPBACK = "127.0.0.1"
NO_TOKEN = "This needs the whole address that the camera printed, with its token. Scan its QR code."


def stored_token() -> str:
    """Kept, so that a phone's bookmark and a printed QR code outlast a restart."""
    path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "smobilenet", "web-token")
    with contextlib.suppress(FileNotFoundError, ValueError):
        if len(token := path.read_text("ascii").strip()) >= 16:
            return token
    token = secrets.token_urlsafe(16)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(path, token.encode(), mode=0o600)
    return token


def pasted_token(text: str) -> str:
    """Without the spaces, the quotes or the rest of the address that were copied with it. Empty if none."""
    found = re.search(r"[\w-]{16,}", text.rpartition("token=")[2], re.ASCII)
    return found[0] if found else ""


class Access:
    def __init__(self, host: str | None) -> None:
        """With no `host` it is for this machine alone, and needs no token."""
        self.host, self.token = host or LOOPBACK, stored_token() if host else None
        name = socket.gethostname().lower()
        self._names = {"localhost", *([name, host.lower()] if host else [])}
        self._names |= {f"{name}.{domain}" for domain in ("local", "lan", "home") if host}

    def addresses(self, port: int) -> list[str]:
        hosts = [self.host]
        if self.host in ("0.0.0.0", "::"):
            found = ask_program("hostname", "-I").split()
            hosts = [
                *(each for each in found if ":" not in each),
                f"{socket.gethostname().partition('.')[0]}.local",
            ]
        query = f"?token={self.token}" if self.token else ""
        return [f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}" for host in hosts]

    def refusal(self, method: str, headers: Mapping[str, str], token: str | None) -> str | None:
        """Why a request is turned away. `token` is None for a file that holds nothing of the user's."""
        host = headers.get("Host", "")
        # Another site may point its own name at us.
        if not self._is_ours(host):
            return "Open the page by the address that the camera printed."
        foreign = headers.get("Origin", f"http://{host}") != f"http://{host}"
        embedded = headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if foreign or (embedded and (method != "GET" or headers.get("Sec-Fetch-Mode") != "navigate")):
            return "Other sites cannot use this page."
        # A form on another site cannot send this type.
        if method == "POST" and headers.get("Content-Type", "").partition(";")[0] != "application/json":
            return "Send JSON."
        if (
            self.token
            and token is not None
            and not secrets.compare_digest(token.encode(), self.token.encode())
        ):
            return NO_TOKEN
        return None

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or ipaddress.ip_address(name).is_loopback or self.token is not None
        except ValueError:
            return False
