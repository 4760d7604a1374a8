"""Reading a CSV of labels: which row is the header, and what each column is."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edge.datasets import role_of
from edge.datasets.named_files import NamedFiles
from edge.errors import UserError
from edge.pictures import is_picture
from edge.text import FORMULA_STARTS, is_plain, read_text

# Column titles, in lower case and without spaces or punctuation.
FILE_TITLES = {
    "file", "filename", "filenames", "filepath", "filepaths", "path", "image", "images", "imagename",
    "imageid", "imagepath", "img", "photo", "id",
}  # fmt: skip
LABEL_TITLES = {
    "label", "labels", "class", "classes", "classname", "category", "species", "breed", "target", "diagnosis",
}  # fmt: skip
GROUP_TITLES = {
    "group",
    "groupid",
    "session",
    "sessionid",
    "burst",
    "take",
    "patient",
    "patientid",
    "subject",
}
SPLIT_TITLES = {"split", "set", "subset", "dataset", "partition"}
YES, NO = {"1", "1.0", "1,0", "true", "yes", "x"}, {"0", "0.0", "0,0", "false", "no", ""}


class Entry(NamedTuple):
    line: int
    file: str
    # A row may mark no class, or several.
    labels: list[str]
    group: str
    role: str | None


class _Line(NamedTuple):
    number: int
    cells: list[str]


def read_table(path: Path, files: NamedFiles) -> list[Entry]:
    """Empty if it is no table of these pictures' labels."""
    text = unicodedata.normalize("NFC", read_text(path))
    lines = max((_lines(text, mark, path) for mark in ",;\t|"), key=lambda each: _naming(each, files))
    if not _naming(lines, files):
        return []
    width = max(len(line.cells) for line in lines)
    lines = [_Line(number, cells + [""] * (width - len(cells))) for number, cells in lines]
    header, body = _header_and_body(lines, files)
    titles = [_title(cell) for cell in header]
    columns = list(zip(*(line.cells for line in body)))

    def as_files(index: int) -> tuple[bool, bool, int]:
        named = set(filter(files.has, columns[index]))
        return (
            any(is_picture(Path(n)) for n in named),
            bool(named) and titles[index] in FILE_TITLES,
            len(named),
        )

    file = max(range(width), key=as_files)
    others = [index for index in range(width) if index != file and any(columns[index])]
    group, split = (
        next((i for i in others if titles[i] in kind), None) for kind in (GROUP_TITLES, SPLIT_TITLES)
    )
    others = [index for index in others if index not in (group, split) and not _counts_rows(index, titles)]
    if not others and group is None:
        return []
    if not others and group is not None:
        others, group = [group], None
    # A row of totals names no file, and says nothing of a column's kind.
    real = list(zip(*(cells for _, cells in body if files.has(cells[file]))))
    chosen = _label_columns(others, header, real, path)

    def entry(number: int, cells: list[str]) -> Entry:
        labels = [cells[chosen[0]]] if len(chosen) == 1 else [header[i] for i in chosen if _yes(cells[i])]
        role = None if split is None else role_of(cells[split])
        if split is not None and cells[split] and not role and files.has(cells[file]):
            raise UserError(f"{path}, line {number}: the split {cells[split]!r} must be train, val or test.")
        if not all(map(is_plain, labels)):
            raise UserError(f"{path}, line {number}: the label has a line break or a tab. Take it out.")
        # Roboflow's column for the photos that nobody has labelled.
        labels = [
            _unguarded(label) for label in labels if label and (label != "Unlabeled" or len(chosen) == 1)
        ]
        return Entry(number, cells[file], labels, "" if group is None else cells[group], role)

    return [entry(*line) for line in body if line.cells[file]]


def _lines(text: str, delimiter: str, path: Path) -> list[_Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [_Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}. Save it again as CSV.") from error
    return [line for line in lines if any(line.cells)]


def _naming(lines: Sequence[_Line], files: NamedFiles) -> int:
    return sum(len(cells) > 1 and any(map(files.has, cells)) for _, cells in lines)


def _title(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _header_and_body(lines: list[_Line], files: NamedFiles) -> tuple[list[str], list[_Line]]:
    """The header may have titles above it, or be missing; the first rows may name files that are gone."""
    first = next(index for index, line in enumerate(lines) if _names_a_file(line.cells, files))
    above = [
        index
        for index, (_, cells) in enumerate(lines[:first])
        if sum(map(bool, cells)) > 1 and not any(is_picture(Path(cell)) for cell in cells)
    ]
    known = [i for i in above if (FILE_TITLES | LABEL_TITLES).intersection(map(_title, lines[i].cells))]
    if not above:
        return [""] * len(lines[0].cells), lines
    header = lines[(known or above)[-1]]
    return header.cells, [
        line for line in lines if line.number > header.number and line.cells != header.cells
    ]


def _names_a_file(cells: list[str], files: NamedFiles) -> bool:
    # A header's class may share its name with a picture: 0 and 0.jpg.
    return any(map(files.has, cells)) and not FILE_TITLES.intersection(map(_title, cells))


def _counts_rows(index: int, titles: list[str]) -> bool:
    """pandas writes its index first, with no title."""
    return index == 0 and any(titles) and titles[0] in ("", "unnamed0", "index", "id")


def _label_columns(
    others: list[int], header: list[str], columns: list[tuple[str, ...]], path: Path
) -> list[int]:
    """One column of names, or a column of marks for each class."""
    marks = [i for i in others if header[i] and {cell.lower() for cell in columns[i]} <= YES | NO]
    titled = [i for i in others if _title(header[i]) in LABEL_TITLES]
    if len(marks) > 1 and (marks == others or not titled):
        rows = list(zip(*(columns[i] for i in marks)))
        if marks == others or sum(sum(map(_yes, row)) == 1 for row in rows) > len(rows) / 2:
            return marks
    candidates = titled or others
    if len(set(zip(*(columns[i] for i in candidates)))) == min(len(set(columns[i])) for i in candidates):
        # They say the same, as a class's number and its name do.
        candidates = [i for i in candidates if not "".join(columns[i]).isdecimal()] or candidates
    candidates = [i for i in candidates if _title(header[i]) == "label"] or candidates
    if len(candidates) > 1:
        names = ", ".join(header[i] or f"column {i + 1}" for i in candidates)
        raise UserError(f"{path}: the class could be in any of {names}. Give that column the title `label`.")
    return candidates


def _yes(cell: str) -> bool:
    return cell.lower() in YES


def _unguarded(label: str) -> str:
    return label[1:] if label.startswith("'") and label[1:].startswith(FORMULA_STARTS) else label
