"""Going through all the files of a set that may hold labels, so that none is passed over in silence."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import UserError
from edge.data.folders import PHOTO_FOLDERS
from edge.data.labels.columns import UnclearColumns
from edge.data.labels.label_files import TABLES, Unusable, drawn_refusal, read_labels
from edge.data.labels.named_files import NamedFiles
from edge.data.labels.review import is_review
from edge.data.labels.sidecars import is_sidecar, read_sidecars
from edge.data.labels.table import Table
from edge.data.labels.tables import pictures_of, table_role

ABOUT_LABELS = re.compile(r"label|annot", re.IGNORECASE)
OR_MOVE = "Or move it away, to go by the folders."


class Survey(NamedTuple):
    # Those that label whole pictures, and those that only list some.
    labels: list[Table]
    lists: list[Table]
    # Files that may well hold labels, and files that were read and give none, with the reason.
    unusable: list[Unusable]
    idle: dict[Path, str]


def survey(paths: list[Path], files: NamedFiles, classes: dict[Path, str]) -> Survey:
    """`classes` are those of the photos' folders, if they look like classes. Refuses a detection set."""
    sidecars = [path for path in paths if is_sidecar(path, files) and not ABOUT_LABELS.match(path.name)]
    tables = [table] if (table := read_sidecars(sidecars, files)) else []
    found = Survey([], [], [], {})
    if sidecars and not tables:
        fault = "is one of several files that each describe a picture, which are not read"
        found.unusable.append(Unusable(sidecars[0], fault, "Save the file names and labels as one CSV."))
    for path in sorted(set(paths) - set(sidecars), key=lambda path: (len(path.parts), path)):
        # Edge Impulse repeats each split's part of it.
        if path.name == "info.labels" and any(t.path == path.parent.parent / path.name for t in tables):
            continue
        try:
            if is_review(path):
                found.idle[path] = "a review table counts only if it is named as DATA too"
            elif table := _table_of_labels(path, files, bool(classes)):
                tables.append(table)
            elif (path.suffix.lower() != ".txt" or not path.stat().st_size) and path.name != "manifest.json":
                found.idle[path] = "the folders give the classes" if classes else "it labels no picture here"
        except Unusable as error:
            found.unusable.append(error)
    for table in (table for table in tables if not table.drawn):
        (found.labels if any(entry.labels for entry in table.entries) else found.lists).append(table)
    for table in (table for table in tables if table.drawn):
        if not found.labels and not _shapes_agree(table, files, classes):
            raise UserError(f"{drawn_refusal(table)} {OR_MOVE * bool(classes)}".strip())
        found.idle[table.path] = "it marks parts of pictures"
    for table in found.lists:
        if not table_role(table.path, files):
            found.idle[table.path] = "it gives no labels"
    return found


def _table_of_labels(path: Path, files: NamedFiles, beside_classes: bool) -> Table | None:
    """Beside class folders, or for test photos, a table may well hold other facts than labels."""
    by_name = bool(ABOUT_LABELS.search(path.name))
    must_declare = (beside_classes or table_role(path, files) == "test") and not by_name
    try:
        table = read_labels(path, files)
    except UnclearColumns:
        if must_declare:
            return None
        raise
    if table is None or table.drawn or table.tool or not any(entry.labels for entry in table.entries):
        return table
    if must_declare and not table.declared and path.suffix.lower() in TABLES:
        return None
    # A list of the classes by number seems to name 0.jpg and 1.jpg.
    by_number = all(entry.file.isdecimal() for entry in table.entries)
    each_its_own = len({tuple(entry.labels) for entry in table.entries}) == len(table.entries)
    return None if by_number and each_its_own and not table_role(path, files) else table


def _shapes_agree(table: Table, files: NamedFiles, classes: dict[Path, str]) -> bool:
    """True if each folder holds mostly one kind of thing, and so is a class after all."""
    kinds: dict[str, Counter[str]] = {}
    for path, entry in pictures_of(table, files):
        if path in classes and entry.labels:
            kinds.setdefault(classes[path], Counter()).update(set(entry.labels))
    tops = [(*counts.most_common(1)[0], sum(counts.values())) for counts in kinds.values()]
    # Each folder may have been annotated by itself, with its one class as number 0.
    in_place = table.tool == "YOLO" and table.path.parent in {path.parent for path in classes}
    apart = in_place or len({kind for kind, _, _ in tops}) == len(tops)
    stored = any(map(PHOTO_FOLDERS.fullmatch, kinds))
    return bool(tops) and not stored and apart and all(count >= 0.8 * total for _, count, total in tops)
