"""The shots that the page takes, as ordinary class folders."""

from __future__ import annotations

from pathlib import Path

from edge.core.errors import UserError
from edge.core.frame import Shot
from edge.data.folders import subfolders
from edge.imaging.loading import is_picture, visible_files
from edge.imaging.preprocessing import as_jpeg
from edge.store.pictures import PictureStore
from edge.tasks.shots.folders import ShotFolders
from edge.util.text import file_name, label_of, plural

JPEG_QUALITY = 92


class Shots:
    """A shot is known by its path below the folders' base. For any number of threads."""

    def __init__(self, folders: ShotFolders, store: PictureStore) -> None:
        self._folders, self.store = folders, store

    def labels(self) -> dict[str, str]:
        """Each shot's class, oldest first within a class."""
        with self.store.lock:
            return {
                path.relative_to(self._folders.base).as_posix(): label
                for folder in self._folders.used
                for path, label in pictures_in(folder).items()
                if self._is_used(folder, label)
            }

    def _is_used(self, folder: Path, label: str) -> bool:
        return True

    def claim(self) -> Path:
        with self.store.lock:
            return self._folders.claim()

    def add(self, label: str, picture: Shot, step: str, quality: int = JPEG_QUALITY) -> None:
        """Shots of one `step` are undone together."""
        jpeg = picture if isinstance(picture, bytes) else as_jpeg(picture, quality)
        with self.store.history.step(step) as its:
            self._add(self.claim(), label, jpeg)
            its.count += 1
            its.title = f"teaching {plural(its.count, 'shot')} of {label}"

    def delete(self, shots: list[str], step: str) -> None:
        with self.store.history.step(step) as its:
            labels = self._chosen(shots)
            its.title = f"deleting {plural(len(labels), 'shot')} of {', '.join(sorted({*labels.values()}))}"
            for shot in labels:
                self.store.delete(self._folders.base / shot)

    def move(self, shots: list[str], label: str, step: str) -> None:
        """To another class of the same folder, so that they reach the same models."""
        with self.store.history.step(step) as its:
            if not (labels := self._chosen(shots)):
                raise UserError("That shot is gone.")
            its.title = f"moving {plural(len(labels), 'shot')} to {label}"
            for path in (self._folders.base / shot for shot in labels if labels[shot] != label):
                folder = next(folder for folder in self._folders.used if folder in path.parents)
                self._add(folder, label, path.read_bytes(), path.suffix)
                self.store.delete(path)

    def _chosen(self, shots: list[str]) -> dict[str, str]:
        wanted = set(shots)
        return {shot: label for shot, label in self.labels().items() if shot in wanted}

    def _add(self, folder: Path, label: str, content: bytes, suffix: str = ".jpg") -> None:
        # Numbered, not dated: a board's clock may run backwards.
        stems = (Path(name).stem for name in self.store.names(folder / file_name(label)))
        number = max((int(stem) for stem in stems if stem.isdecimal()), default=0) + 1
        self.store.add(folder / file_name(label) / f"{number:05}{suffix}", content)


def pictures_in(folder: Path) -> dict[Path, str]:
    """With their classes."""
    return {
        path: label_of(inner.name)
        for inner in (subfolders(folder) if folder.is_dir() else [])
        for path in visible_files(inner)
        if is_picture(path)
    }
