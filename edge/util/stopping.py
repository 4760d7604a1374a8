"""Making sure that a stop signal works, even while native code keeps Python from seeing it."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from edge.util.scratch import remove_scratch

GRACE_S = 1.6
# Added once the frame loop has ended by itself: a camera that is cut off while it stops may stay locked.
CLOSING_S = 2.4
# SIGHUP comes when an ssh session ends, and SIGUSR1 from an install. Windows has neither.
SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1")
STOP_SIGNALS = [getattr(signal, name) for name in SIGNAL_NAMES if hasattr(signal, name)]
# Called at a stop signal, on another thread.
_reactions: list[Callable[[], None]] = []
_signalled, _closing = threading.Event(), threading.Event()
_received: list[int] = []


class Stopped(KeyboardInterrupt):
    """Every stop signal unwinds the command as Ctrl-C does."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.status = 128 + number


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    """A stop signal raises Stopped in this block, and ends the process if the block outlasts GRACE_S."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _signalled.clear()
    _closing.clear()
    _received.clear()
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    earlier, done = signal.set_wakeup_fd(writer.fileno()), threading.Event()
    threading.Thread(target=_guard, args=(reader, done), daemon=True).start()
    try:
        with _handling(kind for kind in STOP_SIGNALS if signal.getsignal(kind) != signal.SIG_IGN):
            yield
    finally:
        done.set()
        signal.set_wakeup_fd(earlier)
        writer.close()


@contextlib.contextmanager
def on_stop(*reactions: Callable[[], None]) -> Iterator[None]:
    """Within `guarded`, a stop signal calls these, and does not interrupt."""
    _reactions.extend(reactions)
    under_nohup = [kind for kind in STOP_SIGNALS[2:] if signal.getsignal(kind) == signal.SIG_IGN]
    try:
        with _handling(kind for kind in STOP_SIGNALS if kind not in under_nohup):
            yield
    finally:
        _closing.set()
        _reactions.clear()


@contextlib.contextmanager
def _handling(kinds: Iterable[int]) -> Iterator[None]:
    earlier = {kind: signal.signal(kind, _interrupt) for kind in kinds}
    try:
        yield
    finally:
        for kind, handler in earlier.items():
            signal.signal(kind, handler)


def exit_status() -> int:
    """After `on_stop`. It is a failure only if a restart is wanted, as systemd restarts on failure."""
    return next((128 + number for number in _received if number in STOP_SIGNALS[3:]), 0)


def _interrupt(number: int, _frame: object) -> None:
    _received.append(number)
    # A second signal must not cut the cleaning up short.
    if not _signalled.is_set():
        _signalled.set()
        if not _reactions:
            raise Stopped(number)


def _guard(reader: socket.socket, done: threading.Event) -> None:
    with reader:
        numbers = (byte[0] for byte in iter(lambda: reader.recv(1), b""))
        number = next((number for number in numbers if number in STOP_SIGNALS), None)
        if number is None:
            return
        deadline_s = time.monotonic() + GRACE_S
        for reaction in list(_reactions):
            reaction()
        if not (done.wait(deadline_s - time.monotonic()) or done.wait(CLOSING_S * _closing.is_set())):
            remove_scratch()
            os._exit(128 + number)


def _unguard_child() -> None:
    """Else the signal that ends a forked worker would reach our guard, and end us too."""
    for kind in STOP_SIGNALS:
        if signal.getsignal(kind) is _interrupt:
            signal.set_wakeup_fd(-1)
            signal.signal(kind, signal.default_int_handler if kind == signal.SIGINT else signal.SIG_DFL)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unguard_child)
