"""One set's pictures with their boxes, its backgrounds, and the role of each."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import Part, Sample, Skipped
from edge.data.boxes import FORMATS, Annotation, BoxSet, Source
from edge.data.boxes.contents import Contents
from edge.data.boxes.geometry import checked_boxes
from edge.data.boxes.sources import read_sources
from edge.data.boxes.splits import listed_roles
from edge.util.files import as_given

BACKGROUNDS = re.compile(r"(?:backgrounds?|negatives?)(?:[ _-]images)?", re.IGNORECASE)


def read_dataset(data: Path, skipped: Skipped, labels: Sequence[str]) -> BoxSet:
    contents = Contents(data)
    sources = read_sources(contents, skipped, labels)
    annotations: dict[Path, Annotation] = {}
    for source in sources:
        for picture, annotation in source.annotations.items():
            # A picture that two splits' files give is held out.
            if picture not in annotations or annotation.role in ("val", "test"):
                annotations[picture] = annotation
    annotations.update(_backgrounds(contents, sources, annotations, skipped))
    if not annotations:
        raise UserError(
            f"{data} has no {'boxes that can be read' if contents.pictures else 'pictures'}. {FORMATS}"
        )
    roles = roles_of(contents, annotations, skipped)
    boxes = checked_boxes({picture: annotations[picture] for picture in roles}, skipped)
    parts = by_role([Sample(picture, "", boxes=its) for picture, its in boxes.items()], roles, data)
    used = {box.label for each in boxes.values() for box in each}
    declared = [label for source in sources for label in source.labels if label in used]
    rest = sorted(used, key=lambda label: label.zfill(20) if label.isdecimal() else label)
    return BoxSet(list(dict.fromkeys(declared + rest)), parts)


def by_role(samples: Sequence[Sample], roles: dict[Path, tuple[str, Path]], data: Path) -> dict[str, Part]:
    parts = {}
    for role in {roles[sample.path][0] for sample in samples}:
        its = sorted((sample for sample in samples if roles[sample.path][0] == role), key=lambda s: s.path)
        origins = list(dict.fromkeys(roles[sample.path][1] for sample in its))
        parts[role] = Part(its, " and ".join(map(as_given, origins)) if len(origins) < 4 else as_given(data))
    return parts


def _backgrounds(
    contents: Contents, sources: Sequence[Source], annotations: dict[Path, Annotation], skipped: Skipped
) -> dict[Path, Annotation]:
    """The pictures that nothing labels, where it is likely that they show no object."""
    labelled = {
        above for folder in {each.parent for each in annotations} for above in (folder, *folder.parents)
    }
    open_ended = {picture.parent for each in sources if not each.complete for picture in each.annotations}
    certain, likely, idle = [], [], set()
    for picture in (picture for picture in contents.pictures if picture not in annotations):
        folder = picture.parent
        if folder in open_ended:
            likely.append(picture)
        elif _holds_backgrounds(folder, contents):
            certain.append(picture)
        elif folder in labelled and not contents.named:
            skipped.add(picture, "no file of labels names it")
        else:
            idle.add(folder)
    for folder in sorted(idle) if sources and not contents.named else ():
        skipped.ignore(folder, "none of its pictures has labels")
    if len(likely) > len(annotations):
        say(
            f"{len(likely):,} of the {len(likely) + len(annotations):,} pictures in "
            f"{as_given(contents.data)} have no label file, so they are taken as not labelled yet. "
            "If they show no objects, move them into a folder named backgrounds."
        )
        for picture in likely:
            skipped.add(picture, "it has no label file")
        likely = []
    return {picture: Annotation(picture) for picture in certain + likely}


def _holds_backgrounds(folder: Path, contents: Contents) -> bool:
    inside = folder.parts[len(contents.root.parts) :]
    return any(map(BACKGROUNDS.fullmatch, (contents.data.name.partition(".")[0], *inside)))


def roles_of(
    contents: Contents, annotations: dict[Path, Annotation], skipped: Skipped, image_sets: str = "main"
) -> dict[Path, tuple[str, Path]]:
    """Each picture's role and where it comes from, without those that the lists of a set leave out."""
    listed = listed_roles(contents, list(annotations), image_sets)
    # Where a list picks the training pictures of a folder, the rest of that folder is not wanted.
    picked = {picture.parent for picture, (role, _) in listed.items() if role == "train"}
    roles, loose = {}, []
    for picture, annotation in annotations.items():
        if picture in listed:
            roles[picture] = listed[picture]
        elif annotation.role:
            roles[picture] = annotation.role, annotation.file
        elif picture.parent in picked:
            skipped.add(picture, "it is in none of the lists of train, val and test pictures")
        elif role := contents.role(picture):
            roles[picture] = role, contents.named or picture.parent
        else:
            loose.append(picture)
    # Beside a training split, other folders mostly hold copies or a model's predictions.
    if any(role == "train" for role, _ in roles.values()):
        strays = {each.parent for each in loose if not _holds_backgrounds(each.parent, contents)}
        for folder in sorted(strays):
            skipped.ignore(folder, "it is in none of the splits; give it as DATA too to train on it")
        loose = [picture for picture in loose if picture.parent not in strays]
    roles.update({picture: ("train", contents.named or picture.parent) for picture in loose})
    alone = contents.named and len({role for role, _ in roles.values()}) == 1
    return dict.fromkeys(roles, ("train", contents.data)) if alone else roles
