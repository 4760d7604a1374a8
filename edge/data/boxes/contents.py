"""Which pictures and other files belong to what the user typed as DATA."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from edge.core.errors import UserError
from edge.data.archive import is_archive, unpacked
from edge.data.boxes import FORMATS
from edge.data.folders import PHOTO_FOLDERS, loose_files, subfolders
from edge.data.labels.named_files import NamedFiles
from edge.data.names import role_of
from edge.imaging.loading import is_picture, visible_files

YAML = (".yaml", ".yml")
LABEL_FOLDERS = re.compile(r"labels?|ann(?:s|ots?|otations?)?|xmls?", re.IGNORECASE)


def is_storage(name: str) -> bool:
    """True for the name of a folder that only keeps pictures and their labels apart."""
    return bool(PHOTO_FOLDERS.fullmatch(name) or LABEL_FOLDERS.fullmatch(name))


def split_of(name: str) -> str | None:
    """The role in a name such as valid, train2017, obj_train_data or instances_val."""
    return role_of(re.sub(r"(?i)^(?:obj|instances)_|_?annotations?_?|[._]coco$|20\d\d$", "", name))


class Contents:
    def __init__(self, data: Path) -> None:
        if not data.exists():
            raise UserError(f"{data} does not exist. Name a folder or an archive of pictures with boxes.")
        self.data = data
        # A file of labels, or a data.yaml, that was itself given as DATA.
        self.named = None if data.is_dir() or is_archive(data) else data
        if self.named and data.suffix.lower() not in (*YAML, ".json", ".xml", ".data"):
            raise UserError(f"{data} is not a folder, an archive, a data.yaml or a file of boxes. {FORMATS}")
        folder = data.parent if self.named else data if data.is_dir() else unpacked(data)
        self.root = _above(folder) if LABEL_FOLDERS.fullmatch(folder.name) and self.named else folder
        files = visible_files(self.root)
        self.pictures = list(filter(is_picture, files))
        if twin := _labels_beside(self.root):
            files += visible_files(twin)
        self._others = [path for path in files if not is_picture(path)]

    def files(self, *suffixes: str) -> list[Path]:
        return [path for path in self._others if path.suffix.lower() in suffixes]

    @cached_property
    def by_name(self) -> NamedFiles:
        return NamedFiles(self.root, self.pictures)

    def role(self, path: Path) -> str | None:
        """That of the innermost split's folder in which it lies."""
        return next(filter(None, map(split_of, path.parts[len(self.root.parts) : -1][::-1])), None)

    def files_above(self, folder: Path) -> Iterator[list[Path]]:
        """The files of `folder` and of each folder above it, up to the top of the whole set."""
        while True:
            yield loose_files(folder)
            name = folder.resolve().name
            if self.root not in folder.parents and not (is_storage(name) or split_of(name)):
                return
            folder = _above(folder)


def _above(folder: Path) -> Path:
    return folder.resolve().parent if folder.name in ("", "..") else folder.parent


def _labels_beside(folder: Path) -> Path | None:
    """valid/labels for valid/images, labels/val for images/val, and Annotations for JPEGImages."""
    folder = folder.resolve() if folder.name in ("", "..") else folder
    for pictures, below in ((folder, ""), (folder.parent, folder.name)):
        if PHOTO_FOLDERS.fullmatch(pictures.name):
            twins = (f / below for f in subfolders(pictures.parent) if LABEL_FOLDERS.fullmatch(f.name))
            return next(filter(Path.is_dir, twins), None)
    return None
