"""Telling a set for detection from one for classification or segmentation, without reading all of it."""

from __future__ import annotations

import contextlib
import io
import re
from pathlib import Path

from edge.core.errors import UserError
from edge.data import Tentative
from edge.data.boxes.contents import Contents
from edge.data.boxes.pairing import pair_by_stem
from edge.data.boxes.parsing import text_in
from edge.data.find import find_dataset
from edge.data.labels.label_files import Unusable

MOST_READ = 500
# What only a box looks like, and no polygon, in each kind of file.
MARKS = {
    ".txt": re.compile(r"(?m)^[ \t]*\d[\d.e+]*(?:,?[ \t]+[-\d.][\d.,eE+-]*){4,5}[ \t\r]*$"),
    ".xml": re.compile(r"<bndbox>|<box\s"),
    ".json": re.compile(r'"bbox"\s*:\s*\[\s*[-\d"]|"type"\s*:\s*"rectanglelabels"'),
}


def is_for_detection(data: Path) -> bool:
    try:
        contents = Contents(data)
    except UserError:
        return False
    with contextlib.redirect_stderr(io.StringIO()):
        return any(_shows_boxes(contents, suffix) for suffix in MARKS) and not _gives_classes(data)


def _shows_boxes(contents: Contents, suffix: str) -> bool:
    files = contents.files(suffix)
    if contents.named and contents.named.suffix.lower() in MARKS:
        files = [contents.named] if contents.named.suffix.lower() == suffix else []
    elif files and suffix == ".txt":
        files = list(pair_by_stem(files, contents.pictures))
    files = [path for path in files if path.is_file() and path.stat().st_size]
    for path in files[:: 1 + len(files) // MOST_READ]:
        with contextlib.suppress(Unusable):
            if MARKS[suffix].search(text_in(path)):
                return True
    return False


def _gives_classes(data: Path) -> bool:
    """Class folders whose boxes agree with them, and sets that label whole pictures too, are classified."""
    try:
        return bool(find_dataset(data, Tentative()))
    except UserError:
        return False
