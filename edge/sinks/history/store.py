"""Changing a history. Whenever the power fails, no row names a file that is missing or half written."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from edge.core.counts import ENROLLED
from edge.core.errors import say
from edge.data.names import class_key
from edge.sinks.history.database import (
    DATABASE,
    FROM_VERSION_1,
    MEDIA,
    PICTURE,
    SCHEMA,
    STATE,
    TOTALS,
    UNUSED,
    is_damage,
    media_name,
    update_event,
    version_of,
)
from edge.sinks.history.entry import Entry
from edge.sinks.history.reading import reading
from edge.sinks.history.recovery import end_interrupted, match_files
from edge.util.capped import unless_disk_is_full
from edge.util.claim import claim
from edge.util.files import numbered, write_whole

# Small pages, as each commit writes a whole page of every index.
PAGE_BYTES, SHARED_MEMORY_BYTES, MOST_WAL_BYTES, LEAST_CAP_BYTES = 1024, 2**15, 2**21, 150_000


class Store:
    """One run's access to a camera's folder, from any thread. It opens once it is used and has room.

    A file is written before the row that names it, and is deleted after it.
    """

    # Those of this process that are not closed, by their resolved folders.
    running: ClassVar[dict[Path, Store]] = {}

    def __init__(self, wanted: Path, cap_bytes: int, pictures: bool = False, clips: bool = False) -> None:
        """If another process has the folder `wanted`, this one takes the next number."""
        claims = ((path, claim(ascii(("history", path.resolve())))) for path in numbered(wanted))
        self.folder, self._claim = next((path, held) for path, held in claims if held)
        self.cap_bytes, self.pictures, self.clips = max(cap_bytes, LEAST_CAP_BYTES), pictures, clips
        self.run, self.live = os.urandom(4).hex(), True
        self._wal_bytes = min(self.cap_bytes // 8, MOST_WAL_BYTES)
        self._lock, self._closed = threading.RLock(), False
        self._database: sqlite3.Connection | None = None
        self._run_id = self._media_bytes = 0
        self._made = [path for path in (self.folder, *self.folder.parents) if not os.path.exists(path)]
        with contextlib.ExitStack() as failing:
            failing.callback(self._claim.close)
            with unless_disk_is_full():
                self.folder.mkdir(parents=True, exist_ok=True)
            # A later version is refused at once. Damage is dealt with off the frame loop.
            with contextlib.suppress(sqlite3.Error), reading(self.folder):
                pass
            failing.pop_all()
        # The rows that have lost a person's name, which a visit that goes on must not bring back.
        self._forgotten: set[int] = set()
        self._key = self.folder.resolve()
        self.running[self._key] = self

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._closed:
                raise sqlite3.OperationalError("the camera has stopped")
            if self._database is None:
                with contextlib.suppress(_Damaged), self._watching():
                    self._open()
            with self._watching():
                yield self._database or self._open()

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self._disconnect()
            aside = next(path for path in numbered(Path(f"{self.folder}.damaged")) if not path.exists())
            self.folder.rename(aside)
            say(f"Warning: the history is damaged, so a new one begins. The old one is kept in {aside}.")
            raise _Damaged(str(error)) from error

    def _open(self) -> sqlite3.Connection:
        self.folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as failing:
            database = sqlite3.connect(self.folder / DATABASE, check_same_thread=False)
            failing.callback(database.close)
            version = version_of(database, self.folder)
            emptied = not version and (self.folder / MEDIA).exists()
            if emptied or database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it fails its check")
            if not version:
                database.executescript(f"PRAGMA page_size={PAGE_BYTES}; PRAGMA auto_vacuum=FULL; {SCHEMA}")
            elif version == 1:
                database.executescript(FROM_VERSION_1)
            database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
            with database:
                end_interrupted(database)
                database.execute(TOTALS)
                self._media_bytes = match_files(database, self.folder)
                database.execute("DELETE FROM runs WHERE id < (SELECT run FROM events ORDER BY id LIMIT 1)")
                added = database.execute("INSERT INTO runs (name, live) VALUES (?, ?)", (self.run, self.live))
            failing.pop_all()
        self._database, self._run_id = database, added.lastrowid or 0
        return database

    def totals_of(self, run: str) -> str | None:
        """What an earlier run last gave `save`."""
        with contextlib.suppress(sqlite3.Error), reading(self.folder) as history:
            return history.totals_of(run)
        return None

    def save(self, entries: Sequence[Entry], now_s: float, totals: str | None = None) -> None:
        """Adds or updates their rows, and the `totals` in the same commit. A deleted row stays so."""
        with self._opened() as database:
            added = {}
            with database:
                database.execute("UPDATE runs SET now_s = ? WHERE id = ?", (now_s, self._run_id))
                if totals:
                    database.execute("REPLACE INTO totals VALUES (1, ?, ?)", (self.run, totals))
                for entry in entries:
                    cells = entry.cells(self.live)
                    if entry.row and entry.row[0] is database:
                        gone = {"name": None, "face": None} if entry.row[1] in self._forgotten else {}
                        update_event(database, entry.row[1], {**cells, **gone})
                    else:
                        marks = ", ".join("?" * len(cells))
                        added[entry] = database.execute(
                            f"INSERT INTO events (run, {', '.join(cells)}) VALUES (?, {marks})",
                            (self._run_id, *cells.values()),
                        ).lastrowid
            for entry, number in added.items():
                entry.row = database, number or 0
            self._make_room(database, 0)

    def attach(self, content: bytes, suffix: str, owners: Mapping[Entry, Mapping[str, Any]]) -> Path | None:
        """Each owner's row gets its cells too. A better picture takes the earlier one's name.

        None if it is larger than the cap, if its events are gone, or if it shows a forgotten person.
        """
        column = "picture" if suffix == PICTURE else "clip"
        with self._opened() as database:
            if not self._make_room(database, len(content)):
                return None
            rows = {
                each.row[1]: cells for each, cells in owners.items() if each.row and each.row[0] is database
            }
            joined = f"events LEFT JOIN files ON files.id = {column}"
            asked = f"SELECT {column}, bytes FROM {joined} WHERE events.id = ?"
            found = [earlier for row in rows for earlier in database.execute(asked, (row,))]
            if not found or not self._forgotten.isdisjoint(rows):
                return None
            number: Any
            number, earlier_bytes = found[0]
            with database:
                number = (
                    number or database.execute("INSERT INTO files VALUES (NULL, ?, 0)", (suffix,)).lastrowid
                )
                database.execute("UPDATE files SET bytes = ? WHERE id = ?", (len(content), number))
                for row, cells in rows.items():
                    update_event(database, row, {column: number, **cells})
                write_whole(path := self.folder / media_name(number, suffix), content)
            self._media_bytes += len(content) - (earlier_bytes or 0)
            self._make_room(database, 0)
            return path.absolute()

    def delete(self, number: int) -> bool:
        """An event with its picture, and its clip unless another event has that too. Whether it was there."""
        with self._opened() as database:
            return bool(self._delete_events(database, "id = ?", number))

    def forget(self, name: str) -> int:
        """An enrolled person's name, pictures and clips. Their visits stay, and their number is given."""
        with self._opened() as database:
            database.create_function("class_key", 1, class_key)
            theirs = f"events WHERE face = '{ENROLLED}' AND class_key(coalesce(name, label)) = class_key(?)"
            rows = database.execute(f"SELECT id, picture, clip FROM {theirs}", (name,)).fetchall()
            asked = "SELECT * FROM files WHERE id IN (?, ?)"
            files = {file for row in rows for file in database.execute(asked, row[1:])}
            self._delete_files(database, list(files))
            self._forgotten.update(row[0] for row in rows)
            with database:
                # A state is nothing but the name.
                database.execute(f"DELETE FROM {theirs} AND kind = '{STATE}'", (name,))
                blank = "UPDATE events SET name = NULL, face = NULL WHERE id = ?"
                database.executemany(blank, [row[:1] for row in rows])
            if rows:
                # Or the name would stay in the file's unused bytes.
                database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
            return len(rows)

    def _delete_events(self, database: sqlite3.Connection, which: str, number: int) -> int:
        files = database.execute(
            f"SELECT picture, clip FROM events WHERE {which} AND coalesce(picture, clip)", (number,)
        ).fetchall()
        with database:
            count = database.execute(f"DELETE FROM events WHERE {which}", (number,)).rowcount
        asked = f"SELECT * FROM files WHERE id IN (?, ?) AND {UNUSED}"
        self._delete_files(database, list({file for pair in files for file in database.execute(asked, pair)}))
        return count

    def _delete_files(self, database: sqlite3.Connection, files: Sequence[tuple[int, str, int]]) -> None:
        with database:
            database.executemany("DELETE FROM files WHERE id = ?", [file[:1] for file in files])
        for number, suffix, size in files:
            self._media_bytes -= size
            with contextlib.suppress(OSError):
                (path := self.folder / media_name(number, suffix)).unlink()
                path.parent.rmdir()

    def _make_room(self, database: sqlite3.Connection, needed_bytes: int) -> bool:
        """Rows may take half of the cap, and files what the rows leave. The oldest go first."""
        room = self.cap_bytes - SHARED_MEMORY_BYTES - 2 * self._wal_bytes
        while (rows_bytes := _size(database)) > min(room, self.cap_bytes // 2) and self._trim(database):
            pass
        excess, doomed = rows_bytes + self._media_bytes + needed_bytes - room, []
        if (fits := rows_bytes + needed_bytes <= room) and excess > 0:
            with contextlib.closing(database.execute("SELECT * FROM files ORDER BY id")) as oldest:
                while excess > 0 and (file := oldest.fetchone()):
                    doomed.append(file)
                    excess -= file[2]
            self._delete_files(database, doomed)
        with contextlib.suppress(FileNotFoundError):
            if (self.folder / f"{DATABASE}-wal").stat().st_size > self._wal_bytes:
                # Without waiting for a reader, as the next write tries again.
                database.executescript(
                    "PRAGMA busy_timeout=0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout=5000"
                )
        return fits

    def _trim(self, database: sqlite3.Connection) -> bool:
        """Deletes as many of the oldest ended events as the WAL has room for. Whether there were any."""
        oldest = "SELECT id FROM events WHERE seconds IS NOT NULL ORDER BY id LIMIT ?"
        some = max(8, self._wal_bytes // (4 * PAGE_BYTES))
        database.execute(
            f"UPDATE runs SET trimmed = 1 WHERE id IN (SELECT run FROM events WHERE id IN ({oldest}))",
            (some,),
        )
        return bool(self._delete_events(database, f"id IN ({oldest})", some))

    def used_bytes(self) -> int:
        with contextlib.suppress(OSError):
            return self._media_bytes + sum(path.stat().st_size for path in self.folder.glob(f"{DATABASE}*"))
        return self._media_bytes

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def close(self) -> None:
        with self._lock, contextlib.closing(self._claim):
            self._closed = True
            if self.running.get(self._key) is self:
                del self.running[self._key]
            if self._database:
                # Then it is one plain file, which can be read where nothing can be written.
                with contextlib.suppress(sqlite3.Error):
                    self._database.executescript("PRAGMA busy_timeout=100; PRAGMA journal_mode=DELETE")
            self._disconnect()
            # A camera that failed to start leaves no empty folders.
            with contextlib.suppress(OSError):
                for path in self._made:
                    path.rmdir()


class _Damaged(sqlite3.OperationalError):
    """The folder has been set aside."""


def _size(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA page_count").fetchone()[0] * PAGE_BYTES
