"""Writing and deleting a camera's pictures: collected frames, shots, saved photos and snapshots."""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Protocol

from edge.store.undo import UndoHistory
from edge.util.files import numbered, write_whole


class Spare(Protocol):
    """Pictures of one kind that nobody has labelled, saved or put back. The cap takes no others."""

    @property
    def used_bytes(self) -> int: ...

    def give_way(self) -> None:
        """Deletes the one that is worth the least."""


class PictureStore:
    """For any number of threads. Each kind of picture has a folder, where its record lies beside it.

    No picture is ever overwritten, and whatever is added or deleted within a step of `history` can be undone.
    """

    def __init__(self, cap_bytes: float = math.inf) -> None:
        self.cap_bytes, self.history = cap_bytes, UndoHistory()
        self.lock = self.history.lock
        self._spare: list[Spare] = []
        self._lasting: set[Path] = set()
        self._deleted: dict[Path, set[str]] = defaultdict(set)

    def use(self, folder: Path, spare: Spare | None = None) -> None:
        """That folder stays when it is empty, unlike a class's."""
        self._lasting.add(folder)
        self._spare += [spare] if spare else []

    def names(self, folder: Path) -> set[str]:
        """Those that a new file must not take: of the files that are there, or that Undo may bring back."""
        return {path.name for path in folder.glob("*")} | self._deleted[folder]

    def add(self, wanted: Path, content: bytes) -> None:
        with self.lock:
            path = next(path for path in numbered(wanted) if not path.exists())
            write_whole(path, content)
            self.history.record(partial(self.delete, path))

    def delete(self, path: Path) -> None:
        with self.lock, contextlib.suppress(FileNotFoundError):
            content = path.read_bytes()
            path.unlink()
            if self.history.record(partial(self.add, path, content), len(content)):
                self._deleted[path.parent].add(path.name)
            if path.parent not in self._lasting:
                with contextlib.suppress(OSError):
                    path.parent.rmdir()

    def make_room(self, needed_bytes: int = 0) -> None:
        """The kind that takes the most gives way, so a flood of one leaves the other its half."""
        with self.lock:
            while (
                used := sum(kind.used_bytes for kind in self._spare)
            ) and used + needed_bytes > self.cap_bytes:
                max(self._spare, key=lambda kind: kind.used_bytes).give_way()
