import csv
import io
import sqlite3
from datetime import date

import av
from PIL import Image

from tests.helpers import BLUE, RED, eventually, tinted


def events(page, query=""):
    return page.json(f"/history/events?{query}")["events"]


def test_the_page_lists_filters_adds_up_and_deletes_what_was_seen(serve):
    with serve("--pictures", "--no-unknown", "--settle", 0) as page:
        for count, colour in enumerate([RED, BLUE, RED], 1):
            page.scene.draw = lambda _, colour=colour: tinted(colour)
            eventually(lambda count=count: sum(bool(each["picture"]) for each in events(page)) == count)
        today, overview, found = date.today().isoformat(), page.json("/history"), events(page)
        assert (overview["labels"], overview["days"], overview["regions"]) == (["blue", "red"], [today], [])
        assert [(each["label"], each["ongoing"]) for each in found] == [
            ("red", True), ("blue", False), ("red", False),
        ]  # fmt: skip
        first = page.json("/history/events?limit=2")
        rest = page.json(f"/history/events?limit=2&before={first['next']}")
        assert [each["id"] for each in first["events"] + rest["events"]] == [3, 2, 1] and not rest["next"]
        assert [each["id"] for each in events(page, f"label=red&day={today}")] == [3, 1]
        assert not events(page, "day=2001-01-01") and not events(page, "label=%27%20OR%201--")

        day = page.json("/history/day")
        assert day["seen"] == {"red": 2, "blue": 1} and sum(day["hours"]["red"]) == 2
        assert {each["label"]: each["seconds"] for each in day["states"]}["blue"] == found[1]["seconds"] > 0
        table = page.ask("/history/events.csv?label=blue").content.decode("utf-8-sig")
        assert [row["time"] for row in csv.DictReader(io.StringIO(table))] == [found[1]["time"]]
        for kind in ("thumbnail", "picture"):
            reply = page.ask(f"/history/{kind}?id=2")
            red, _, blue = Image.open(io.BytesIO(reply.content)).resize((1, 1)).getpixel((0, 0))
            assert blue > red and reply.headers["Cache-Control"] == "no-store"
        assert page.ask("/history/clip?id=2").status == 404

        assert [page.json("/history/delete", {"id": 2})["deleted"] for _ in range(2)] == [True, False]
        assert [each["id"] for each in events(page)] == [3, 1]
        assert page.ask("/history/picture?id=2").status == 404
        for path, body in [("day?day=soon", None), ("events?before=x", None), ("delete", {"id": True})]:
            assert page.ask(f"/history/{path}", body).status == 400
        assert page.ask(f"/history/picture?id={10**30}").status == 404


def test_a_clip_takes_ranges_and_every_route_is_guarded(serve, monkeypatch):
    monkeypatch.setattr("edge.sinks.history.clips.AFTER_S", 0.5)
    with serve("--clips", "--web-host", "127.0.0.1") as page:
        eventually(lambda: any(each["clip"] for each in events(page)))
        whole, part = (page.ask("/history/clip?id=1", **range_) for range_ in ({}, {"Range": "bytes=2-9"}))
        assert (part.status, part.content) == (206, whole.content[2:10])
        assert part.headers["Content-Type"] == "video/mp4" and part.headers["X-Content-Type-Options"]
        with av.open(io.BytesIO(whole.content)) as clip:
            assert len(list(clip.decode(video=0))) > 3
        for path in ("", "/events", "/day", "/events.csv", "/clip?id=1", "/picture?id=1", "/delete"):
            body = {"id": 1} if path == "/delete" else None
            assert page.ask(f"/history{path}", body, token=False).status == 403
            assert page.ask(f"/history{path}", body, Origin="http://other.example").status == 403
            assert page.ask(f"/history{path}", body, Host="other.example").status == 403


def test_without_a_log_there_is_no_history(serve):
    with serve("--no-log") as page:
        assert page.json("/history") == {"enabled": False}
        assert b"--no-log" in page.ask("/history/events").content


def test_a_history_that_cannot_be_read_is_explained(serve, monkeypatch):
    def failing(*_):
        raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setattr("edge.sinks.web.history.reading", failing)
    with serve() as page:
        reply = page.ask("/history/events")
    assert reply.status == 400 and b"The history cannot be used (disk I/O error)" in reply.content
