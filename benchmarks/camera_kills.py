"""Killing a camera while it is being used, and comparing what it had confirmed with what its folder holds."""

from __future__ import annotations

import contextlib
import http.client
import json
import random
import secrets
import shutil
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from PIL import Image

from benchmarks.station import Station
from edge.report.log_file import read_log
from edge.sinks.collect.record import WAITING, read_records
from edge.sinks.history.database import DATABASE, PICTURE, media_name

# One kill in this many comes during the start, and another while a small cap deletes things.
KINDS_OF_KILL, START_S, RUNNING_S, SMALL_CAP_MB = 5, 0.8, 5.0, 0.15
# A run that has recorded no event by then has failed to restart.
PATIENCE_S = 120
CAPPED = ("log row", "event", "event's file", "collected frame")
# Its kind, and whatever tells it from the others.
Item = tuple[Any, ...]


def log_rows(folder: Path) -> Iterator[Item]:
    for path in folder.glob("logs/*.csv"):
        with contextlib.suppress(FileNotFoundError):
            yield from (("log row", path.name, line) for line in path.read_bytes().split(b"\n")[1:-1])


def totals(folder: Path) -> Iterator[Item]:
    """Each unit of a total is an item, so that a fall is a loss."""
    for path in folder.glob("totals/*.json"):
        for zone, measures in json.loads(path.read_bytes())["totals"].items():
            for measure, by_class in measures.items():
                for label, total in by_class.items():
                    yield from (("total", zone, measure, label, n) for n in range(int(total)))


def confirmed(station: Station, rng: random.Random) -> Iterator[Item]:
    """Uses the page once. Gives what that shows to be kept, and what is in the log and the totals by now."""
    viewer = station.viewer
    yield from log_rows(station.folder)
    yield from totals(station.folder)
    for event in viewer.ask("history/events")["events"]:
        yield "event", event["id"], event["label"]
        yield from (("event's file", event["id"], event[key]) for key in ("picture", "clip") if event[key])
    waiting = [frame["id"] for group in viewer.ask("review")["groups"] for frame in group["frames"]]
    yield from (("collected frame", name) for name in waiting)
    if waiting and rng.random() < 0.3:
        name = rng.choice(waiting)
        if viewer.ask(f"review/{rng.choice(['confirm', 'discard'])}", {"frames": [name]})["done"]:
            yield "review", name
    if station.scene.shot and rng.random() < 0.3:
        station.teach(secrets.token_hex(4))
        yield from (("shot", *Path(name).parts[-2:]) for name, _ in viewer.ask("state")["shots"])


def held(folder: Path) -> Iterator[Item]:
    """All that the folder holds. It raises an error if any of that cannot be opened."""
    for path in folder.glob("logs/*.csv"):
        read_log(path)
    yield from log_rows(folder)
    yield from totals(folder)
    for path in folder.glob(f"logs/history/*/{DATABASE}"):
        yield from _events(path)
    for path in folder.glob("taught/**/[!.]*.jpg"):
        _decode(path)
        yield "shot", *path.parts[-2:]
    records = read_records(collected := folder / "collected")
    assert len(records) == len(list(collected.glob("frame-*.json"))), "a frame's record is damaged"
    for record in records:
        if record.state == WAITING:
            _decode(record.picture(collected))
        else:
            yield "review", record.name
        yield "collected frame", record.name


def _events(path: Path) -> Iterator[Item]:
    with contextlib.closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)], "the history is damaged"
        if database.execute("PRAGMA user_version").fetchone() == (0,):
            return
        assert not database.execute("PRAGMA foreign_key_check").fetchall(), "an event's file has no row"
        files = {n: media_name(n, suffix) for n, suffix in database.execute("SELECT id, suffix FROM files")}
        for name in files.values():
            _decode(path.parent / name)
        for number, label, *its in database.execute("SELECT id, label, picture, clip FROM events"):
            yield "event", number, label
            yield from (("event's file", number, files[each]) for each in its if each)


def _decode(path: Path) -> None:
    if path.suffix == PICTURE:
        with Image.open(path) as picture:
            picture.load()
    else:
        with av.open(str(path)) as clip:
            assert next(clip.decode(video=0), None), f"{path} has no frame"


class CameraKills:
    """Each run goes on from what the last one left."""

    def __init__(self, station: Station) -> None:
        self._station, self._rng = station, random.Random(0)
        self._promised: set[Item] = set()
        self._ever: set[Item] = set()
        self.faults: Counter[str] = Counter()

    @property
    def checked(self) -> Counter[str]:
        return Counter(item[0] for item in self._ever)

    def kill(self, number: int) -> None:
        station, at_work = self._station, threading.Event()
        early, capped = (number % KINDS_OF_KILL == kind for kind in (1, KINDS_OF_KILL - 1))
        delay_s = self._rng.uniform(0, START_S if early else RUNNING_S)
        station.start(*["--cap", SMALL_CAP_MB] * capped)
        user = threading.Thread(target=self._use, args=[at_work, random.Random(number)])
        user.start()
        worked = early or at_work.wait(PATIENCE_S)
        time.sleep(delay_s)
        station.camera.kill()
        station.wait()
        user.join()
        self._check(worked and station.camera.returncode == -9, capped)

    def finish(self) -> None:
        """A last run, which must end well."""
        self._station.start("--frames", 30)
        self._station.wait()
        self._check(self._station.camera.returncode == 0, capped=False)

    def _use(self, at_work: threading.Event, rng: random.Random) -> None:
        while self._station.camera.poll() is None:
            with contextlib.suppress(OSError, http.client.HTTPException):
                for item in confirmed(self._station, rng):
                    if item[0] == "event" and item not in self._promised:
                        at_work.set()
                    self._promised.add(item)
            time.sleep(0.3)
        at_work.set()

    def _check(self, ran: bool, capped: bool) -> None:
        station, faults = self._station, Counter[str]()
        faults["no_restart"] = int(not ran)
        faults["unreadable"] = station.times_said("Traceback", "damaged", "Skipped", "Warning: going on")
        # In a copy, so that recovering is left to the camera.
        with tempfile.TemporaryDirectory() as scratch:
            try:
                missing = self._promised - set(held(shutil.copytree(station.folder, Path(scratch, "copy"))))
            except Exception as error:
                missing, faults["unreadable"] = set(), faults["unreadable"] + 1
                station.said[repr(error)] += 1
        lost = [item for item in missing if not (capped and item[0] in CAPPED)]
        faults["lost"] = len(lost)
        if faults.total():
            print(station.folder.name, faults, lost[:5], *+station.said, sep="\n  ", file=sys.stderr)
        self.faults.update(faults)
        self._ever |= self._promised
        self._promised -= missing
        station.said.clear()
