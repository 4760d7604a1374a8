"""The roles that a data.yaml, or lists such as train.txt, give to pictures."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.data.boxes.contents import Contents, split_of
from edge.data.boxes.parsing import lines_in
from edge.data.boxes.yolo_names import Description, description_of
from edge.data.labels.table import Entry, Table
from edge.data.labels.tables import pictures_of
from edge.imaging.loading import MOST_DEPTH

# Pascal VOC's list of both, and CVAT's name for a set without splits.
UNSPLIT = ("trainval", "default")


def listed_roles(contents: Contents, pictures: Sequence[Path]) -> dict[Path, tuple[str, Path]]:
    """Each listed picture's role, and the list or folder that gives it."""
    claims = list(_described(contents, pictures)) or list(_lists(contents, pictures))
    trained = {picture for role, _, listed in claims if role == "train" for picture in listed}
    roles = {}
    for wanted in (*UNSPLIT, "train", "test", "val"):
        for role, origin, listed in claims:
            # A set without validation pictures often gives its training pictures again.
            if role == wanted and not (role in ("val", "test") and trained and trained <= set(listed)):
                roles.update(dict.fromkeys(listed, ("train" if role in UNSPLIT else role, origin)))
    return roles


def _lists(contents: Contents, pictures: Sequence[Path]) -> Iterator[tuple[str, Path, list[Path]]]:
    for path in contents.files(".txt"):
        of_another_task = path.parent.parent.name == "ImageSets" and path.parent.name.lower() != "main"
        role = path.stem.lower() if path.stem.lower() in UNSPLIT else split_of(path.stem)
        if role and not of_another_task and (listed := _listed_in(path, contents, pictures)):
            yield role, path, listed


def _listed_in(path: Path, contents: Contents, pictures: Sequence[Path]) -> list[Path]:
    if path.parent.parent.name != "ImageSets":
        entries = [Entry("", line, []) for line in lines_in(path)]
        return [picture for picture, _ in pictures_of(Table(path, entries), contents.by_name)]
    # VOC's lists give no suffix, and each is for its own year's folder.
    names, home = set(lines_in(path)), path.parent.parent.parent.parts
    return [
        picture
        for picture in pictures
        if picture.parts[: len(home)] == home
        and not names.isdisjoint((picture.stem, picture.name, _below(picture, len(home) + 1)))
    ]


def _below(picture: Path, depth: int) -> str:
    return "/".join((*picture.parts[depth:-1], picture.stem))


def _described(contents: Contents, pictures: Sequence[Path]) -> Iterator[tuple[str, Path, list[Path]]]:
    found = description_of(contents.root, contents) if contents.named else None
    yamls = {path.parent for path in contents.files(".yaml", ".yml")}
    for description in [found] if found else [description_of(folder, contents) for folder in sorted(yamls)]:
        # One that lies above DATA describes more than was asked for.
        if not description or description.path.parent not in yamls:
            continue
        for role, place in _places(description):
            if place.is_file():
                yield role, place, _listed_in(place, contents, pictures)
            else:
                yield (
                    role,
                    place,
                    [each for each in pictures if each.parts[: len(place.parts)] == place.parts],
                )


def _places(description: Description) -> Iterator[tuple[str, Path]]:
    for key, value in description.fields.items():
        for text in value if isinstance(value, list) else [value]:
            role = split_of(key)
            if role and isinstance(text, str) and (place := _found_here(text, description.path.parent)):
                yield role, place


def _found_here(text: str, home: Path) -> Path | None:
    """The path is mostly that of another machine, so it is cut from the left until it exists in `home`."""
    parts = [part for part in re.split(r"[/\\]", text) if part.strip(".") and ":" not in part][-MOST_DEPTH:]
    # A missing valid/images must not become all of images.
    last = max((start for start, part in enumerate(parts) if split_of(part)), default=len(parts) - 1)
    return next(filter(os.path.exists, (home.joinpath(*parts[start:]) for start in range(last + 1))), None)
