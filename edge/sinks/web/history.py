"""The page's requests for the history. Each needs the token, as every other request does."""

from __future__ import annotations

import io
import tempfile
from contextlib import AbstractContextManager
from datetime import date
from typing import Any

import bottle

from edge.core.errors import UserError
from edge.core.renamed import Renamed
from edge.imaging.drawing import GREEN, VERDICTS, colour_of
from edge.sinks.history import days
from edge.sinks.history.best import thumbnail
from edge.sinks.history.reading import History, reading
from edge.sinks.history.store import Store
from edge.sinks.history.table import as_csv
from edge.sinks.web.exchange import attachment, body, failure, jpeg
from edge.util.text import spreadsheet

PAGE_EVENTS, MOST_PAGE_EVENTS, MOST_ID = 50, 500, 2**63 - 1
ALL_DAYS = "all"
TYPES = {"picture": "image/jpeg", "clip": "video/mp4"}


class HistoryRoutes:
    """`label`, `region` (a region's or a line's name) and `day` (2026-01-31, or all) filter, unless empty."""

    def __init__(self, store: Store | None, renamed: Renamed) -> None:
        self._store, self._renamed = store, renamed

    def mount(self, app: bottle.Bottle) -> None:
        app.get("/history")(self.overview)
        app.get("/history/events")(self.events)
        app.get("/history/day")(self.day)
        app.get("/history/events.csv")(self.table)
        app.get("/history/days.csv")(self.totals_by_day)
        app.get("/history/<kind:re:thumbnail|picture|clip>")(self.file)
        app.get("/history/sharing")(self.sharing)
        app.post("/history/delete")(self.delete)

    def overview(self) -> dict[str, Any]:
        """GET /history gives what is kept, and what can be filtered by:

            {"enabled": true, "pictures": true, "clips": false, "today": "2026-01-31",
             "days": ["2026-01-31", "2026-01-29"], "labels": ["car", "person"], "regions": ["drive", "gate"],
             "verdicts": {"good": true, "defect": false}, "bytes": 1234567, "cap_bytes": 200000000}

        `pictures` and `clips` tell whether this run keeps them (--pictures, --clips). `today` is the board's.
        `verdicts` has the classes whose names say that all is well, or that it is not.
        With --no-log or --no-history it is {"enabled": false}, and the other routes answer 400.
        """
        if self._store is None:
            return {"enabled": False}
        with self._history() as history:
            labels = history.labels()
            return {
                "enabled": True,
                "pictures": self._store.pictures,
                "clips": self._store.clips,
                "today": date.today().isoformat(),
                "days": history.distinct("day")[::-1],
                "labels": labels,
                "verdicts": {each: colour_of(each) == GREEN for each in labels if each.lower() in VERDICTS},
                "regions": history.distinct("zone"),
                "bytes": self._store.used_bytes(),
                "cap_bytes": self._store.cap_bytes,
            }

    def events(self) -> dict[str, Any]:
        """GET /history/events?before=ID&limit=50&label=&region=&day= gives {"events": [...], "next": ID}.

        The newest is first. `next` is the `before` of the next page, or null after the last. An event is

            {"id": 7, "time": "2026-01-31T08:15:02.120+01:00", "end": "2026-01-31T08:15:06.320+01:00",
             "seconds": 4.2, "elapsed_s": 61.2, "kind": "entry", "label": "car", "name": null,
             "face": null, "region": "drive",
             "line": null, "direction": null, "score": 0.81, "tracker_id": 3, "position_s": null,
             "file": null, "ongoing": false, "interrupted": false, "picture": "media/0000/0000012.jpg",
             "xyxy": [0.1, 0.2, 0.4, 0.9], "clip": "media/0000/0000013.mp4", "clip_s": 4.5}

        kind         "state" (a settled value), "visit" (an object in the frame), "entry" (one in a region),
                     or "crossing" (with `line` and `direction`).
        time, end    By the board's clock. `end` is null while `ongoing`, and for a recording at full speed.
        seconds      So far, if it is `ongoing`. It is 0 for a crossing, and for a folder's pictures.
        elapsed_s    Its start in the run, as the log counts it.
        interrupted  A crash or a power cut ended it, and it may have lasted longer.
        score        At its best frame. It may be null, and an anomaly's may be above 1.
        position_s   Its start in a video, as `file` is its picture in a folder.
        picture      null if it has none, or none yet: it comes within about 2 s, and a better one may follow.
        xyxy         The object's box in the picture, in shares. It is drawn there already.
        clip         null if it has none, or none yet: it comes 6 to 26 s later. The event starts at `clip_s`.
        """
        query = bottle.request.query
        count = min(max(int(query.limit or PAGE_EVENTS), 1), MOST_PAGE_EVENTS)
        with self._history() as history:
            found = history.events(count + 1, _id(query.before) if query.before else None, **_filters())
        return {"events": found[:count], "next": found[count - 1]["id"] if found[count:] else None}

    def day(self) -> dict[str, Any]:
        """GET /history/day?day=&label=&region= adds up one day, by default today, or all days:

            {"day": "2026-01-31", "seen": {"car": 12}, "hours": {"car": [0, 0, 3, ...]},
             "states": [{"region": null, "label": "free", "events": 4, "seconds": 5400.5}],
             "crossings": {"gate": {"left": {"car": 5}}}, "stays": [...], "days": {"2026-01-31": {"car": 12}}}

        `stays` is as `states`, for objects. `seen` counts each object once, however many events it has had.
        It has the commonest class first, and `hours` has 24 counts for each. `states` is empty for a
        detector. A state that began the day before has its seconds since midnight, and is not counted again.
        """
        filters = _filters()
        day = filters.pop("day") or bottle.request.query.day or date.today().isoformat()
        with self._history() as history:
            seen = history.all_days(**filters) if day == ALL_DAYS else history.day(day, **filters)
        counts = seen.by_class()
        hours = {label: [0] * 24 for label in counts}
        for label in counts:
            for hour, count in seen.hours[label].items():
                hours[label][int(hour[-2:])] += count
        return {
            "day": day,
            "seen": counts,
            "hours": hours,
            "states": seen.states(),
            "crossings": seen.crossings,
            "stays": seen.stays(),
            "days": seen.by_day(),
        }

    def table(self) -> Any:
        """GET /history/events.csv?label=&region=&day= downloads the events, oldest first."""
        file = tempfile.TemporaryFile()  # noqa: SIM115 - the server closes it.
        with self._history() as history:
            file.writelines(as_csv(history.every(**_filters())))
        file.seek(0)
        return attachment(file, "smobilenet-events.csv", "text/csv; charset=utf-8")

    def totals_by_day(self) -> Any:
        """GET /history/days.csv?label=&region=&day= downloads them."""
        with self._history() as history:
            rows = days.day_rows(days.days_of(history.every(**_filters())))
        file = io.BytesIO(spreadsheet([days.COLUMNS, *rows]))
        return attachment(file, "smobilenet-days.csv", "text/csv; charset=utf-8")

    def file(self, kind: str) -> Any:
        """GET /history/thumbnail?id=7, /history/picture?id=7 and /history/clip?id=7, or 404 if it has none.

        A thumbnail is a JPEG of the picture's shape and at most 240 px, closer in on its object. A picture
        has at most 1280 px. A clip is H.264 in MP4, and takes Range requests.
        """
        column = "clip" if kind == "clip" else "picture"
        with self._history() as history:
            found = history.file(_id(bottle.request.query.id), column)
        if not found or not found[0].is_file():
            return failure(404, f"That event has no {column}. It was not kept, or made room for newer ones.")
        path, xyxy = found
        if kind == "thumbnail":
            return jpeg(thumbnail(path, xyxy))
        reply = bottle.static_file(path.name, str(path.parent), TYPES[column])
        # It would replace the headers that every reply has.
        reply.headers.update(bottle.response.headers)
        return reply

    def sharing(self) -> dict[str, Any]:
        """GET /history/sharing?id=7 gives {"others": 2}, the number of other events that have its clip."""
        with self._history() as history:
            return {"others": history.sharing(_id(bottle.request.query.id))}

    def delete(self) -> dict[str, Any]:
        """POST /history/delete with {"id": 7} deletes that event for good, and gives {"deleted": true}.

        It gives false if the event was gone already. Its clip stays while another event shares it.
        """
        number = body()["id"]
        if type(number) is not int:
            raise TypeError(number)
        return {"deleted": self._kept().delete(_id(number))}

    def _kept(self) -> Store:
        if self._store is None:
            raise UserError("This camera keeps no history. Start it without --no-log and --no-history.")
        return self._store

    def _history(self) -> AbstractContextManager[History]:
        return reading(self._kept().folder, self._renamed)


def _id(given: str | int) -> int:
    return min(max(int(given), 0), MOST_ID)


def _filters() -> dict[str, str | None]:
    query = bottle.request.query
    return {
        "label": query.label,
        "zone": query.region,
        "day": None if query.day in ("", ALL_DAYS) else date.fromisoformat(query.day).isoformat(),
    }
