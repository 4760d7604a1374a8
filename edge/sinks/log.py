"""The CSV log of a run, and the JSON file that says what ran where."""

from __future__ import annotations

import contextlib
import csv
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

from edge.errors import UserError, say
from edge.files import numbered, write_whole
from edge.live.figures import Row
from edge.sinks import Answer

FORMAT_VERSION = 3
SYNC_EVERY_ROWS = 3


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.5f}".rstrip("0").rstrip(".")
    # A spreadsheet would run such a class name as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value
    return value


class CsvLog:
    def __init__(self, path: Path, context: dict[str, Any]) -> None:
        """Writes to `path`, or to the next free number after it: no log is ever overwritten."""
        if path.is_dir() or path.suffix == ".json":
            raise UserError(f"{path} cannot be the log. Give --log a file name such as run.csv.")
        self.path = next(p for p in numbered(path) if not p.exists() and not p.with_suffix(".json").exists())
        self.path.parent.mkdir(parents=True, exist_ok=True)
        described = json.dumps({"format_version": FORMAT_VERSION, **context}, indent=2)
        write_whole(self.path.with_suffix(".json"), described.encode())
        self._file = self.path.open("x", encoding="utf-8", newline="")
        self._csv = csv.writer(self._file)
        self._rows = 0
        self._warned = False
        # An SD card can take a good part of a second to write, which the frame loop cannot spare.
        self._writer = ThreadPoolExecutor(max_workers=1)
        self._writer.submit(self._write, [field.name for field in fields(Row)])

    def answer(self, answer: Answer) -> None:
        pass

    def second(self, row: Row) -> None:
        self._writer.submit(self._write, [_cell(value) for value in astuple(row)])

    def _write(self, cells: list[Any]) -> None:
        try:
            self._csv.writerow(cells)
            self._file.flush()
            if self._rows % SYNC_EVERY_ROWS == 0:
                os.fsync(self._file.fileno())
            self._rows += 1
        except OSError as error:
            if not self._warned:
                self._warned = True
                say(f"Warning: cannot write {self.path} ({error.strerror}). Classifying goes on.")

    def close(self) -> None:
        self._writer.shutdown()
        with contextlib.suppress(OSError), self._file:
            os.fsync(self._file.fileno())
