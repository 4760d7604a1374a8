"""Which pictures and other files belong to what the user typed as DATA."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from edge.core.errors import UserError
from edge.data.archive import is_archive, unpacked
from edge.data.boxes import FORMATS
from edge.data.boxes.data_yaml import YAML, split_places
from edge.data.folders import PHOTO_FOLDERS, loose_files, subfolders
from edge.data.labels.named_files import NamedFiles
from edge.data.names import split_of
from edge.imaging.loading import is_picture, visible_files

LABEL_FOLDERS = re.compile(r"labels?|ann(?:s|ots?|otations?)?|xmls?", re.IGNORECASE)


def is_storage(name: str) -> bool:
    """True for the name of a folder that only keeps pictures and their labels apart."""
    return bool(PHOTO_FOLDERS.fullmatch(name) or LABEL_FOLDERS.fullmatch(name))


class Contents:
    def __init__(self, data: Path) -> None:
        if not data.exists():
            raise UserError(f"{data} does not exist. Name a folder or an archive of pictures with boxes.")
        self.data = data
        # A file of labels, or a data.yaml, that was itself given as DATA.
        self.named = None if data.is_dir() or is_archive(data) else data
        if self.named and data.suffix.lower() not in (*YAML, ".json", ".xml", ".data"):
            raise UserError(f"{data} is not a folder, an archive, a data.yaml or a file of boxes. {FORMATS}")
        self.root = _root_of(data) if self.named else data if data.is_dir() else unpacked(data)
        files = visible_files(self.root)
        self.pictures = list(filter(is_picture, files))
        files += _labels_beside(self.root)
        self._others = [path for path in files if not is_picture(path)]

    def files(self, *suffixes: str) -> list[Path]:
        return [path for path in self._others if path.suffix.lower() in suffixes]

    @cached_property
    def by_name(self) -> NamedFiles:
        return NamedFiles(self.root, self.pictures)

    def role(self, path: Path) -> str | None:
        """That of the innermost split's folder in which it lies."""
        folders = path.parts[len(self.root.parts) : -1]
        return next(filter(None, map(split_of, folders[::-1])), None)

    def files_above(self, folder: Path) -> Iterator[list[Path]]:
        """The files of `folder` and of each folder above it, up to the top of the whole set."""
        while True:
            yield loose_files(folder)
            here = folder.resolve()
            is_inner = is_storage(here.name) or is_storage(here.parent.name) or split_of(here.name)
            if self.root not in folder.parents and not is_inner:
                return
            folder = _above(folder)


def _above(folder: Path) -> Path:
    return folder.resolve().parent if folder.name in ("", "..") else folder.parent


def _root_of(file: Path) -> Path:
    """The folder that holds the pictures of a file that is given as DATA."""
    if file.suffix.lower() not in YAML:
        return _above(file.parent) if LABEL_FOLDERS.fullmatch(file.absolute().parent.name) else file.parent
    places = [place if place.is_dir() else place.parent for _, place in split_places(file, anywhere=True)]
    if all(file.absolute().parent in (place.absolute(), *place.absolute().parents) for place in places):
        return file.parent
    return Path(os.path.commonpath([place.absolute() for place in places]))


def _labels_beside(folder: Path) -> list[Path]:
    """The labels of a folder of pictures alone, such as valid/images, images/val or COCO's val2017."""
    folder = folder.resolve() if folder.name in ("", "..") else folder
    pictures = folder.parent if PHOTO_FOLDERS.fullmatch(folder.parent.name) else folder
    role = split_of(folder.name)
    if not role and not PHOTO_FOLDERS.fullmatch(pictures.name):
        return []
    found = []
    for twin in (each for each in subfolders(pictures.parent) if LABEL_FOLDERS.fullmatch(each.name)):
        if (inner := twin if PHOTO_FOLDERS.fullmatch(folder.name) else twin / folder.name).is_dir():
            found += visible_files(inner)
        found += [
            f for f in loose_files(twin) if role and f.suffix.lower() == ".json" and split_of(f.stem) == role
        ]
    return found
