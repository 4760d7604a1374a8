"""The rows of a camera log, as it was written, torn by a power cut, or saved again by a spreadsheet."""

from __future__ import annotations

import codecs
import contextlib
import csv
import io
import math
import re
from collections.abc import Mapping
from itertools import compress
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.errors import UserError, say
from edge.report.log_events import telling
from edge.util.text import read_text

NUMBERS = (
    "elapsed_s",
    "frames",
    "dropped",
    "fps",
    "latency_p50_ms",
    "power_w",
    "joules_per_frame",
    "temperature_c",
)
# What these cells hold in every row that the camera wrote, and not in a row of totals, means or units.
MARKS = {"time": re.compile(r"\d"), "runtime": re.compile(r"^[A-Za-z]")}
FIGURES = (*NUMBERS, *MARKS, "throttling")
THOUSANDS = {mark: re.compile(rf"[1-9]\d{{0,2}}([{mark}]\d{{3}})+([^{mark}\d]\d*)?") for mark in ",."}


def read_rows(path: Path, context: Mapping[str, Any]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each row's line, and the cells by column, as a month has millions of rows.

    What was not measured is NaN among the `NUMBERS`, and an empty string in the other columns.
    """
    try:
        lines, columns = _columns(path, context)
    except csv.Error as error:
        raise UserError(f"{path} is not a camera log ({error}). Name a CSV file from logs/.") from error
    # Latencies are below a thousand, or have decimals too, so their last mark is the decimal one.
    commas = any("," in cell and re.search(r",\d*$", cell) for cell in columns["latency_p50_ms"])
    whole = np.fromiter(map(bool, columns["elapsed_s"]), bool)
    for name, mark in MARKS.items():
        marked = np.fromiter(map(bool, map(mark.search, columns.get(name, []))), bool)
        whole &= marked if marked.any() else True
    if len(others := lines[~whole]):
        more = f" and {len(others) - 1} more" * (len(others) > 1)
        say(f"Left out of {path}: line {others[0]}{more}, which the camera did not write, or not whole")
        lines, columns = lines[whole], {name: list(compress(cells, whole)) for name, cells in columns.items()}
    numbers = {name: _numbers(columns[name], "." if commas else ",", path, lines, name) for name in NUMBERS}
    numbers["frames"] = np.nan_to_num(numbers["frames"])
    columns = {**dict.fromkeys(("time", "throttling"), [""] * len(lines)), **columns}
    lowered = {state: state.lower() for state in set(columns["throttling"])}
    columns["throttling"] = [lowered[state] for state in columns["throttling"]]
    texts = {name: np.array(cells, object) for name, cells in columns.items() if name not in NUMBERS}
    return lines, {**numbers, **texts}


def _columns(path: Path, context: Mapping[str, Any]) -> tuple[np.ndarray, dict[str, list[str]]]:
    """The line of each row below the header that holds anything, and the columns that we use."""
    text = _text(path)
    if not text.strip():
        return np.zeros(0, int), {name: [] for name in NUMBERS}
    lines = list(io.StringIO(text, newline=""))
    above = next((at for at, line in enumerate(lines) if re.search(r"(?i)latency[\W_]+p50", line)), 0)
    table = csv.reader(lines[above:], delimiter=max(",;\t|", key=lines[above].count), skipinitialspace=True)
    titles = next(table, [])
    names = [re.sub(r"[\W_]+", "_", title).strip("_").lower() for title in titles]
    if missing := [name for name in NUMBERS if name not in names]:
        raise UserError(
            f"{path} is not a camera log: it has no column {missing[0]}. Name a CSV file from logs/; "
            "from a spreadsheet, save all of its columns as CSV."
        )
    places = {name: names.index(name) for name in FIGURES if name in names}
    places.update(telling(names, titles, context))
    used, padding = itemgetter(*places.values()), [""] * len(titles)
    filled: list[int] = []
    cells: list[str] = []
    for row in table:
        if row != titles and any(map(str.strip, row)):
            filled.append(above + table.line_num)
            cells += used(row + padding)
    columns = {name: list(map(str.strip, cells[at :: len(places)])) for at, name in enumerate(places)}
    return np.array(filled, int), columns


def _text(path: Path) -> str:
    content = path.read_bytes()
    if content.startswith(b"PK\3\4"):
        raise UserError(f"{path} is a workbook or an archive. Save the log in it as CSV.")
    if not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # A power cut can leave zeros, and a row that is torn in the middle of a letter.
        content = content.replace(b"\0", b"").rstrip(bytes(range(0x80, 0x100)))
    return read_text(path, content)


def _numbers(cells: list[str], grouping: str, path: Path, lines: np.ndarray, name: str) -> np.ndarray:
    """`grouping` is the mark that may set off thousands."""
    if grouping == ",":
        # All at once, if they are as the camera wrote them.
        with contextlib.suppress(ValueError):
            values = np.array([cell or "nan" for cell in cells], float)
            if np.isfinite(values).sum() + cells.count("") == len(cells):
                return values
    values = np.full(len(cells), math.nan)
    for at, cell in enumerate(cells):
        plain = cell.replace(grouping, "") if THOUSANDS[grouping].fullmatch(cell) else cell
        with contextlib.suppress(ValueError):
            values[at] = float(plain.replace(",", "."))
        if cell and not math.isfinite(values[at]):
            raise UserError(
                f"{path}, line {lines[at]}, {name}: {cell!r} is not a plain number. "
                "Use the log as it was written."
            )
    return values
