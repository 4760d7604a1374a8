"""Making sure that a stop signal works, even while native code keeps Python from seeing it."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator

GRACE_S = 1.6
# SIGHUP comes when an ssh session ends. Windows has none.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
# Called at a stop signal, on another thread.
_reactions: list[Callable[[], None]] = []


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    """Ends the process if this block outlasts a stop signal by GRACE_S. No file is left half written."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    earlier, done = signal.set_wakeup_fd(writer.fileno()), threading.Event()
    threading.Thread(target=_guard, args=(reader, done), daemon=True).start()
    try:
        yield
    finally:
        done.set()
        signal.set_wakeup_fd(earlier)
        writer.close()


def _guard(reader: socket.socket, done: threading.Event) -> None:
    with reader:
        numbers = (byte[0] for byte in iter(lambda: reader.recv(1), b""))
        number = next((number for number in numbers if number in STOP_SIGNALS), None)
        if number is None:
            return
        for reaction in list(_reactions):
            reaction()
        if not done.wait(GRACE_S):
            os._exit(128 + number)


@contextlib.contextmanager
def on_stop(*reactions: Callable[[], None]) -> Iterator[None]:
    """Within `guarded`, a stop signal calls these, and does not interrupt."""
    _reactions.extend(reactions)
    under_nohup = [kind for kind in STOP_SIGNALS[2:] if signal.getsignal(kind) == signal.SIG_IGN]
    earlier = {kind: signal.signal(kind, lambda *_: None) for kind in STOP_SIGNALS if kind not in under_nohup}
    try:
        yield
    finally:
        for kind, handler in earlier.items():
            signal.signal(kind, handler)
        _reactions.clear()
