"""Reading a CSV of labels, as people save them."""

from __future__ import annotations

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edge.datasets import role_of
from edge.datasets.columns import FILE_TITLES, LABEL_TITLES, Columns, mark_of, tell_columns, title_of
from edge.datasets.named_files import NamedFiles
from edge.errors import UserError
from edge.pictures import is_picture
from edge.text import FORMULA_STARTS, is_plain, read_text

# What spreadsheets and pandas write where there is no label.
NO_LABEL = re.compile(r"|NaN|#N/A|#[A-Z/0]+[!?]")


class Entry(NamedTuple):
    line: int
    file: str
    # A row may mark no class, or several.
    labels: list[str]
    group: str
    role: str | None


class Table(NamedTuple):
    path: Path
    entries: list[Entry]
    columns: Columns


class _Line(NamedTuple):
    number: int
    cells: list[str]


def read_table(path: Path, files: NamedFiles) -> Table | None:
    """None if it is no table of these pictures' labels."""
    text = unicodedata.normalize("NFC", read_text(path))
    lines = max((_lines(text, mark, path) for mark in ",;\t|"), key=lambda each: _naming(each, files))
    if not _naming(lines, files):
        return None
    width = max(len(line.cells) for line in lines)
    padded = [_Line(number, cells + [""] * (width - len(cells))) for number, cells in lines]
    header, body = _header_and_body(padded, files)
    columns = tell_columns(header, [line.cells for line in body], files, path)
    if not columns.labels:
        return None
    titled = max((index + 1 for index, title in enumerate(header) if title), default=width)
    entries = []
    for number, cells in body:
        where = f"{path}, line {number}"
        if any(cells[titled:]):
            raise UserError(
                f"{where} has more cells than there are titles. Put a label with a comma in quotes."
            )
        if files.has(cells[columns.file]):
            group = "" if columns.group is None else cells[columns.group]
            labels, role = _labels(cells, header, columns, where), _role(cells, header, columns, where)
            entries.append(Entry(number, cells[columns.file], labels, group, role))
        elif cells[columns.file]:
            entries.append(Entry(number, cells[columns.file], [], "", None))
    return Table(path, entries, columns)


def _labels(cells: list[str], header: list[str], columns: Columns, where: str) -> list[str]:
    if len(columns.labels) == 1:
        # pandas writes whole numbers so, once one is missing.
        labels = [re.sub(r"^(\d+)\.0$", r"\1", cells[columns.labels[0]])]
    else:
        for index in columns.labels:
            if mark_of(cells[index]) is None:
                raise UserError(f"{where}: {cells[index]!r} under {header[index]} must be 1 or 0.")
        # Roboflow has a column for the photos that nobody has labelled.
        labels = [header[i] for i in columns.labels if mark_of(cells[i]) and header[i] != "Unlabeled"]
    if not all(map(is_plain, labels)):
        raise UserError(f"{where}: the label has a line break or a tab. Take it out, or close its quotes.")
    return [_unguarded(label) for label in labels if not NO_LABEL.fullmatch(label)]


def _role(cells: list[str], header: list[str], columns: Columns, where: str) -> str | None:
    if columns.split is None or not (cell := cells[columns.split]):
        return None
    if title_of(header[columns.split]) == "isvalid" and mark_of(cell) is not None:
        return "val" if mark_of(cell) else "train"  # fastai's way.
    if role := role_of(cell):
        return role
    raise UserError(f"{where}: the split {cell!r} must be train, val or test.")


def _lines(text: str, delimiter: str, path: Path) -> list[_Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [_Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}. Save it again as CSV.") from error
    return [line for line in lines if any(line.cells)]


def _naming(lines: Sequence[_Line], files: NamedFiles) -> int:
    return sum(len(cells) > 1 and any(map(files.has, cells)) for _, cells in lines)


def _header_and_body(lines: list[_Line], files: NamedFiles) -> tuple[list[str], list[_Line]]:
    """The header may have titles above it, or be missing; the first rows may name files that are gone."""
    with_suffix = (n for n, (_, cells) in enumerate(lines) if any(is_picture(Path(cell)) for cell in cells))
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
