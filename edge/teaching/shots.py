"""The shots that the page takes, as ordinary class folders."""

from __future__ import annotations

import contextlib
import threading
import unicodedata
from collections import deque
from pathlib import Path

from edge.datasets.folders import subfolders
from edge.errors import UserError
from edge.files import write_whole
from edge.pictures import is_picture, visible_files
from edge.preprocess import Picture, as_jpeg
from edge.sinks import UNKNOWN
from edge.text import file_name, is_plain, label_of

MOST_NAME_BYTES, MOST_UNDONE = 200, 20


class Shots:
    """A shot is known by its path below the folder. For any number of threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        # Each step's name, and what its files held before it: None for nothing.
        self._steps: deque[tuple[str, dict[str, bytes | None]]] = deque(maxlen=MOST_UNDONE)

    def labels(self) -> dict[str, str]:
        """Each shot's class, oldest first within a class."""
        with self._lock:
            return {
                path.relative_to(self.folder).as_posix(): label_of(folder.name)
                for folder in (subfolders(self.folder) if self.folder.is_dir() else [])
                for path in visible_files(folder)
                if is_picture(path)
            }

    def path(self, shot: str) -> Path:
        if shot not in self.labels():
            raise UserError("That shot is gone.")
        return self.folder / shot

    def add(self, label: str, picture: Picture, step: str) -> None:
        """Shots of one `step` are undone together."""
        jpeg = as_jpeg(picture, quality=92)
        with self._lock:
            folder = self.folder / file_name(label)
            folder.mkdir(parents=True, exist_ok=True)
            # Numbered, not dated: a board's clock may run backwards.
            taken = [int(path.stem) for path in folder.iterdir() if path.stem.isdecimal()]
            undoable = (Path(shot).stem for _, before in self._steps for shot in before)
            number = max([0, *taken, *(int(stem) for stem in undoable if stem.isdecimal())]) + 1
            write_whole(folder / f"{number:05}.jpg", jpeg)
            self._remember(step, f"{folder.name}/{number:05}.jpg", None)

    def delete(self, shots: list[str], step: str) -> None:
        with self._lock:
            for shot in sorted(self.labels().keys() & set(shots)):
                self._remember(step, shot, (self.folder / shot).read_bytes())
                self._put(shot, None)

    @property
    def can_undo(self) -> bool:
        return bool(self._steps)

    def undo(self) -> None:
        with self._lock:
            if not self._steps:
                raise UserError("There is nothing to undo.")
            for shot, content in self._steps[-1][1].items():
                self._put(shot, content)
            self._steps.pop()

    def _remember(self, step: str, shot: str, content: bytes | None) -> None:
        if not self._steps or self._steps[-1][0] != step:
            self._steps.append((step, {}))
        self._steps[-1][1].setdefault(shot, content)

    def _put(self, shot: str, content: bytes | None) -> None:
        path = self.folder / shot
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)
            return
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            path.parent.rmdir()


def class_name(typed: str, labels: list[str]) -> str:
    """A phone's keyboard adds capitals and spaces, which make no new class."""
    name = unicodedata.normalize("NFC", typed.strip())
    if typed in labels:
        return typed
    if not name or not is_plain(name) or len(file_name(name).encode()) > MOST_NAME_BYTES:
        raise UserError("Give the class a short name, on one line.")
    if name.casefold() == UNKNOWN:
        raise UserError('"unknown" is what it says by itself. Call the class "other", or "background".')
    return next((label for label in labels if label.casefold() == name.casefold()), name)
