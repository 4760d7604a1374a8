"""Keeping our own files from filling the disk."""

from __future__ import annotations

import contextlib
import errno
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

# The disk, the user's quota, or a limit on a file's size.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextlib.contextmanager
def unless_disk_is_full() -> Iterator[None]:
    """For what is tried again at the next write. A wrong path or permission still fails at the start."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise


class Capped:
    """Knows only the files that it is given, oldest first. Those of one entry go together."""

    def __init__(self, cap_bytes: float, earlier: Iterable[Sequence[Path]]) -> None:
        self._cap_bytes, self.used_bytes = cap_bytes, 0
        self._entries: deque[tuple[list[str], int]] = deque()
        for files in earlier:
            self.add(files)

    def add(self, files: Sequence[Path]) -> None:
        with contextlib.suppress(FileNotFoundError):
            size = sum(file.stat().st_size for file in files)
            self._entries.append(([str(file) for file in files], size))
            self.used_bytes += size

    def make_room(self, needed_bytes: int) -> None:
        while self._entries and self.used_bytes + needed_bytes > self._cap_bytes:
            self.give_way()

    def give_way(self) -> None:
        files, size = self._entries.popleft()
        self.used_bytes -= size
        for file in files:
            with contextlib.suppress(OSError):
                Path(file).unlink()
