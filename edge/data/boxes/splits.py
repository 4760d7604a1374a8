"""The roles that a data.yaml, or lists such as train.txt, give to pictures."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.data.boxes.contents import Contents
from edge.data.boxes.data_yaml import YAML, split_places
from edge.data.boxes.pairing import pictures_named
from edge.data.boxes.parsing import lines_in
from edge.data.boxes.yolo_names import description_of
from edge.data.names import split_of

# Pascal VOC's list of both, and CVAT's name for a set without splits.
UNSPLIT = ("trainval", "default")


def listed_roles(
    contents: Contents, pictures: Sequence[Path], image_sets: str
) -> dict[Path, tuple[str, Path]]:
    """Each listed picture's role, and the list or folder that gives it.

    `image_sets` is the folder in which Pascal VOC keeps this task's lists.
    """
    claims = list(_described(contents, pictures))
    taken = {picture for _, _, listed in claims for picture in listed}
    for role, origin, listed in () if contents.named and claims else _lists(contents, pictures, image_sets):
        claims.append((role, origin, [picture for picture in listed if picture not in taken]))
    trained = {picture for role, _, listed in claims if role == "train" for picture in listed}
    roles = {}
    for wanted in (*UNSPLIT, "train", "test", "val"):
        for role, origin, listed in claims:
            # A set without validation pictures often gives its training pictures again.
            if role == wanted and not (role in ("val", "test") and trained and trained <= set(listed)):
                roles.update(dict.fromkeys(listed, ("train" if role in UNSPLIT else role, origin)))
    return roles


def _lists(
    contents: Contents, pictures: Sequence[Path], image_sets: str
) -> Iterator[tuple[str, Path, list[Path]]]:
    for path in contents.files(".txt"):
        of_another_task = path.parent.parent.name == "ImageSets" and path.parent.name.lower() != image_sets
        role = path.stem.lower() if path.stem.lower() in UNSPLIT else split_of(path.stem)
        if role and not of_another_task and (listed := _listed_in(path, contents, pictures)):
            yield role, path, listed


def _listed_in(path: Path, contents: Contents, pictures: Sequence[Path]) -> list[Path]:
    if path.parent.parent.name != "ImageSets":
        return list(pictures_named(path, [(line, None) for line in lines_in(path)], contents).values())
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
    for path in _descriptions(contents):
        for role, place in split_places(path, anywhere=bool(contents.named)):
            if place.is_file():
                yield role, place, _listed_in(place, contents, pictures)
            else:
                inside = os.path.join(place.absolute(), "")
                yield role, place, [each for each in pictures if str(each.absolute()).startswith(inside)]


def _descriptions(contents: Contents) -> list[Path]:
    if contents.named:
        return [contents.named] if contents.named.suffix.lower() in (*YAML, ".data") else []
    yamls = contents.files(*YAML)
    # One that lies above DATA describes more than was asked for.
    used = {description_of(path.parent, contents).path for path in yamls}.intersection(yamls)
    return sorted(used) or [path for path in contents.files(".data") if path.stem.lower() == "obj"]
