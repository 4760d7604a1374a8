"""Each picture's shapes, from the files of a set, which may label some pictures twice."""

from __future__ import annotations

import re
from pathlib import Path

from edge.core.errors import UserError
from edge.data import Skipped
from edge.data.formats import Entry, Reading
from edge.data.names import class_key, split_of
from edge.data.parsing import Fault
from edge.data.scan import Scan

ABOUT_BOXES = re.compile(r"(?:annot|instances|coco|result|train|val|test).*\.(?:json|xml)$", re.IGNORECASE)


def annotations_of(found: Scan, skipped: Skipped) -> tuple[dict[Path, Entry], list[Reading]]:
    """By picture, and the readings that they are from."""
    readings = [each for each in found.readings if each.drawn or (each.for_shapes and not each.labelled)]
    for error in found.unread:
        # Without such a file, a whole split would be missing.
        is_vital = error.kind is Fault.DAMAGED and (error.drawn or ABOUT_BOXES.search(error.path.name))
        if is_vital or (not readings and (error.drawn or found.listing.named)):
            raise error
    if readings and not any(reading.paired() for reading in readings):
        cure = "Put them in its folder, or export the set again with them."
        raise UserError(f"{readings[0].path} labels pictures that are not here. {cure}")
    taken: dict[Path, Entry] = {}
    by_merit = sorted(readings, key=_merit, reverse=True)
    chosen = [reading for reading in by_merit if _take(reading, _by_picture(reading, found), taken, skipped)]
    found.name_unused(readings, "it labels whole pictures", skipped)
    return taken, [reading for reading in readings if reading in chosen]


def _take(reading: Reading, own: dict[Path, Entry], taken: dict[Path, Entry], skipped: Skipped) -> bool:
    """False if it only repeats what has been taken. Where it marks more, the picture is left out."""
    shared = [picture for picture in own if picture in taken]
    disputed = {picture for picture in shared if _adds_to(own[picture], taken[picture])}
    if len(disputed) > max(1, len(own) / 2):
        raise UserError(
            f"{reading.path} and {taken[min(disputed)].source} mark other objects in the same pictures. "
            "Join them in your labelling tool, or move one away."
        )
    if is_repeat := bool(reading.entries) and (not own or len(shared) > len(own) / 2):
        reason = f"{taken[shared[0]].source} labels the same pictures" if own else "its pictures are not here"
        skipped.ignore(reading.path, reason)
    for entry in () if is_repeat else (entry for entry in reading.entries if len(entry.pictures) != 1):
        cause = "several pictures have that name" if entry.pictures else "it is not here"
        skipped.add(entry.file, f"{reading.path} names it, but {cause}")
    for picture, entry in own.items():
        if picture in disputed or (is_repeat and picture not in taken and entry.drawn):
            taken[picture] = entry._replace(fault="it has objects that the set's other labels lack")
        # A picture that two splits' files give is held out.
        elif not is_repeat and taken.setdefault(picture, entry) and entry.role in ("val", "test"):
            taken[picture] = taken[picture]._replace(role=entry.role)
    return not is_repeat


def _by_picture(reading: Reading, found: Scan) -> dict[Path, Entry]:
    # The file of a split that is given alone labels a whole set.
    alone = reading.per_picture or found.listing.named or reading.path in found.listing.beside
    role = None if alone else split_of(reading.path.stem) or found.listing.role(reading.path)
    entries: dict[Path, Entry] = {}
    for picture, entry in reading.paired():
        fault = "it is listed twice" if picture in entries else entry.fault
        entries[picture] = entry._replace(role=entry.role or role, fault=fault)
    return entries


def _merit(reading: Reading) -> tuple[bool, bool, bool, int]:
    boxes = [box for entry in reading.entries for box in entry.boxes]
    has_names = any(not box.label.isdecimal() for box in boxes)
    role = not reading.per_picture and split_of(reading.path.stem)
    return has_names, reading.outlined, any(role or entry.role for entry in reading.entries), len(boxes)


def _adds_to(entry: Entry, first: Entry) -> bool:
    """Whether it marks an object that would be learned as background if only the first were used."""
    names, known = ({class_key(b.label) for b in e.boxes if not b.label.isdecimal()} for e in (entry, first))
    has_more = max(1, len(entry.boxes)) > len(first.boxes) or not names <= known
    return entry.drawn and not first.fault and has_more
