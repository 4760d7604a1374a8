"""From what the user typed as DATA to its pictures and their boxes, by role."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import Part, Sample, Skipped
from edge.data.archive import bare_name
from edge.data.boxes import FORMATS, BoxSet
from edge.data.boxes.contents import is_storage
from edge.data.boxes.dataset import read_dataset
from edge.data.boxes.recognise import is_for_detection
from edge.data.groups import with_augmented_grouped
from edge.data.merge import merged, spellings
from edge.data.names import split_of
from edge.util.files import as_given


def has_boxes(paths: Sequence[Path]) -> bool:
    """Whether any of them is a set for detection."""
    return any(map(is_for_detection, paths))


def find_boxes(paths: Sequence[Path], skipped: Skipped, labels: Sequence[str] = ()) -> BoxSet:
    """Several sets are merged by class name. What is not split is "train".

    `labels` are a model's classes, which name the class numbers of a YOLO set that has no names.
    """
    paths = list({path.resolve(): path for path in paths}.values())
    try:
        sets = [read_dataset(path, skipped, labels) for path in paths]
    except UserError as error:
        raise UserError(as_given(str(error))) from error
    if len(sets) > 1:
        sets = [each._replace(parts=with_named_role(each.parts, path)) for each, path in zip(sets, paths)]
    spelling = spellings([set(each.labels) for each in sets])
    names = list(dict.fromkeys(spelling[label] for each in sets for label in each.labels))
    if not names:
        raise UserError(f"{paths[0]} has no picture with a box that can be used. {FORMATS}")
    respelt = [
        {
            role: Part([_respelt(p, spelling) for p in part.photos], part.origin)
            for role, part in each.parts.items()
        }
        for each in sets
    ]
    _refuse_two_labellings(respelt)
    parts = with_augmented_grouped(_with_targets(merged(respelt), names))
    _say_backgrounds([photo for part in parts.values() for photo in part.photos])
    return BoxSet(names, parts)


def with_named_role(parts: dict[str, Part], path: Path) -> dict[str, Part]:
    """Beside other sets, one without splits is held out if it is named as val or test."""
    name = bare_name(path) if path.is_dir() or bare_name(path) != path.name else path.stem
    in_split = is_storage(name) or "annotations" in name
    role = split_of(name) or (split_of(path.parent.name) if in_split else None)
    return {role: parts["train"]} if role and [*parts] == ["train"] else parts


def _respelt(photo: Sample, spelling: dict[str, str]) -> Sample:
    """And without the outlines."""
    boxes = (box._replace(label=spelling[box.label], outline=None) for box in photo.boxes)
    return photo._replace(boxes=tuple(dict.fromkeys(boxes)))


def _refuse_two_labellings(sets: Sequence[dict[str, Part]]) -> None:
    first: dict[Path, tuple[list[str], str]] = {}
    for photos, origin in (part for parts in sets for part in parts.values()) if len(sets) > 1 else ():
        for photo in photos:
            labels = sorted(box.label for box in photo.boxes)
            its_labels, its_origin = first.setdefault(photo.path.resolve(), (labels, origin))
            if its_labels != labels:
                raise UserError(
                    f"{as_given(photo.path)} has other boxes in {its_origin} than in {origin}. "
                    "Put all its boxes into one set, and leave it out of the other."
                )


def _with_targets(parts: dict[str, Part], names: list[str]) -> dict[str, Part]:
    counts = Counter(box.label for part in parts.values() for photo in part.photos for box in photo.boxes)
    rank = {name: (counts[name], index) for index, name in enumerate(names)}

    def rarest(photo: Sample) -> str:
        learned = [box for box in photo.boxes if box.counts] or photo.boxes
        return min((box.label for box in learned), key=rank.__getitem__, default="")

    return {
        role: Part([photo._replace(target=rarest(photo)) for photo in photos], origin)
        for role, (photos, origin) in parts.items()
    }


def _say_backgrounds(photos: Sequence[Sample]) -> None:
    if count := sum(not photo.boxes for photo in photos):
        doubt = (
            " If some are only not labelled yet, take them out, or their objects are learned as background."
        )
        said = "has no boxes, and is a background" if count == 1 else "have no boxes, and are backgrounds"
        say(f"{count:,} of the {len(photos):,} pictures {said}." + doubt * (count > len(photos) / 2))
