"""Events as a CSV file."""

from __future__ import annotations

import codecs
import contextlib
import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from edge.sinks.history.reading import ROWS_AT_ONCE, Record
from edge.util.text import spreadsheet_text

COLUMNS = (
    "time", "end", "seconds", "kind", "label", "region", "line", "direction", "score", "tracker_id",
    "elapsed_s", "position_s", "file", "picture", "clip",
)  # fmt: skip


def as_csv(records: Iterable[Record], columns: Iterable[str] = COLUMNS) -> Iterator[bytes]:
    """In pieces. Excel reads UTF-8 only after the mark that it starts with."""
    columns = list(columns)
    rows = (
        [spreadsheet_text(c) if isinstance(c, str) else c for c in map(each.get, columns)] for each in records
    )
    yield codecs.BOM_UTF8 + _lines([columns])
    yield from iter(lambda: _lines(islice(rows, ROWS_AT_ONCE)), b"")


def is_table(path: Path) -> bool:
    """Whether it is such a file, and so not a log."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(100).lstrip(codecs.BOM_UTF8).startswith(",".join(COLUMNS[:5]).encode())
    return False


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="replace")
