"""Keeping our own files from filling the disk."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path


class Capped:
    """Knows only the files that it is given, oldest first. Those of one entry go together."""

    def __init__(self, cap_bytes: int, earlier: Iterable[Sequence[Path]]) -> None:
        self._cap_bytes, self._bytes = cap_bytes, 0
        self._entries: deque[tuple[list[str], int]] = deque()
        for files in earlier:
            self.add(files)

    def add(self, files: Sequence[Path]) -> None:
        with contextlib.suppress(FileNotFoundError):
            size = sum(file.stat().st_size for file in files)
            self._entries.append(([str(file) for file in files], size))
            self._bytes += size

    def make_room(self, needed_bytes: int) -> None:
        while self._entries and self._bytes + needed_bytes > self._cap_bytes:
            files, size = self._entries.popleft()
            self._bytes -= size
            for file in files:
                with contextlib.suppress(OSError):
                    Path(file).unlink()
