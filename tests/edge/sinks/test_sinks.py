import csv
import errno
import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from edge.live.figures import Row
from edge.sinks import Answer
from edge.sinks.log import CsvLog
from edge.sinks.status import StatusLine
from edge.sinks.window import Window
from tests.helpers import RED, tinted

ROW = Row(
    "2026-01-01T00:00:00+00:00",
    "café",
    0.9,
    30.0,
    9.0,
    12.0,
    5.0,
    0,
    None,
    None,
    None,
    None,
    30,
    1.0,
    "LiteRT int8",
    0,
)
NO_FRAMES = replace(ROW, label=None, score=None, fps=0.0, latency_p50_ms=None, frames=0)


@pytest.fixture
def display(monkeypatch):
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    pytest.importorskip("tkinter")
    # It ends by itself when we do. Stopping it sooner would make Xlib end this process.
    server = subprocess.Popen(["Xvfb", "-displayfd", "1", "-terminate"], stdout=subprocess.PIPE)
    monkeypatch.setenv("DISPLAY", ":" + server.stdout.readline().decode().strip())


@pytest.fixture(params=["status", "log", "window"])
def sink_and_text(request, tmp_path, capsys):
    if request.param == "status":
        return StatusLine("LiteRT int8"), lambda: capsys.readouterr().err
    if request.param == "log":
        log = CsvLog(tmp_path / "a.csv", {})
        return log, lambda: (log._writer.submit(int).result(), log.path.read_text("utf-8"))[1]
    request.getfixturevalue("display")
    window = Window(on_close=lambda: None)
    return window, lambda: window._label["text"] + window._figures["text"]


def test_every_sink_shows_the_label_and_the_runtime(sink_and_text):
    sink, text = sink_and_text
    sink.second(NO_FRAMES)
    sink.answer(Answer(tinted(RED), "café", 0.9))
    sink.second(ROW)
    shown = text()
    sink.close()
    assert "café" in shown and "LiteRT int8" in shown and "None" not in shown


def test_window_shows_true_colours(display):
    window, picture = Window(on_close=lambda: None), tinted(RED)
    window.answer(Answer(picture, "red", 1.0))
    assert window._photo.get(5, 5) == picture.getpixel((5, 5))
    window.close()


def test_no_display_does_not_stop_classifying(cli, models, colours, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    result = cli("camera", "--source", colours, "--show", "--json")
    assert result.json["frames"] == 40 and "without a window" in result.err


def written(path, rows):
    log = CsvLog(path, {})
    for row in rows:
        log.second(row)
    log.close()
    with log.path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_labels_stay_text_in_a_spreadsheet(tmp_path):
    rows = written(tmp_path / "a.csv", [replace(ROW, label=label) for label in ("=1+1", 'a,"b"')])
    assert [row["label"] for row in rows] == ["'=1+1", 'a,"b"']


def test_an_earlier_log_is_never_overwritten(tmp_path):
    written(tmp_path / "a.csv", [ROW] * 2)
    before = (tmp_path / "a.csv").read_bytes()
    assert len(written(tmp_path / "a.csv", [ROW])) == 1
    assert (tmp_path / "a.csv").read_bytes() == before and (tmp_path / "a-2.json").exists()


def test_log_is_synced_and_a_full_disk_warns_once(tmp_path, monkeypatch, capsys):
    log, syncs = CsvLog(tmp_path / "a.csv", {}), []

    def full(descriptor):
        syncs.append(descriptor)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    for _ in range(9):
        log.second(ROW)
    log.close()
    assert len(syncs) >= 3 and capsys.readouterr().err.count("No space") == 1
