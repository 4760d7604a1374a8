"""Putting a history in order at the start, whatever ended the run before."""

from __future__ import annotations

import re
import sqlite3
from pathlib import Path

from edge.sinks.history.database import MEDIA, OPEN, UNUSED, media_name, update_event
from edge.sinks.history.entry import last_day

OURS = re.compile(r"\.?\d{7,}\.(jpg|mp4)(\.\d+\.partial)?")


def end_interrupted(database: sqlite3.Connection) -> None:
    """Events that a crash left open end at the last time that their run wrote down."""
    for row, time, seconds, live in database.execute(
        "SELECT events.id, time, max(now_s - start_s, 0), live FROM events JOIN runs ON runs.id = run "
        "WHERE last_day > day AND last_day = ?",
        (OPEN,),
    ).fetchall():
        update_event(
            database, row, {"seconds": seconds, "interrupted": 1, "last_day": last_day(time, seconds * live)}
        )


def match_files(database: sqlite3.Connection, folder: Path) -> int:
    """Deletes our files that no event has, and forgets those that are gone. Gives the others' bytes."""
    database.execute(f"DELETE FROM files WHERE {UNUSED}")
    found = {path: path.stat().st_size for path in folder.glob(f"{MEDIA}/*/*") if OURS.fullmatch(path.name)}
    total = 0
    for number, suffix, noted in database.execute("SELECT * FROM files").fetchall():
        size = found.pop(folder / media_name(number, suffix), 0)
        total += size
        if not size:
            database.execute("DELETE FROM files WHERE id = ?", (number,))
        elif size != noted:
            database.execute("UPDATE files SET bytes = ? WHERE id = ?", (size, number))
    for path in found:
        path.unlink()
    return total
