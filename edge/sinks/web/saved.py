"""The photos that the page's Save button keeps, each with its prediction and a note."""

from __future__ import annotations

import contextlib
import csv
import io
import json
import tempfile
import threading
import zipfile
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from edge.core.errors import UserError
from edge.core.frame import Picture
from edge.core.results import Result
from edge.imaging.loading import load_picture
from edge.imaging.preprocessing import as_jpeg
from edge.sinks.collect import SAVED_PHOTOS
from edge.util.files import write_whole
from edge.util.text import file_name, spreadsheet_text

FORMAT_VERSION = 1


class Saved:
    """No cap applies: these are the user's."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()

    def photos(self) -> list[Path]:
        return sorted(self._folder.glob(SAVED_PHOTOS))

    def newest(self, count: int) -> list[dict[str, Any]]:
        return [{**_facts(path), "name": path.name} for path in self.photos()[::-1][:count]]

    def picture(self, name: str) -> Picture:
        return load_picture(self._path(name))

    def delete(self, name: str) -> None:
        with self._lock:
            (path := self._path(name)).unlink()
            path.with_suffix(".json").unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        for path in self.photos():
            if path.name == name:
                return path
        raise UserError("That photo is gone.")

    def add(self, result: Result, note: str) -> None:
        facts = {
            "format_version": FORMAT_VERSION,
            "time": datetime.now().astimezone().isoformat(timespec="seconds"),
            **({"region": result.region} if result.region else {}),
            **result.prediction.facts(),
            "note": note,
        }
        name = file_name(("-".join(result.prediction.values().values()) or result.prediction.caption())[:50])
        with self._lock:
            number = max((int(path.name[:5]) for path in self.photos()), default=0) + 1
            path = self._folder / f"{number:05}-{name}.jpg"
            write_whole(path.with_suffix(".json"), json.dumps(facts).encode())
            write_whole(path, as_jpeg(result.frame.picture, quality=92))

    def archive(self) -> IO[bytes]:
        """A zip, in a temporary file."""
        file, table = tempfile.TemporaryFile(), io.StringIO()  # noqa: SIM115 - the server closes it.
        rows = []
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for path in self.photos():
                archive.write(path, path.name)
                rows.append({"file": path.name, **{key: _cell(fact) for key, fact in _facts(path).items()}})
            writer = csv.DictWriter(table, list({key: None for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
            # Excel reads UTF-8 only after this mark.
            archive.writestr("answers.csv", table.getvalue().encode("utf-8-sig", "replace"))
        file.seek(0)
        return file


def _facts(photo: Path) -> dict[str, Any]:
    """Empty if they are lost."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        facts = dict(json.loads(photo.with_suffix(".json").read_bytes()))
        return {key: fact for key, fact in facts.items() if key != "format_version"}
    return {}


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return f"{value:.3f}" if isinstance(value, float) else value
