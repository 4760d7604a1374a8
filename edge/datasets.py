"""Finding labelled photos in class folders."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from edge.errors import UserError, say
from edge.pictures import UnreadablePicture, is_hidden, is_picture, load_picture, visible_files

ROLES = {
    "train": "train", "training": "train",
    "val": "val", "valid": "val", "validation": "val",
    "test": "test", "testing": "test",
}  # fmt: skip
LAYOUT = "Give each class a folder of its own, such as photos/cat and photos/dog."


class Photo(NamedTuple):
    path: Path
    label: str


@dataclass
class Skipped:
    """The files that were passed over, each with its reason."""

    files: list[dict[str, str]] = field(default_factory=list)

    def add(self, path: Path, reason: str) -> None:
        say(f"Skipped {path}: {reason}")
        self.files.append({"file": str(path), "reason": reason})


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name))


def find_splits(root: Path) -> dict[str, Path]:
    """The folders of `root` by role (train, val, test); empty if it holds the classes itself."""
    if not root.is_dir():
        problem = "is not a folder" if root.exists() else "does not exist"
        raise UserError(f"{root} {problem}. {LAYOUT}")
    named = [folder for folder in _subfolders(root) if folder.name.lower() in ROLES]
    others = [folder for folder in _subfolders(root) if folder not in named]
    # Among other classes, a "train" may well be the kind that runs on rails.
    if others and not any(_holds_classes(folder) for folder in named):
        return {}
    splits: dict[str, Path] = {}
    for folder in named:
        role = ROLES[folder.name.lower()]
        if splits.setdefault(role, folder) != folder:
            raise UserError(f"{splits[role]} and {folder} both look like {role} photos. Keep one.")
    for folder in others if splits else []:
        say(f"Ignored {folder}: it is not named train, val or test.")
    return splits


def _holds_classes(folder: Path) -> bool:
    """True if most of its pictures lie in subfolders, of which it has several."""
    if len(_subfolders(folder)) < 2:
        return False
    pictures = [path for path in visible_files(folder) if is_picture(path)]
    loose = sum(path.parent == folder for path in pictures)
    return loose < len(pictures) / 2


def find_photos(folder: Path, skipped: Skipped) -> list[Photo]:
    classes = _subfolders(folder)
    photos = []
    for class_folder in classes:
        label, files = _label(class_folder), visible_files(class_folder)
        photos += [Photo(path, label) for path in files if is_picture(path)]
        for path in files:
            if not is_picture(path):
                skipped.add(path, "it is not a picture")
        if not files:
            skipped.add(class_folder, "the folder is empty")
    if not photos:
        raise UserError(f"{folder} has no class folders with pictures in them. {LAYOUT}")
    for path in sorted(set(folder.iterdir()) - set(classes)):
        if is_picture(path) and not is_hidden(path.name):
            skipped.add(path, "it is in no class folder")
    return photos


def _label(folder: Path) -> str:
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in folder.name):
        raise UserError(
            f"The name {folder.name!a} in {folder.parent} is not plain UTF-8 text. Rename the folder."
        )
    # macOS stores accents apart from their letters.
    return unicodedata.normalize("NFC", folder.name)


def data_name(root: Path) -> str:
    """What a model's record calls its photos: the folder's name, and nothing of where it lies."""
    home = root.resolve()
    name = f"{home.parent.name}/{home.name}" if home.name.lower() in ROLES else home.name
    return name.encode(errors="replace").decode()


def load_photos(photos: Iterable[Photo], skipped: Skipped) -> Iterator[tuple[Photo, Image.Image]]:
    for photo in photos:
        try:
            yield photo, load_picture(photo.path)
        except UnreadablePicture as error:
            skipped.add(photo.path, error.reason)
