"""Which pictures and other files belong to what the user typed as DATA."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from edge.core.errors import UserError
from edge.data import LAYOUT
from edge.data.archive import is_archive, unpacked
from edge.data.named_files import EXPORTED, NamedFiles, plain_stem
from edge.data.names import (
    LABEL_FOLDERS,
    LABEL_SUFFIXES,
    MASK_FOLDERS,
    PHOTO_FOLDERS,
    YAML,
    is_storage,
    split_of,
)
from edge.data.parsing import parsing, text_in, yaml_in
from edge.imaging.loading import MOST_DEPTH, is_picture, visible_files
from edge.util.listing import loose_files, subfolders


class Listing:
    def __init__(self, data: Path) -> None:
        if not data.exists():
            raise UserError(f"{data} does not exist. {LAYOUT}")
        self.data = data
        # A file of labels, or a data.yaml, that was itself given as DATA.
        self.named = None if data.is_dir() or is_archive(data) else data
        if self.named and data.suffix.lower() not in LABEL_SUFFIXES:
            raise UserError(f"{data} is not a folder, a zip or tar archive, or a file of labels. {LAYOUT}")
        self.root = _root_of(data) if self.named else unpacked(data)
        files = visible_files(self.root)
        self.pictures = list(filter(is_picture, files))
        self.beside = {path for path in _labels_beside(self.root) if not is_picture(path)}
        self.others = [path for path in files if not is_picture(path)] + sorted(self.beside)

    def files(self, *suffixes: str) -> list[Path]:
        return [path for path in self.others if path.suffix.lower() in suffixes]

    @cached_property
    def by_name(self) -> NamedFiles:
        return NamedFiles(self.root, self.pictures)

    def role(self, path: Path) -> str | None:
        """That of the innermost split's folder in which it lies."""
        folders = path.parts[len(self.root.parts) : -1]
        return next(filter(None, map(split_of, folders[::-1])), None)

    def files_above(self, folder: Path) -> Iterator[Path]:
        """The files of `folder` and of each folder above it, up to the top of the whole set."""
        while True:
            yield from loose_files(folder)
            here = folder.resolve()
            is_inner = is_storage(here.name) or is_storage(here.parent.name) or split_of(here.name)
            if self.root not in folder.parents and not is_inner:
                return
            folder = _above(folder)

    def pair_by_stem(self, files: Sequence[Path]) -> dict[Path, Path]:
        """Each file's picture: beside it, in the matching folder of pictures, or the only one of its name."""
        by_stem: dict[str, list[Path]] = {}
        # Where a JPEG and a PNG share a name, the PNG is most often a mask.
        for picture in sorted(self.pictures if files else (), key=lambda path: path.suffix.lower() == ".png"):
            by_stem.setdefault(plain_stem(picture), []).append(picture)
        # Some tools keep the picture's suffix, as in 1.jpg.json.
        stems = {file: plain_stem(Path(file.stem) if is_picture(Path(file.stem)) else file) for file in files}
        named = {f: by_stem.get(s) or by_stem.get(re.sub(EXPORTED, "", s), []) for f, s in stems.items()}
        pairs, place = {}, lru_cache(maxsize=None)(_place)
        for file, pictures in named.items():
            if near := [each for each in pictures if place(each.parent) == place(file.parent)]:
                pairs[file] = min(near, key=lambda each: (_is_mask(each), each.parent != file.parent))
        # A model's saved predictions must not take the pictures of folders that have their labels.
        settled = {path.parent for pair in pairs.items() for path in pair}
        photos = {file: [p for p in pictures if not _is_mask(p)] for file, pictures in named.items()}
        lone = {file: its[0] for file, its in photos.items() if len(its) == 1}
        return {**{f: p for f, p in lone.items() if settled.isdisjoint((f.parent, p.parent))}, **pairs}


def _is_mask(picture: Path) -> bool:
    return bool(MASK_FOLDERS.fullmatch(picture.parent.name))


def _place(folder: Path) -> list[str]:
    return [name.casefold() for name in Path(os.path.abspath(folder)).parts if not is_storage(name)]


def _above(folder: Path) -> Path:
    return folder.resolve().parent if folder.name in ("", "..") else folder.parent


def _root_of(file: Path) -> Path:
    """The folder that holds the pictures of a file that is given as DATA."""
    if file.suffix.lower() not in YAML:
        home = file.absolute().parent.name
        apart = LABEL_FOLDERS.fullmatch(home) or re.fullmatch("(?i)meta(?:data)?", home)
        return _above(file.parent) if apart else file.parent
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
    found, near = [], loose_files(pictures.parent)
    for twin in (each for each in subfolders(pictures.parent) if LABEL_FOLDERS.fullmatch(each.name)):
        near += loose_files(twin)
        if (inner := twin if PHOTO_FOLDERS.fullmatch(folder.name) else twin / folder.name).is_dir():
            found += visible_files(inner)
    own = [file for file in near if file.suffix.lower() in (".json", ".csv") and split_of(file.stem) == role]
    return found + own * bool(role)


def split_places(path: Path, anywhere: bool) -> Iterator[tuple[str, Path]]:
    """Where a data.yaml or obj.data puts each split. Only with `anywhere` may that be outside the set."""
    with parsing(path):
        if path.suffix.lower() in YAML:
            fields = dict(yaml_in(path).items())
        else:
            fields = dict(re.findall(r"(?m)^\s*(\w+)[ \t]*=[ \t]*(.*\S)", text_in(path)))
    base = top if isinstance(top := fields.get("path"), str) else ""
    for key, value in fields.items():
        for text in value if isinstance(value, list) else [value]:
            if (role := split_of(key)) and text and isinstance(text, str):
                as_written = [Path(os.path.abspath(path.parent / base / text))] if anywhere else []
                places = [*_tails(f"{base}/{text}", text, path.parent), *as_written]
                if place := next(filter(os.path.exists, places), None):
                    yield role, place


def _tails(whole: str, own: str, home: Path) -> list[Path]:
    """The path is mostly that of another machine, so it is looked for in `home`, ever shorter."""
    parts, own_parts = (
        [part for part in re.split(r"[/\\]", text) if part.strip(".") and ":" not in part][-MOST_DEPTH:]
        for text in (whole, own)
    )
    # A missing valid/images must not become all of images.
    least = next((count for count, part in enumerate(own_parts[::-1], 1) if split_of(part)), 1)
    return [home.joinpath(*parts[start:]) for start in range(len(parts) - least + 1)]
