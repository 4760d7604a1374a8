"""Reading a history, also while its camera writes it."""

from __future__ import annotations

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import Any, Dict

from edge.core.renamed import Renamed
from edge.sinks.history.database import (
    CLIP,
    CROSSING,
    DATABASE,
    PICTURE,
    SCHEMA,
    STATE,
    media_name,
    version_of,
)
from edge.sinks.history.entry import later
from edge.sinks.history.seen import OBJECT, Group, Seen

# An event as the page, the CSV file and the report get it. edge/sinks/web/history.py explains its keys.
Record = Dict[str, Any]
DAY_S, ROWS_AT_ONCE = 86400, 2000
SECONDS = "coalesce(seconds, max(now_s - start_s, 0))"
JOINED = "events JOIN runs ON runs.id = run"
NAME, FACE = "events.name", "events.face"
ALIKE = f"substr(time, 1, 13), kind, label, zone, direction, {NAME}"
# It tells one object's events from another's. One that is not tracked has a single event.
WHICH_OBJECT = f"CASE WHEN kind != '{STATE}' THEN run || ' ' || coalesce(tracker_id, -events.id) END"
RECORDS = (
    f"SELECT events.id AS id, time, {SECONDS} AS seconds, elapsed_s, kind, label, {NAME} AS name, "
    f"{FACE} AS face, zone, direction, score, tracker_id, {WHICH_OBJECT} AS object, position_s, file, "
    f"seconds IS NULL AS ongoing, interrupted, picture, xyxy, clip, clip_s, live FROM {JOINED}"
)


@contextlib.contextmanager
def reading(folder: Path, renamed: Renamed | None = None) -> Iterator[History]:
    """One that has not been written yet is empty. A `renamed` class has the events of both its names."""
    path = (folder / DATABASE).absolute()
    if path.exists():
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            if version_of(database, folder):
                yield History(database, folder, renamed or {})
                return
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.executescript(SCHEMA)
        yield History(database, folder, renamed or {})


class History:
    def __init__(self, database: sqlite3.Connection, folder: Path, renamed: Renamed) -> None:
        self._database, self._folder, self._renamed = database, folder, renamed
        self._has_names = version_of(database, folder) > 1

    def _ask(self, query: str, values: Sequence[object] = ()) -> sqlite3.Cursor:
        return self._database.execute(
            query if self._has_names else query.replace(NAME, "NULL").replace(FACE, "NULL"), values
        )

    def events(self, count: int, before: int | None = None, **filters: str | None) -> list[Record]:
        """Newest first, from below the ID `before`. The filters are `label` (or name), `zone` and `day`."""
        where, values = self._matching(filters)
        if before is not None:
            where, values = f"{where} AND events.id < ?", [*values, before]
        return self._records(f"{where} ORDER BY events.id DESC LIMIT ?", (*values, count))

    def every(self, **filters: str | None) -> Iterator[Record]:
        """Oldest first."""
        return self._in_order(*self._matching(filters))

    def of_run(self, name: str, from_s: float, until_s: float) -> Iterator[Record]:
        """Those that began in this stretch of its log, and the states that lasted into it."""
        since = f"elapsed_s + (kind = ? AND live) * {SECONDS} >= ?"
        return self._in_order(f"runs.name = ? AND {since} AND elapsed_s < ?", [name, STATE, from_s, until_s])

    def _in_order(self, where: str, values: Sequence[object]) -> Iterator[Record]:
        """In short reads, as the WAL cannot be emptied during one."""
        asked, last = f"{where} AND events.id > ? ORDER BY events.id LIMIT {ROWS_AT_ONCE}", 0
        while records := self._records(asked, (*values, last)):
            last = records[-1]["id"]
            yield from records

    def run(self, name: str) -> dict[str, bool] | None:
        row = self._ask("SELECT live, trimmed FROM runs WHERE name = ?", (name,)).fetchone()
        return row and {"live": bool(row[0]), "trimmed": bool(row[1])}

    def totals_of(self, run: str) -> str | None:
        row = self._ask("SELECT json FROM totals WHERE run = ?", (run,)).fetchone()
        return row and row[0]

    def file(self, event: int, column: str) -> tuple[Path, list[float] | None] | None:
        """The event's "picture" or "clip", and its object's box in the picture."""
        asked = (
            f"SELECT files.id, suffix, xyxy FROM events JOIN files ON files.id = {column} WHERE events.id = ?"
        )
        row = self._ask(asked, (event,)).fetchone()
        return row and (self._folder / media_name(row[0], row[1]), row[2] and json.loads(row[2]))

    def sharing(self, event: int) -> int:
        """How many other events have its clip."""
        asked = "SELECT count(*) FROM events WHERE id != ? AND clip = (SELECT clip FROM events WHERE id = ?)"
        return int(self._ask(asked, (event, event)).fetchone()[0])

    def distinct(self, column: str) -> list[str]:
        """Each value is one step through the column's index, however many events have it."""
        least = f"SELECT min({column}) FROM events WHERE {column} >"
        steps = f"{least} '' UNION ALL SELECT ({least} value) FROM each WHERE value IS NOT NULL"
        rows = self._ask(f"WITH RECURSIVE each (value) AS ({steps}) SELECT * FROM each")
        return [value for (value,) in rows if value is not None]

    def labels(self) -> list[str]:
        """The classes, and the names from a second model."""
        return sorted({*map(self._named, self.distinct("label")), *self.distinct(NAME)})

    def all_days(self, **filters: str | None) -> Seen:
        return self._seen("events", SECONDS, *self._matching(filters))

    def day(self, day: str, **filters: str | None) -> Seen:
        """An event counts in the hour in which it began, and a state's time is divided at midnight."""
        where, values = self._matching(filters)
        within = f"CASE WHEN last_day = day OR kind != '{STATE}' THEN {SECONDS} END"
        seen = self._seen("events INDEXED BY by_day", within, f"day = ? AND {where}", (day, *values))
        for time, label, zone, seconds, live in self._ask(
            f"SELECT time, label, zone, {SECONDS}, live FROM events INDEXED BY overnight "
            "JOIN runs ON runs.id = run "
            f"WHERE last_day > day AND last_day >= ? AND day <= ? AND kind = ? AND {where}",
            (day, day, STATE, *values),
        ).fetchall():
            midnight = datetime.combine(date.fromisoformat(day), datetime.min.time())
            start_s = (datetime.fromisoformat(time).replace(tzinfo=None) - midnight).total_seconds()
            within_s = min(start_s + seconds, DAY_S) - max(start_s, 0) if live else seconds * (start_s >= 0)
            if within_s > 0:
                seen.add(Group("", STATE, self._named(label), zone, None, None, 0, within_s))
        return seen

    def _seen(self, table: str, seconds: str, where: str, values: Sequence[object]) -> Seen:
        """The events, and their objects, each in the hour of its first event."""
        events = self._ask(
            f"SELECT {ALIKE}, count(*), total({seconds}) FROM {table} JOIN runs ON runs.id = run "
            f"WHERE {where} GROUP BY 1, 2, 3, 4, 5, 6",
            values,
        )
        firsts = (
            f"SELECT min(time) AS time, label, {NAME} AS called FROM events WHERE kind != ? AND {where} "
            "GROUP BY run, coalesce(tracker_id, -id)"
        )
        cells = "substr(time, 1, 13), ?, label, NULL, NULL, called, count(*), 0"
        objects = self._ask(f"SELECT {cells} FROM ({firsts}) GROUP BY 1, 3, 6", (OBJECT, STATE, *values))
        groups = map(Group._make, chain(events, objects))
        return Seen(each._replace(label=self._named(each.label)) for each in groups)

    def _named(self, label: str) -> str:
        return self._renamed.get(label, label)

    def _records(self, where: str, values: Sequence[object]) -> list[Record]:
        rows = self._ask(f"{RECORDS} WHERE {where}", values)
        columns = [name for name, *_ in rows.description]
        return [self._record(dict(zip(columns, row))) for row in rows]

    def _record(self, row: Record) -> Record:
        zone, live, picture, clip = row.pop("zone"), row.pop("live"), row["picture"], row["clip"]
        return {
            **row,
            "end": later(row["time"], row["seconds"]) if live and not row["ongoing"] else None,
            "seconds": round(row["seconds"], 2),
            "label": self._named(row["label"]),
            "region": None if row["kind"] == CROSSING else zone,
            "line": zone if row["kind"] == CROSSING else None,
            "ongoing": bool(row["ongoing"]),
            "interrupted": bool(row["interrupted"]),
            "picture": picture and media_name(picture, PICTURE),
            "xyxy": picture and row["xyxy"] and json.loads(row["xyxy"]),
            "clip": clip and media_name(clip, CLIP),
            "clip_s": clip and row["clip_s"],
        }

    def _matching(self, filters: dict[str, str | None]) -> tuple[str, Sequence[object]]:
        given = {column: value for column, value in filters.items() if value}
        label = given.pop("label", None)
        tests, values = [f"{column} = ?" for column in given], list(given.values())
        if label:
            labels = [label, *(old for old, new in self._renamed.items() if new == label)]
            tests.append(f"(label IN ({', '.join('?' * len(labels))}) OR {NAME} = ?)")
            values += [*labels, label]
        return " AND ".join(["1", *tests]), values
