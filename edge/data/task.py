"""The task that a set is for, which follows from what its labels are."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import Tentative
from edge.data.boxes.annotations import annotations_of
from edge.data.formats.class_names import names_for
from edge.data.formats.mask_files import read_runs
from edge.data.formats.mask_pairs import has_painted_masks, is_clean
from edge.data.layout import folder_classes, shapes_agree
from edge.data.names import BACKGROUNDS
from edge.data.scan import Scan, scan
from edge.imaging.loading import UnreadablePicture
from edge.util.files import as_given
from edge.util.listing import listed_once, remembered


def has_masks(paths: Sequence[Path]) -> bool:
    return "segment" in (task_of(path) for path in paths if path.exists())


def has_boxes(paths: Sequence[Path]) -> bool:
    return "detect" in (task_of(path) for path in paths if path.exists())


@remembered
@listed_once()
def task_of(data: Path) -> str:
    """One of segment, detect and classify. It says so if the set would do for another task too."""
    try:
        task, note = _judged(scan(data))
    except UserError as error:
        raise UserError(as_given(str(error))) from error
    if note:
        say(f"{as_given(data)} has {note}.")
    return task


def _judged(found: Scan) -> tuple[str, str]:
    drawn = {path for reading in found.readings for path, entry in reading.paired() if entry.drawn}
    # In MVTec's layout, only the test photos have masks.
    trains = any(found.listing.role(picture) != "test" for picture in found.masks.masks)
    if trains and has_painted_masks(found.masks):
        if len(drawn) > 2 * len(found.masks.masks):
            return "detect", "masks as well as boxes. To learn the masks, give --task segment"
        if _masks_lie_in_classes(found):
            return "classify", "masks as well as classes. To learn the masks, give --task segment"
        return "segment", ""
    if _has_outlines(found):
        return "segment", "polygons. To find and count the objects by their boxes instead, give --task detect"
    if not any(reading.drawn for reading in found.readings):
        # Shapes that cannot be read count too, so that the set is refused for them.
        return "detect" if any(error.drawn for error in found.unread) else "classify", ""
    if _has_tags(found, drawn) or _boxes_lie_in_classes(found):
        return "classify", "classes as well as boxes. To learn the boxes, give --task detect"
    return "detect", ""


def _has_outlines(found: Scan) -> bool:
    """Whether most objects have more than a box."""
    if not any(reading.outlined for reading in found.readings):
        return False
    boxes = [box for entry in annotations_of(found, Tentative())[0].values() for box in entry.boxes]
    return 2 * sum(bool(box.outline and box.outline.is_more_than_a_box()) for box in boxes) > len(boxes)


def _has_tags(found: Scan, drawn: set[Path]) -> bool:
    """Whether nearly all the pictures with shapes have one class as a whole too."""
    entries = (pair for reading in found.readings if reading.declared for pair in reading.paired())
    tags = {path: entry.labels[0] for path, entry in entries if len(set(entry.labels)) == 1}
    return len(set(tags.values())) > 1 and len(drawn & tags.keys()) >= 0.9 * len(drawn)


def _boxes_lie_in_classes(found: Scan) -> bool:
    classes = folder_classes(found.listing.root)
    pairs = [pair for reading in found.readings for pair in reading.paired()]
    labels = {box.label for _, entry in pairs for box in entry.boxes}
    boxed = {classes.get(path) for path, entry in pairs if entry.boxes}
    # Each class's folder may have been labelled by itself, with the same unnamed number.
    one_kind = len(labels) == 1 and (len(boxed) == 1 or not min(labels).isdecimal())
    # Folders that all show one kind of object, or nothing, are days or cameras.
    days = one_kind and all(name in boxed or BACKGROUNDS.fullmatch(name) for name in classes.values())
    return not found.listing.named and not days and shapes_agree(found.readings, classes)


def _masks_lie_in_classes(found: Scan) -> bool:
    """Class folders that each keep their own masks are classified. Numbered ones are takes or patients."""
    classes, (picture, (mask, *_)) = folder_classes(found.listing.root), next(iter(found.masks.masks.items()))
    kinds = [re.sub(r"[\W\d_]", "", name) for name in set(classes.values()) if not is_clean(name)]
    if not len(set(kinds)) == len(kinds) > 1 or mask.with_suffix("") == picture.with_suffix(""):
        return False
    if mask not in classes:
        return not names_for(mask.parent, found.listing).by_number
    # Photos on a plain ground look drawn, in a class named masks or labels as in the one beside it.
    with contextlib.suppress(UnreadablePicture):
        return read_runs(picture).looks_drawn() and not read_runs(mask).looks_like_mask()
    return False
