"""The shots that the page takes, as ordinary class folders."""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from pathlib import Path

from edge.core.errors import UserError
from edge.core.frame import Shot
from edge.data.folders import subfolders
from edge.imaging.loading import is_picture, visible_files
from edge.imaging.preprocessing import as_jpeg
from edge.tasks.shots.folders import ShotFolders
from edge.util.files import write_whole
from edge.util.text import file_name, label_of

MOST_UNDONE = 20


class Shots:
    """A shot is known by its path below the folders' base. For any number of threads."""

    def __init__(self, folders: ShotFolders) -> None:
        self._folders = folders
        self._lock = threading.RLock()
        # Each step's name, and what its files held before it: None for nothing.
        self._steps: deque[tuple[str, dict[str, bytes | None]]] = deque(maxlen=MOST_UNDONE)

    def labels(self) -> dict[str, str]:
        """Each shot's class, oldest first within a class."""
        with self._lock:
            return {
                self._name(path): label
                for folder in self._folders.used
                for path, label in pictures_in(folder).items()
                if self._is_used(folder, label)
            }

    def _is_used(self, folder: Path, label: str) -> bool:
        return True

    def path(self, shot: str) -> Path:
        if shot not in self.labels():
            raise UserError("That shot is gone.")
        return self._folders.base / shot

    def claim(self) -> Path:
        with self._lock:
            return self._folders.claim()

    def add(self, label: str, picture: Shot, step: str, quality: int = 92) -> None:
        """Shots of one `step` are undone together."""
        jpeg = picture if isinstance(picture, bytes) else as_jpeg(picture, quality)
        with self._lock:
            folder = self.claim() / file_name(label)
            folder.mkdir(exist_ok=True)
            # Numbered, not dated: a board's clock may run backwards.
            taken = [int(path.stem) for path in folder.iterdir() if path.stem.isdecimal()]
            undoable = (Path(shot).stem for _, before in self._steps for shot in before)
            number = max([0, *taken, *(int(stem) for stem in undoable if stem.isdecimal())]) + 1
            write_whole(folder / f"{number:05}.jpg", jpeg)
            self._remember(step, self._name(folder / f"{number:05}.jpg"), None)

    def delete(self, shots: list[str], step: str) -> None:
        with self._lock:
            for shot in sorted(self.labels().keys() & set(shots)):
                self._remember(step, shot, (self._folders.base / shot).read_bytes())
                self._put(shot, None)

    @property
    def steps(self) -> list[str]:
        """Those that can be undone, the last at the end."""
        with self._lock:
            return [step for step, _ in self._steps]

    @property
    def undo_title(self) -> str | None:
        """What `undo` would reverse, in words that follow "Undo"."""
        with self._lock:
            if not self._steps:
                return None
            shots = {Path(shot): was for shot, was in self._steps[-1][1].items() if is_picture(Path(shot))}
        if not shots:
            return "the choice of classes"
        classes = ", ".join(sorted({label_of(shot.parent.name) for shot in shots}))
        verb = "deleting" if any(shots.values()) else "teaching"
        return f"{verb} {len(shots)} shot{'s' * (len(shots) > 1)} of {classes}"

    def undo(self) -> None:
        with self._lock:
            if not self._steps:
                raise UserError("There is nothing to undo.")
            for shot, content in self._steps[-1][1].items():
                self._put(shot, content)
            self._steps.pop()

    def continue_from(self, earlier: Shots) -> None:
        """Take over what can be undone, if this model uses all those shots too."""
        if set(earlier._folders.used) <= set(self._folders.used):
            self._lock, self._steps = earlier._lock, earlier._steps

    def _name(self, path: Path) -> str:
        return path.relative_to(self._folders.base).as_posix()

    def _remember(self, step: str, shot: str, content: bytes | None) -> None:
        # Not only the last step: the holds of two phones take turns.
        if step not in dict(self._steps):
            self._steps.append((step, {}))
        dict(self._steps)[step].setdefault(shot, content)

    def _put(self, shot: str, content: bytes | None) -> None:
        path = self._folders.base / shot
        if content is not None:
            write_whole(path, content)
            return
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            path.parent.rmdir()


def pictures_in(folder: Path) -> dict[Path, str]:
    """With their classes."""
    return {
        path: label_of(inner.name)
        for inner in (subfolders(folder) if folder.is_dir() else [])
        for path in visible_files(inner)
        if is_picture(path)
    }
