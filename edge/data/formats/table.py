"""Reading a CSV of labels or boxes, as people save them."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import UserError
from edge.data import LabelledBox
from edge.data.formats import Entry, Reading
from edge.data.formats.box_columns import BoxColumns, box_columns
from edge.data.formats.cells import is_number, labels_in, title_of
from edge.data.formats.columns import FILE_TITLES, LABEL_TITLES, Columns, file_column, mark_of, tell_columns
from edge.data.named_files import NamedFiles, looks_like_picture
from edge.data.names import role_of
from edge.data.parsing import Unusable
from edge.util.text import FORMULA_STARTS, is_plain

DELIMITERS = ",;\t|"
# What spreadsheets, databases and pandas write where there is no label.
NO_LABEL = re.compile(r"|NaN|nan|NULL|null|<NA>|#?N/A|#[A-Z/0]+[!?]")
# Vertex AI's and Edge Impulse's words for a picture that is in no split yet.
NO_SPLIT = {"unassigned", "split"}


class Row(NamedTuple):
    number: int
    cells: list[str]


def read_table(path: Path, text: str, files: NamedFiles) -> Reading | None:
    """None if it is no table of these pictures' labels."""
    lines = max((split_lines(text, mark) for mark in DELIMITERS), key=lambda each: _naming(each, files))
    if not _naming(lines, files):
        return None
    if all(_is_vertex_ai(cells) for _, cells in lines):
        return _vertex_ai(path, lines)
    width = max(len(line.cells) for line in lines)
    padded = [Row(number, cells + [""] * (width - len(cells))) for number, cells in lines]
    return from_rows(path, *_header_and_body(padded, files), files, "line")


def from_rows(path: Path, header: list[str], body: list[Row], files: NamedFiles, unit: str) -> Reading | None:
    file = file_column(header, [line.cells for line in body], files)
    # A row of totals names no file, and says nothing of a column's kind.
    rows = {number: cells for number, cells in body if files.has(cells[file])}
    boxes = box_columns(header, list(rows.values()), file)
    titled = max((index + 1 for index, title in enumerate(header) if title), default=len(header))

    def entry_of(number: int, cells: list[str]) -> Entry:
        place, where = f"{unit} {number}", f"{path}, {unit} {number}"
        if any(cells[titled:]):
            raise UserError(f"{where} has more cells than titles. Put a label with a comma in quotes.")
        if not cells[file]:
            raise UserError(f"{where} has a box, but no file. Name the picture in each of its rows.")
        if number not in rows:
            return Entry(cells[file], place=place)
        labels, role = _labels(cells, header, columns, where), _role(cells, header, columns, where)
        entry = Entry(cells[file], labels, role, "" if columns.group is None else cells[columns.group], place)
        label = "".join(labels[:1]) if has_classes else "object"
        return boxes.added_to(entry, cells, label) if boxes else entry

    try:
        columns = tell_columns(header, list(rows.values()), {file, *(boxes.places if boxes else ())}, path)
        has_classes = columns.labels or LABEL_TITLES.intersection(map(title_of, header))
        lines = (r for r in body if r.cells[file] or (boxes and all(r.cells[i] for i in boxes.places)))
        entries = [entry_of(*line) for line in lines if columns.labels or boxes]
    except UserError as error:
        raise Unusable(path, "has unclear boxes", str(error), drawn=True) if boxes else error from None
    tool, declared = "Label Studio" * ("annotation_id" in header), columns.declared and not boxes
    return Reading(path, _joined(entries) if boxes else entries, tool, (), declared) if entries else None


def _joined(rows: list[Entry]) -> list[Entry]:
    """Each box has a row, and a picture's rows may lie anywhere."""
    entries: dict[tuple[str, str | None], Entry] = {}
    for row in rows:
        first = entries.get((row.file, row.role), row._replace(labels=(), boxes=(), fault=""))
        labels, boxes = [*first.labels, *row.labels], [*first.boxes, *row.boxes]
        fault, drawn = first.fault or (row.fault and f"on {row.place}, {row.fault}"), first.drawn or row.drawn
        entries[row.file, row.role] = first._replace(labels=labels, boxes=boxes, drawn=drawn, fault=fault)
    return list(entries.values())


def _is_vertex_ai(cells: list[str]) -> bool:
    after_split = not cells[0] or role_of(cells[0]) or cells[0].lower() in NO_SPLIT
    return "".join(cells[1:] if after_split else cells).startswith("gs://")


def _vertex_ai(path: Path, lines: list[Row]) -> Reading:
    """No titles; a split in some rows only; and after the file, its labels, or a label and a box."""
    entries = []
    for number, cells in lines:
        split, file, *rest = ["", *cells] if cells[0].startswith("gs://") else cells
        role, rest = split_named(split, f"{path}, line {number}"), list(filter(None, rest))
        entry = Entry(file, rest, role, place=f"line {number}", fault="it is not labelled yet" * (not rest))
        if len(rest) in (5, 9) and all(map(is_number, rest[1:])):
            # Two corners, or all four.
            columns = BoxColumns((1, 2, 3, 4) if len(rest) == 5 else (1, 2, 5, 6), LabelledBox)
            entry = columns.added_to(entry, rest, rest[0])._replace(labels=(), size=None)
        entries.append(entry)
    return Reading(path, _joined(entries), "Vertex AI")


def split_named(cell: str, where: str) -> str | None:
    role = role_of(cell)
    if cell and not role and cell.lower() not in NO_SPLIT:
        raise UserError(f"{where}: the split {cell!r} must be train, val or test.")
    return role


def _labels(cells: list[str], header: list[str], columns: Columns, where: str) -> list[str]:
    if len(columns.labels) == 1:
        # pandas writes whole numbers so, once one is missing.
        given = labels_in(cells[columns.labels[0]], where)
        labels = [re.sub(r"^(-?\d+)\.0$", r"\1", label) for label in given]
    else:
        for index in columns.labels:
            if mark_of(cells[index]) is None:
                raise UserError(f"{where}: {cells[index]!r} under {header[index]} must be 1 or 0.")
        labels = [header[i] for i in columns.labels if mark_of(cells[i])]
    return plain_labels(labels, where)


def plain_labels(labels: list[str], where: str) -> list[str]:
    """Without the cells that mean no label."""
    if not all(map(is_plain, labels)):
        raise UserError(
            f"{where}: the label has a line break, a tab or a control code. Take it out, or close its quotes."
        )
    guarded = tuple(f"'{start}" for start in FORMULA_STARTS)
    return [label[label.startswith(guarded) :] for label in labels if not NO_LABEL.fullmatch(label)]


def _role(cells: list[str], header: list[str], columns: Columns, where: str) -> str | None:
    if columns.split is None or not (cell := cells[columns.split]):
        return None
    if title_of(header[columns.split]) == "isvalid" and mark_of(cell) is not None:
        return "val" if mark_of(cell) else "train"  # fastai's way.
    return split_named(cell, where)


def split_lines(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from error
    return [line for line in lines if any(line.cells)]


def _naming(lines: Sequence[Row], files: NamedFiles) -> int:
    return sum(len(cells) > 1 and any(map(files.has, cells)) for _, cells in lines)


def _header_and_body(lines: list[Row], files: NamedFiles) -> tuple[list[str], list[Row]]:
    """The header may have titles above it, or be missing; the first rows may name files that are gone."""
    with_suffix = (n for n, (_, cells) in enumerate(lines) if any(map(looks_like_picture, cells)))
    without = (n for n, (_, cells) in enumerate(lines) if _names_a_file(cells, files))
    first = next(itertools.chain(with_suffix, without), 0)
    above = [index for index, (_, cells) in enumerate(lines[:first]) if sum(map(bool, cells)) > 1]
    known = [i for i in above if (FILE_TITLES | LABEL_TITLES).intersection(map(title_of, lines[i].cells))]
    if not above:
        return [""] * len(lines[0].cells), lines
    start, header = lines[(known or above)[-1]]
    return header, [line for line in lines if line.number > start and line.cells != header]


def _names_a_file(cells: list[str], files: NamedFiles) -> bool:
    # A header's class may share its name with a picture: 0 and 0.jpg.
    return any(map(files.has, cells)) and not FILE_TITLES.intersection(map(title_of, cells))
