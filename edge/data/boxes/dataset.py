"""One set's pictures with their boxes, its backgrounds, and the role of each."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import Part, Sample, Skipped
from edge.data.boxes import BoxSet
from edge.data.boxes.annotations import annotations_of
from edge.data.boxes.geometry import checked_boxes
from edge.data.boxes.splits import listed_roles
from edge.data.formats import BOX_FORMATS, Entry, Reading
from edge.data.formats.mask_pairs import masks_among
from edge.data.listing import Listing
from edge.data.names import BACKGROUNDS, refuse_two_spellings
from edge.data.parsing import Fault
from edge.data.scan import Scan, scan
from edge.util.files import as_given


def read_dataset(data: Path, skipped: Skipped, labels: Sequence[str]) -> BoxSet:
    """`labels` are a model's classes, which name the class numbers of a YOLO set that has no names."""
    found = scan(data)
    annotations, readings = annotations_of(found, skipped)
    numbered = (each for each in readings if each.tool == "YOLO" and not each.classes and each.drawn)
    if unnamed := {entry.source for each in numbered for entry in each.entries}:
        taken = "The model's classes are used, in their order" if labels else "Their numbers are used"
        cure = "To name them, put a classes.txt with one name a line at the top of the set."
        say(f"{as_given(data)} does not name its classes. {taken}. {cure}")
    # A model that learned from bare numbers has those as its names.
    if not all(map(str.isdecimal, labels)):
        for picture, entry in annotations.items():
            annotations[picture] = _named(entry, labels) if entry.source in unnamed else entry
    annotations.update(dict.fromkeys(_backgrounds(found, readings, set(annotations), skipped), Entry("")))
    faults = [f": in {e.source}, {e.fault}" for e in annotations.values() if e.drawn and e.fault]
    if not annotations or (faults and not any(e.boxes and not e.fault for e in annotations.values())):
        lack = "boxes that can be read" if found.listing.pictures else "pictures"
        raise UserError(f"{data} has no {lack}{''.join(faults[:1])}. {BOX_FORMATS}")
    roles = roles_of(found.listing, annotations, skipped)
    boxes = checked_boxes({picture: annotations[picture] for picture in roles}, skipped)
    parts = by_role([Sample(p, "", annotations[p].group, its) for p, its in boxes.items()], roles, data)
    used = {box.label for each in boxes.values() for box in each}
    refuse_two_spellings(used, data)
    declared = [label for each in readings for label in each.classes or labels if label in used]
    rest = sorted(used, key=lambda label: label.zfill(20) if label.isdecimal() else label)
    return BoxSet(list(dict.fromkeys(declared + rest)), parts)


def _named(entry: Entry, labels: Sequence[str]) -> Entry:
    if lacking := [box.label for box in entry.boxes if int(box.label) >= len(labels)]:
        return entry._replace(fault=f"class {lacking[0]} is not one of the model's {len(labels)} classes")
    return entry._replace(boxes=[box._replace(label=labels[int(box.label)]) for box in entry.boxes])


def by_role(samples: Sequence[Sample], roles: dict[Path, tuple[str, Path]], data: Path) -> dict[str, Part]:
    parts = {}
    for role in sorted({roles[sample.path][0] for sample in samples}):
        its = sorted((sample for sample in samples if roles[sample.path][0] == role), key=lambda s: s.path)
        origins = list(dict.fromkeys(roles[sample.path][1] for sample in its))
        parts[role] = Part(its, " and ".join(map(as_given, origins)) if len(origins) < 4 else as_given(data))
    return parts


def _backgrounds(found: Scan, readings: list[Reading], known: set[Path], skipped: Skipped) -> list[Path]:
    """The pictures that nothing labels, where it is likely that they show no object."""
    listing, doubts = found.listing, {}
    open_ended = {p.parent for each in readings if each.per_picture and each.tool for p, _ in each.paired()}
    rest = [picture for picture in listing.pictures if picture not in known]
    likely = [picture for picture in rest if picture.parent in open_ended]
    certain = [p for p in rest if p.parent not in open_ended and _holds_backgrounds(p.parent, listing)]
    if readings and not listing.named:
        skipped.leave_out(sorted(set(rest).difference(likely, certain)), known, "no file of labels names it")
    unread = [as_given(error.path) for error in found.unread if error.drawn or error.kind is Fault.STRAY]
    if likely and (unread or len(likely) > len(known)):
        fate = f"and {unread[0]} was not read" if unread else "so they are taken as not labelled yet"
        say(
            f"{len(likely):,} of the {len(likely) + len(known):,} pictures in {as_given(listing.data)} have "
            f"no label file, {fate}. If they show no objects, move them into a folder named backgrounds."
        )
        doubts.update(dict.fromkeys(likely, "it has no label file"))
    elif likely and (masks := masks_among(listing.pictures)):
        masks.update([picture for picture, its in found.masks.masks.items() if its[0] in masks])
        doubts.update({picture: "it is a mask, or has one" for picture in likely if picture in masks})
    for picture, doubt in doubts.items():
        skipped.add(picture, doubt)
    return certain + [picture for picture in likely if picture not in doubts]


def _holds_backgrounds(folder: Path, listing: Listing) -> bool:
    inside = folder.parts[len(listing.root.parts) :]
    return any(map(BACKGROUNDS.fullmatch, (listing.data.name.partition(".")[0], *inside)))


def roles_of(
    listing: Listing, annotations: dict[Path, Entry], skipped: Skipped, image_sets: str = "main"
) -> dict[Path, tuple[str, Path]]:
    """Each picture's role and where it comes from, without those that the lists of a set leave out."""
    listed = listed_roles(listing, list(annotations), image_sets)
    # Where a list picks the training pictures of a folder, the rest of that folder is not wanted.
    picked = {picture.parent for picture, (role, _) in listed.items() if role == "train"}
    roles, loose = {}, []
    for picture, annotation in annotations.items():
        if picture in listed:
            roles[picture] = listed[picture]
        elif annotation.role:
            roles[picture] = annotation.role, annotation.source
        elif picture.parent in picked:
            skipped.add(picture, "it is in none of the lists of train, val and test pictures")
        elif role := listing.role(picture):
            roles[picture] = role, listing.named or picture.parent
        else:
            loose.append(picture)
    # Beside a training split, other folders mostly hold copies or a model's predictions.
    if any(role == "train" for role, _ in roles.values()):
        strays = {each.parent for each in loose if not _holds_backgrounds(each.parent, listing)}
        for folder in sorted(strays):
            skipped.ignore(folder, "it is in none of the splits; give it as DATA too to train on it")
        loose = [picture for picture in loose if picture.parent not in strays]
    roles.update({picture: ("train", listing.named or picture.parent) for picture in loose})
    alone = listing.named and len({role for role, _ in roles.values()}) == 1
    return dict.fromkeys(roles, ("train", listing.data)) if alone else roles
