"""Telling a set for segmentation from the others, without reading all of it."""

from __future__ import annotations

import contextlib
import io
import re
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import Tentative
from edge.data.boxes.contents import Contents
from edge.data.boxes.dataset import read_dataset
from edge.data.boxes.pairing import pair_by_stem
from edge.data.boxes.recognise import any_file_shows
from edge.data.find import find_dataset
from edge.data.masks.files import read_runs
from edge.data.masks.outlined import is_more_than_a_box
from edge.data.masks.pairing import Pairs, is_clean, pair_masks
from edge.imaging.loading import UnreadablePicture
from edge.util.files import as_given

OPENED_MASKS = 7
# What a polygon or a run-length encoding looks like in each kind of file.
MARKS = {
    ".txt": re.compile(r"(?m)^[ \t]*\d[\d.e+]*(?:,?[ \t]+[-\d.][\d.,eE+-]*){6}"),
    ".xml": re.compile(r"<polygon\s"),
    ".json": re.compile(
        r'"segmentation"\s*:\s*(?:\[\s*){0,2}[{\d]|"(?:shape_)?type"\s*:\s*"(?:polygon|circle)'
    ),
}


def has_masks(paths: Sequence[Path]) -> bool:
    """Whether any of them is a set for segmentation."""
    return any(map(_is_for_segmentation, paths))


def has_painted_masks(pairs: Pairs) -> bool:
    """A folder named mask may hold photos of people who wear one."""
    masks, drawn = [its[0] for its in pairs.masks.values()], []
    for mask in masks[:: 1 + len(masks) // OPENED_MASKS]:
        with contextlib.suppress(UnreadablePicture):
            drawn.append(read_runs(mask).looks_drawn())
    return bool(masks) and 2 * sum(drawn) >= len(drawn)


def shows_outlines(contents: Contents) -> bool:
    return any(any_file_shows(contents, *pair) for pair in MARKS.items())


def _is_for_segmentation(data: Path) -> bool:
    with contextlib.redirect_stderr(io.StringIO()):
        try:
            fits, note = _judged(Contents(data))
        except UserError:
            return False
    if note:
        say(f"{as_given(data)} has {note}.")
    return fits


def _judged(contents: Contents) -> tuple[bool, str]:
    pairs = pair_masks([] if contents.named else contents.pictures)
    # In MVTec's layout, only the test photos have masks.
    trains = any(contents.role(picture) != "test" for picture in pairs.masks)
    if trains and has_painted_masks(pairs):
        boxed = pair_by_stem(contents.files(".xml", ".txt"), [*pairs.masks, *pairs.unmasked])
        other = "boxes" if len(boxed) > 2 * len(pairs.masks) else "classes" * _gives_classes(contents, pairs)
        return not other, other and f"masks as well as {other}. To learn the masks, give --task segment"
    if not shows_outlines(contents):
        return False, ""
    parts = read_dataset(contents.data, Tentative(), ()).parts
    shaped = [
        is_more_than_a_box(box) for part in parts.values() for photo in part.photos for box in photo.boxes
    ]
    if 2 * sum(shaped) > len(shaped):
        return True, "polygons. To find and count the objects by their boxes instead, give --task detect"
    return False, ""


def _gives_classes(contents: Contents, pairs: Pairs) -> bool:
    """Class folders that each keep their own masks are classified. Numbered ones are takes or patients."""
    try:
        photos = [
            photo for part in find_dataset(contents.data, Tentative()).values() for photo in part.photos
        ]
    except UserError:
        return False
    masks, names = {mask for its in pairs.masks.values() for mask in its}, {photo.target for photo in photos}
    words = {re.sub(r"[\W\d_]", "", name) for name in names if not is_clean(name)}
    kinds = sum(not is_clean(name) for name in names)
    apart = not any(photo.path in masks for photo in photos)
    return len(words) == kinds > 1 and (apart or _are_products(pairs))


def _are_products(pairs: Pairs) -> bool:
    """Photos on a plain ground look drawn, in a class named masks or labels as in the one beside it."""
    picture, (mask, *_) = next(iter(pairs.masks.items()))
    try:
        return read_runs(picture).looks_drawn() and not read_runs(mask).looks_like_mask()
    except UnreadablePicture:
        return False
