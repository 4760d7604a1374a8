"""Telling a set for detection from one for classification or segmentation, without reading all of it."""

from __future__ import annotations

import contextlib
import io
import re
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import Tentative
from edge.data.boxes.contents import Contents
from edge.data.boxes.dataset import BACKGROUNDS, read_dataset
from edge.data.boxes.pairing import pair_by_stem
from edge.data.boxes.parsing import text_in
from edge.data.find import find_dataset
from edge.data.labels.label_files import Unusable
from edge.util.files import as_given

MOST_READ = 500
# What only a box looks like, and no polygon, in each kind of file.
MARKS = {
    ".txt": re.compile(r"(?m)^[ \t]*\d[\d.e+]*(?:,?[ \t]+[-\d.][\d.,eE+-]*){4,5}[ \t\r]*$"),
    ".xml": re.compile(r"<bndbox>|<box\s"),
    ".json": re.compile(
        r'"bbox"\s*:\s*\[\s*[-\d"]|"type"\s*:\s*"rectanglelabels"|"shape_type"\s*:\s*"rectangle"'
    ),
}


def is_for_detection(data: Path) -> bool:
    try:
        contents = Contents(data)
    except UserError:
        return False
    with contextlib.redirect_stderr(io.StringIO()):
        has_boxes = any(any_file_shows(contents, *pair) for pair in MARKS.items())
        has_both = has_boxes and _gives_classes(data)
    if has_both:
        say(f"{as_given(data)} has classes as well as boxes. To learn the boxes, give --task detect.")
    return has_boxes and not has_both


def any_file_shows(contents: Contents, suffix: str, mark: re.Pattern[str]) -> bool:
    files = contents.files(suffix)
    if contents.named and contents.named.suffix.lower() in MARKS:
        files = [contents.named] if contents.named.suffix.lower() == suffix else []
    elif files and suffix == ".txt":
        files = list(pair_by_stem(files, contents.pictures))
    files = [path for path in files if path.is_file() and path.stat().st_size]
    for path in files[:: 1 + len(files) // MOST_READ]:
        with contextlib.suppress(Unusable):
            if mark.search(text_in(path)):
                return True
    return False


def _gives_classes(data: Path) -> bool:
    """Class folders whose boxes agree with them, and sets that label whole pictures too, are classified."""
    try:
        classes = {p.path: p.target for part in find_dataset(data, Tentative()).values() for p in part.photos}
    except UserError:
        return False
    try:
        labels, parts = read_dataset(data, Tentative(), ())
    except UserError:
        return True
    boxed = {classes.get(photo.path) for part in parts.values() for photo in part.photos if photo.boxes}
    # Each class's folder may have been labelled by itself, with the same unnamed number.
    one_kind = len(labels) == 1 and (len(boxed) == 1 or not labels[0].isdecimal())
    # Folders that all show one kind of object, or nothing, are days or cameras.
    return not (one_kind and all(name in boxed or BACKGROUNDS.fullmatch(name) for name in classes.values()))
