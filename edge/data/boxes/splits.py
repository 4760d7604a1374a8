"""The roles that a data.yaml, or lists such as train.txt, give to pictures."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.data.formats.class_names import read_names
from edge.data.listing import Listing, split_places
from edge.data.named_files import NamedFiles
from edge.data.names import YAML, split_of
from edge.data.parsing import lines_of, text_in

# Pascal VOC's list of both, and CVAT's name for a set without splits.
UNSPLIT = ("trainval", "default")


def listed_roles(listing: Listing, pictures: Sequence[Path], image_sets: str) -> dict[Path, tuple[str, Path]]:
    """Each listed picture's role, and the list or folder that gives it.

    `image_sets` is the folder in which Pascal VOC keeps this task's lists.
    """
    claims = list(_described(listing, pictures))
    taken = {picture for _, _, listed in claims for picture in listed}
    for role, origin, listed in () if listing.named and claims else _lists(listing, pictures, image_sets):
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
    listing: Listing, pictures: Sequence[Path], image_sets: str
) -> Iterator[tuple[str, Path, list[Path]]]:
    for path in listing.files(".txt"):
        of_another_task = path.parent.parent.name == "ImageSets" and path.parent.name.lower() != image_sets
        role = path.stem.lower() if path.stem.lower() in UNSPLIT else split_of(path.stem)
        if role and not of_another_task and (listed := _listed_in(path, listing, pictures)):
            yield role, path, listed


def _listed_in(path: Path, listing: Listing, pictures: Sequence[Path]) -> list[Path]:
    files = listing.by_name
    if path.parent.parent.name == "ImageSets":
        # Each of VOC's lists is for its own year's folder, where a mask may have a picture's name.
        home = path.parent.parent.parent
        files = NamedFiles(home, [each for each in pictures if each.parts[: len(home.parts)] == home.parts])
    found = files.match(path, [(line, None) for line in lines_of(text_in(path))], True)
    return [matches[0] for matches in found if len(matches) == 1]


def _described(listing: Listing, pictures: Sequence[Path]) -> Iterator[tuple[str, Path, list[Path]]]:
    for path in _descriptions(listing):
        for role, place in split_places(path, anywhere=bool(listing.named)):
            if place.is_file():
                yield role, place, _listed_in(place, listing, pictures)
            else:
                inside = os.path.join(place.absolute(), "")
                yield role, place, [each for each in pictures if str(each.absolute()).startswith(inside)]


def _descriptions(listing: Listing) -> list[Path]:
    if listing.named:
        return [listing.named] if listing.named.suffix.lower() in (*YAML, ".data") else []
    # One that lies above DATA describes more than was asked for. Of several in one folder, data.yaml counts.
    yamls = sorted(filter(read_names, listing.files(*YAML)), key=lambda path: path.stem.lower() != "data")
    used = {path.parent: path for path in reversed(yamls)}.values()
    return sorted(used) or [path for path in listing.files(".data") if path.stem.lower() == "obj"]
