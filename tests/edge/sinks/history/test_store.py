import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from edge.core.counts import ENROLLED
from edge.core.errors import UserError
from edge.sinks.history.database import CLIP, PICTURE, STATE, VISIT
from edge.sinks.history.entry import Entry
from edge.sinks.history.reading import reading
from edge.sinks.history.store import Store
from edge.sinks.history.table import as_csv
from tests.edge.sinks.history import kept
from tests.helpers import CLONE

FOLDER, NOON = Path("h"), "2026-01-01T12:00:00.000+01:00"


def added(store, label="cat", picture=b"", time=NOON, seconds=1.0, now_s=0.0, **more):
    entry = Entry(STATE, label, time, seconds=seconds, **more)
    store.save([entry], now_s)
    if picture:
        store.attach(picture, PICTURE, {entry: {}})
    return entry


def files(folder=FOLDER):
    return sorted(path for path in folder.glob("media/*/*"))


def test_the_oldest_pictures_go_first_and_rows_outlive_them_within_the_cap():
    with closing(Store(FOLDER, 200_000)) as store:
        for number in range(1200):
            added(store, picture=bytes(9000) if number % 20 == 0 else b"")
            assert sum(path.stat().st_size for path in FOLDER.rglob("*.*")) <= 200_000
        assert store.attach(bytes(200_000), CLIP, {added(store): {}}) is None
    events = kept(FOLDER)
    pictured = [each for each in events if each["picture"]]
    assert 1 < events[0]["id"] < pictured[0]["id"] - 40 and events[-1]["id"] == 1201
    assert [each["id"] for each in pictured] == list(range(pictured[0]["id"], 1200, 20))
    assert [each["picture"] for each in pictured] == files()
    with reading(FOLDER) as history:
        assert history.run(store.run)["trimmed"]


def test_a_better_picture_keeps_its_name_and_a_deleted_event_stays_deleted():
    with closing(Store(FOLDER, 10**6)) as store:
        first, second = added(store, picture=b"worse", seconds=None), added(store)
        assert [store.attach(b"better", PICTURE, {first: {}})] == [path.absolute() for path in files()]
        store.attach(b"shared", CLIP, {first: {}, second: {}})
        assert store.delete(1) and [path.read_bytes() for path in files()] == [b"shared"]
        store.save([first], 1)
        assert store.attach(b"best", PICTURE, {first: {}}) is None and len(kept(FOLDER)) == 1
        assert store.delete(2) and not files()


def test_after_a_crash_open_events_end_when_last_known_and_files_match_the_rows():
    with closing(Store(FOLDER, 10**6)) as store:
        added(store, picture=b"gone")
        added(store, picture=b"kept", seconds=None, start_s=10.0, now_s=25.0)
    files()[0].unlink()
    for name in ("0000009.jpg", ".0000010.mp4.77.partial", "mine.jpg"):
        (FOLDER / "media/0000" / name).write_bytes(b"half")
    with closing(Store(FOLDER, 10**6)) as store:
        store.save([], 0)
    first, second = kept(FOLDER)
    assert (second["seconds"], second["interrupted"], second["end"][11:19]) == (15, True, "12:00:15")
    assert first["picture"] is None and [path.name for path in files()] == ["0000002.jpg", "mine.jpg"]


WRITER = f"""
from pathlib import Path
from edge.sinks.history.entry import Entry
from edge.sinks.history.store import Store
store = Store(Path("h"), 200_000)
while True:
    store.save([entry := Entry("state", "cat", "{NOON}")], 1)
    store.attach(bytes(20_000), ".jpg", {{entry: {{}}}})
    print(flush=True)
"""


def test_a_kill_leaves_no_row_that_names_a_missing_or_half_file(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CLONE))
    for seed in range(4):
        with subprocess.Popen([sys.executable, "-c", WRITER], stdout=subprocess.PIPE) as process:
            assert all(process.stdout.readline() for _ in range(8))
            time.sleep(random.Random(seed).random() / 50)
            process.kill()
        assert {each["picture"].stat().st_size for each in kept(FOLDER) if each["picture"]} == {20_000}
    assert not list(Path().glob("*damaged*"))


@pytest.mark.parametrize("spoil", [lambda _: b"", lambda old: old[:3000], lambda old: b"x" * len(old),
                                   lambda old: old[:-6000] + b"\xff" * 6000])  # fmt: skip
def test_a_damaged_database_is_set_aside_with_its_pictures(spoil, capsys):
    with closing(Store(FOLDER, 10**6)) as store:
        added(store, picture=b"precious")
    (FOLDER / "history.sqlite").write_bytes(damaged := spoil((FOLDER / "history.sqlite").read_bytes()))
    with closing(Store(FOLDER, 10**6)) as store:
        added(store, "dog")
    assert [each["label"] for each in kept(FOLDER)] == ["dog"] and "h.damaged" in capsys.readouterr().err
    assert Path("h.damaged/history.sqlite").read_bytes() == damaged and len(files(Path("h.damaged"))) == 1


def test_a_later_version_is_refused_and_left_alone():
    FOLDER.mkdir()
    with closing(sqlite3.connect(FOLDER / "history.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    content = (FOLDER / "history.sqlite").read_bytes()
    with pytest.raises(UserError, match=r"version 99.*Update smobilenet"):
        Store(FOLDER, 10**6)
    assert (FOLDER / "history.sqlite").read_bytes() == content


def test_two_processes_of_one_camera_each_have_a_folder():
    with closing(Store(FOLDER, 10**6)) as one, closing(Store(FOLDER, 10**6)) as other:
        added(one, "cat", seconds=None), added(other, "dog")
        assert [(each["label"], each["ongoing"]) for each in kept("h") + kept("h-2")] == [
            ("cat", True), ("dog", False),
        ]  # fmt: skip


def test_a_states_time_is_divided_at_midnight():
    with closing(Store(FOLDER, 10**6)) as store:
        added(store, "free", seconds=38 * 3600.0, zone="bay")
        added(store, "taken", time="2026-01-03T02:00:00.000+01:00", seconds=None, now_s=600.0, zone="bay")
        with reading(FOLDER) as history:
            days = [history.day(f"2026-01-0{day}", zone="bay") for day in (1, 2, 3, 4)]
    assert [day.by_class() for day in days] == [{"free": 1}, {}, {"taken": 1}, {}]
    assert [{each["label"]: each["seconds"] / 3600 for each in day.states()} for day in days] == [
        {"free": 12}, {"free": 24}, {"free": 2, "taken": pytest.approx(1 / 6)}, {},
    ]  # fmt: skip


def test_names_stay_text_in_a_spreadsheet():
    with closing(Store(FOLDER, 10**6)) as store:
        added(store, "=cmd|' /C calc'!A0", zone="@bay, é", file="+caf\udce9.jpg")
    text = b"".join(as_csv(kept(FOLDER))).decode("utf-8-sig")
    assert ",'=cmd|' /C calc'!A0,\"'@bay, é\"," in text and ",'+caf?.jpg," in text


def test_a_shared_clip_that_ends_after_a_person_was_forgotten_is_not_kept():
    with closing(Store(FOLDER, 10**6)) as store:
        theirs, other = (Entry(VISIT, "person", NOON, name=name, face=ENROLLED) for name in ("Ada", "Bo"))
        store.save([theirs, other], 0)
        assert store.forget("Ada") == 1
        assert store.attach(b"both", CLIP, {theirs: {}, other: {}}) is None and not files()
        assert store.attach(b"alone", CLIP, {other: {}})
