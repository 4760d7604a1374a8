"""The CSV log of a run, and the JSON file that says what ran where."""

from __future__ import annotations

import contextlib
import csv
import io
import json
import os
import re
from dataclasses import astuple, fields
from functools import partial
from pathlib import Path
from typing import Any

from edge.capped import Capped
from edge.errors import UserError
from edge.files import numbered, sync_folder, timestamp, write_whole
from edge.live.figures import Row
from edge.sinks import Answer
from edge.text import spreadsheet_text
from edge.worker import Worker

FORMAT_VERSION = 3
DEFAULT_FOLDER = Path("logs")
SYNC_EVERY_ROWS, BACKLOG_ROWS = 3, 600
DEFAULT_CAP_BYTES, PARTS_IN_CAP = 200 * 10**6, 10
CLOSING_S = 1.0


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.5f}".rstrip("0").rstrip(".")
    return spreadsheet_text(value) if isinstance(value, str) else value


def _line(cells: list[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode()


class CsvLog:
    """A long run goes on in further files. No log is ever overwritten: a new one gets the next number."""

    def __init__(
        self, path: Path | None, context: dict[str, Any], cap_bytes: int = DEFAULT_CAP_BYTES
    ) -> None:
        if path and (path.is_dir() or path.suffix == ".json"):
            raise UserError(f"{path} cannot be the log. Give --log a file name such as run.csv.")
        self._first = path or DEFAULT_FOLDER / f"{timestamp()}.csv"
        self._context, self._part_bytes = {"run": os.urandom(4).hex(), **context}, cap_bytes // PARTS_IN_CAP
        self._first.parent.mkdir(parents=True, exist_ok=True)
        earlier = _earlier_logs(self._first, re.escape(path.stem) if path else r"\d{8}-\d{6}")
        self._sequence = max(earlier.values(), default=0)
        self._kept = Capped(
            cap_bytes, ([p, p.with_suffix(".json")] for p in sorted(earlier, key=earlier.__getitem__))
        )
        self._names, self._rows = numbered(self._first), 0
        self._start_part()
        self.path = self._path
        # An SD card can take a good part of a second to write, which the frame loop cannot spare.
        self._worker = Worker(f"Writing {self.path}", BACKLOG_ROWS)

    def _start_part(self) -> None:
        self._kept.make_room(self._part_bytes)
        path = next(p for p in self._names if not p.exists() and not p.with_suffix(".json").exists())
        self._sequence += 1
        described = {"format_version": FORMAT_VERSION, "sequence": self._sequence, **self._context}
        write_whole(path.with_suffix(".json"), json.dumps(described, indent=2).encode())
        self._file, self._path, self._bytes = path.open("xb", buffering=0), path, 0
        sync_folder(path.parent)

    def answer(self, answer: Answer) -> None:
        pass

    def second(self, row: Row) -> None:
        self._worker.submit(partial(self._write, row))

    def _write(self, row: Row) -> None:
        if self._bytes > self._part_bytes:
            full, file = self._path, self._file
            self._start_part()
            self._kept.add([full, full.with_suffix(".json")])
            self._kept.make_room(self._part_bytes)
            _sync_and_close(file)
        line = _line([_cell(value) for value in astuple(row)])
        if not self._bytes:
            line = _line([field.name for field in fields(Row)]) + line
        self._file.seek(self._bytes)
        if self._file.write(line) != len(line):
            # Half a row would spoil the next one too.
            self._file.truncate(self._bytes)
            raise OSError("the disk is full")
        self._bytes += len(line)
        self._rows += 1
        if self._rows % SYNC_EVERY_ROWS == 1:
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._worker.finish(lambda: _sync_and_close(self._file))
        self._worker.wait(CLOSING_S)


def _sync_and_close(file: io.FileIO) -> None:
    with contextlib.suppress(OSError), file:
        os.fsync(file.fileno())


def _earlier_logs(first: Path, stem: str) -> dict[Path, int]:
    """Those of the same name, by their place in the series. Logs from before the cap have none, and stay."""
    found = {}
    for path in first.parent.iterdir():
        if re.fullmatch(rf"{stem}(-\d+)?{re.escape(first.suffix)}", path.name):
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                found[path] = int(json.loads(path.with_suffix(".json").read_bytes())["sequence"])
    return found
