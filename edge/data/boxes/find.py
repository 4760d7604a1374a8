"""From what the user typed as DATA to its pictures and their boxes, by role."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import LabelledBox, Part, Sample, Skipped
from edge.data.archive import bare_name
from edge.data.boxes import BoxSet
from edge.data.boxes.dataset import read_dataset
from edge.data.formats import BOX_FORMATS
from edge.data.groups import with_augmented_grouped
from edge.data.merge import by_rarest_class, each_photo, merged, spellings
from edge.data.names import is_storage, split_of
from edge.util.files import as_given
from edge.util.listing import listed_once


@listed_once()
def find_boxes(paths: Sequence[Path], skipped: Skipped, labels: Sequence[str] = ()) -> BoxSet:
    """Several sets are merged by class name. What is not split is "train".

    `labels` are a model's classes, which spell the set's, and name the numbers of one without names.
    """
    sets = read_each(paths, lambda path: read_dataset(path, skipped, labels))
    spelling = spellings([set(labels), *(set(each.labels) for each in sets)])
    names = list(dict.fromkeys(spelling[label] for each in sets for label in each.labels))
    if not names:
        raise UserError(f"{paths[0]} has no picture with a box that can be used. {BOX_FORMATS}")
    respelt = [each_photo(each.parts, lambda photo: _respelt(photo, spelling)) for each in sets]
    parts = with_augmented_grouped(by_rarest_class(merged(respelt), _classes))
    _say_backgrounds([photo for part in parts.values() for photo in part.photos])
    return BoxSet(names, parts)


def read_each(paths: Sequence[Path], read: Callable[[Path], BoxSet]) -> list[BoxSet]:
    paths = list({path.resolve(): path for path in paths}.values())
    try:
        sets = list(map(read, paths))
    except UserError as error:
        raise UserError(as_given(str(error))) from error
    if len(sets) == 1:
        return sets
    return [BoxSet(each.labels, _with_named_role(each.parts, path)) for each, path in zip(sets, paths)]


def _with_named_role(parts: dict[str, Part], path: Path) -> dict[str, Part]:
    """Beside other sets, one without splits is held out if it is named as val or test."""
    name = bare_name(path) if path.is_dir() or bare_name(path) != path.name else path.stem
    in_split = is_storage(name) or "annotations" in name
    role = split_of(name) or (split_of(path.parent.name) if in_split else None)
    return {role: parts["train"]} if role and [*parts] == ["train"] else parts


def _respelt(photo: Sample, spelling: dict[str, str]) -> Sample:
    """And without the outlines."""
    boxes = (LabelledBox(spelling[box.label], *box[1:7]) for box in photo.boxes)
    return photo._replace(boxes=tuple(dict.fromkeys(boxes)))


def _classes(photo: Sample) -> list[str]:
    return [box.label for box in photo.boxes if box.counts] or [box.label for box in photo.boxes]


def _say_backgrounds(photos: Sequence[Sample]) -> None:
    if count := sum(not photo.boxes for photo in photos):
        doubt = " If some are not labelled yet, take them out, or their objects are learned as background."
        said = "has no boxes, and is a background" if count == 1 else "have no boxes, and are backgrounds"
        say(f"{count:,} of the {len(photos):,} pictures {said}." + doubt * (count > len(photos) / 2))
