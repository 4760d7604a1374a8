"""Reading a CSV of labels, as people save them."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import UserError
from edge.data.labels.cells import is_drawn, labels_in
from edge.data.labels.columns import FILE_TITLES, LABEL_TITLES, Columns, mark_of, tell_columns, title_of
from edge.data.labels.named_files import NamedFiles, looks_like_picture
from edge.data.names import role_of
from edge.util.text import FORMULA_STARTS, is_plain

DELIMITERS = ",;\t|"
# What spreadsheets, databases and pandas write where there is no label.
NO_LABEL = re.compile(r"|NaN|nan|NULL|null|<NA>|#?N/A|#[A-Z/0]+[!?]")
# Vertex AI's and Edge Impulse's words for a picture that is in no split yet.
NO_SPLIT = {"unassigned", "split"}


class Entry(NamedTuple):
    # As a message names it: "line 7".
    place: str
    file: str
    # A row may mark no class, or several.
    labels: list[str]
    group: str = ""
    role: str | None = None


class Table(NamedTuple):
    """What a file of labels says, in any format."""

    path: Path
    entries: list[Entry]
    # Whether it says that these are labels, and they are not merely the only other column.
    declared: bool = True
    # The tool that wrote it, if its format tells.
    tool: str = ""
    # Whether its labels are those of boxes or outlines, and not of whole pictures.
    drawn: bool = False


class Row(NamedTuple):
    number: int
    cells: list[str]


def read_table(path: Path, text: str, files: NamedFiles) -> Table | None:
    """None if it is no table of these pictures' labels."""
    lines = max((split_lines(text, mark) for mark in DELIMITERS), key=lambda each: _naming(each, files))
    if not _naming(lines, files):
        return None
    if all(_is_vertex_ai(cells) for _, cells in lines):
        return _vertex_ai(path, lines)
    width = max(len(line.cells) for line in lines)
    padded = [Row(number, cells + [""] * (width - len(cells))) for number, cells in lines]
    return from_rows(path, *_header_and_body(padded, files), files, "line")


def from_rows(path: Path, header: list[str], body: list[Row], files: NamedFiles, unit: str) -> Table | None:
    columns = tell_columns(header, [line.cells for line in body], files, path)
    if not columns.labels:
        return None
    titled = max((index + 1 for index, title in enumerate(header) if title), default=len(header))
    entries = []
    for number, cells in body:
        place = f"{unit} {number}"
        where = f"{path}, {place}"
        if any(cells[titled:]):
            raise UserError(
                f"{where} has more cells than there are titles. Put a label with a comma in quotes."
            )
        if files.has(cells[columns.file]):
            group = "" if columns.group is None else cells[columns.group]
            labels, role = _labels(cells, header, columns, where), _role(cells, header, columns, where)
            entries.append(Entry(place, cells[columns.file], labels, group, role))
        elif cells[columns.file]:
            entries.append(Entry(place, cells[columns.file], []))
    tool = "Label Studio" if "annotation_id" in header else ""
    drawn = any(is_drawn(line.cells[columns.labels[0]]) for line in body)
    return Table(path, entries, columns.declared, tool, drawn)


def _is_vertex_ai(cells: list[str]) -> bool:
    after_split = not cells[0] or role_of(cells[0]) or cells[0].lower() in NO_SPLIT
    return "".join(cells[1:] if after_split else cells).startswith("gs://")


def _vertex_ai(path: Path, lines: list[Row]) -> Table:
    """No titles; a split in some rows only; and after the file, a cell for each label, or a box."""
    entries, drawn = [], False
    for number, cells in lines:
        split, file, *rest = ["", *cells] if cells[0].startswith("gs://") else cells
        drawn = drawn or sum(bool(re.fullmatch(r"[01]?\.\d+|[01]", cell)) for cell in rest) >= 4
        role = split_named(split, f"{path}, line {number}")
        entries.append(Entry(f"line {number}", file, list(filter(None, rest)), role=role))
    return Table(path, entries, tool="Vertex AI", drawn=drawn)


def split_named(cell: str, where: str) -> str | None:
    role = role_of(cell)
    if cell and not role and cell.lower() not in NO_SPLIT:
        raise UserError(f"{where}: the split {cell!r} must be train, val or test.")
    return role


def _labels(cells: list[str], header: list[str], columns: Columns, where: str) -> list[str]:
    if len(columns.labels) == 1:
        # pandas writes whole numbers so, once one is missing.
        labels = [
            re.sub(r"^(-?\d+)\.0$", r"\1", label) for label in labels_in(cells[columns.labels[0]], where)
        ]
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
    return [_unguarded(label) for label in labels if not NO_LABEL.fullmatch(label)]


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
    header = lines[(known or above)[-1]]
    return header.cells, [
        line for line in lines if line.number > header.number and line.cells != header.cells
    ]


def _names_a_file(cells: list[str], files: NamedFiles) -> bool:
    # A header's class may share its name with a picture: 0 and 0.jpg.
    return any(map(files.has, cells)) and not FILE_TITLES.intersection(map(title_of, cells))


def _unguarded(label: str) -> str:
    return label[1:] if label.startswith("'") and label[1:].startswith(FORMULA_STARTS) else label
