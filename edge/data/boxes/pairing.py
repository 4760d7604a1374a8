"""Finding the picture that each annotation is of."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from edge.data import Skipped
from edge.data.boxes import Annotation, Source
from edge.data.boxes.contents import Contents, is_storage
from edge.data.folders import MASK_FOLDERS
from edge.data.labels.table import Entry, Table
from edge.data.labels.tables import pictures_of
from edge.data.names import split_of

NO_PICTURE = "there is no picture of its name"


def pair_by_stem(files: Sequence[Path], pictures: Sequence[Path]) -> dict[Path, Path]:
    """Each file's picture: beside it, in the matching folder of pictures, or the only one of its name."""
    place = lru_cache(maxsize=None)(_place)
    by_stem: dict[str, list[Path]] = {}
    # Where a JPEG and a PNG share a name, the PNG is most often a mask.
    for picture in sorted(pictures, key=lambda path: path.suffix.lower() == ".png"):
        by_stem.setdefault(_stem(picture), []).append(picture)
    pairs = {}
    for file in files:
        near = [each for each in by_stem.get(_stem(file), []) if place(each.parent) == place(file.parent)]
        if near:
            pairs[file] = min(near, key=lambda each: (_is_mask(each), each.parent != file.parent))
    # A model's saved predictions must not take the pictures of folders that have their labels.
    settled = {path.parent for pair in pairs.items() for path in pair}
    for file in (file for file in files if file.parent not in settled):
        rest = [each for each in by_stem.get(_stem(file), []) if not _is_mask(each)]
        if len(rest) == 1 and rest[0].parent not in settled:
            pairs[file] = rest[0]
    return pairs


def _stem(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem).casefold()


def _place(folder: Path) -> list[str]:
    return [name.casefold() for name in Path(os.path.abspath(folder)).parts if not is_storage(name)]


def _is_mask(picture: Path) -> bool:
    return bool(MASK_FOLDERS.fullmatch(picture.parent.name))


def pictures_named(
    path: Path, names: Sequence[tuple[str, str | None]], contents: Contents
) -> dict[int, Path]:
    """By their places among the names, each with its role, that the file at `path` gives."""
    entries = [Entry(str(n), name.replace("\\", "/"), [], role=role) for n, (name, role) in enumerate(names)]
    within = path if contents.root in path.parents else contents.root / path.name
    pairs = pictures_of(Table(within, entries, tool=path.name), contents.by_name)
    return {int(entry.place): picture for picture, entry in pairs}


def source_of_document(
    path: Path,
    named: Sequence[tuple[str, Annotation]],
    labels: Sequence[str],
    contents: Contents,
    skipped: Skipped,
) -> Source:
    """From a file that gives each annotation with the name of its picture."""
    pictures = pictures_named(path, [(name, each.role) for name, each in named], contents)
    # The file of a split that is given alone labels a whole set.
    alone = contents.named or contents.root not in path.parents
    role = None if alone else split_of(path.stem) or contents.role(path)
    annotations: dict[Path, Annotation] = {}
    for number, (name, annotation) in enumerate(named):
        if number not in pictures:
            cause = "several pictures have that name" if contents.by_name.has(name) else "it is not here"
            skipped.add(name, f"{path} names it, but {cause}")
        elif pictures[number] in annotations:
            annotations[pictures[number]] = Annotation(path, fault="it is listed twice")
        else:
            annotations[pictures[number]] = annotation._replace(role=annotation.role or role)
    return Source(path, annotations, labels, complete=True)
