import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.fakes import detector
from tests.fakes.detector import street_clip
from tests.helpers import BLUE, HALVES, RED, side_by_side, write_clip

HEADER = "time,label,fps,latency_p50_ms,dropped,power_w,joules_per_frame,temperature_c,frames,elapsed_s"


def events(path="report-events.csv"):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def words():
    return " ".join(re.sub("<[^>]*>", " ", Path("report.html").read_text()).split())


def write_log(path, labels, column="label", first_s=0, **context):
    """A row for each hour."""
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER.replace("label", column).split(","))
        for n, label in enumerate(labels, first_s):
            cells = label if isinstance(label, list) else [label]
            writer.writerow(
                [f"2026-01-{1 + n // 24:02}T{n % 24:02}:00:00+01:00", *cells, 1, 9, 0, "", "", "", 1, n + 1]
            )
    Path(path).with_suffix(".json").write_text(json.dumps(context))
    return path


def test_the_history_gives_the_time_in_each_state_also_after_a_move(cli, models):
    clip = write_clip(models / "a.avi", [side_by_side(RED, BLUE)] * 60 + [side_by_side(BLUE, BLUE)] * 30)
    camera = (
        "camera",
        "--engine",
        "smobilenet.tflite",
        "--source",
        clip,
        "--no-unknown",
        "--pictures",
        *HALVES,
    )
    for name in ("a", "b"):
        cli(*camera, "--log", f"pi/{name}.csv")
    shutil.move("pi", "copied")
    one = cli("report", "copied/a.csv", "--json").json
    assert one["seen"] == one["runs"][0]["seen"] == {"blue": 2, "red": 1}
    assert [(each["region"], each["label"], each["seconds"]) for each in one["states"]] == [
        ("left", "red", pytest.approx(2, abs=0.3)), ("left", "blue", pytest.approx(0.5, abs=0.3)),
        ("right", "blue", pytest.approx(2.7, abs=0.1)),
    ]  # fmt: skip
    assert all(Path(each["picture"]).is_file() for each in events()) and "Without a history" not in words()
    shutil.copy("copied/a.csv", "copied/again.csv"), shutil.copy("copied/a.json", "copied/again.json")
    for _ in range(2):
        both = cli("report", *Path("copied").iterdir(), "--out", "copied", "--json").json
        assert both["seen"] == {"blue": 4, "red": 2} and len(events(both["csv"])) == 6
    assert cli("report", "copied/a.csv", "--csv", "copied/a.csv").refused("--csv")


@pytest.mark.parametrize("zones", [(), ("--line", "gate=0.5,0,0.5,1", "--region", "=bay=0,0.7,0.5,1")])
def test_a_detectors_log_alone_gives_the_same_counts_as_its_history(cli, monkeypatch, zones):
    detector.install(monkeypatch)
    for _ in range(2):
        cli("camera", "--engine", "fake", "--source", street_clip("a.mp4"), *zones)
    kept = cli("report", "logs", "--json").json
    assert kept["seen"] == {"car": 6, "person": 2}
    assert kept["crossings"] == ({"gate": {"left": {"person": 2}, "right": {"car": 4}}} if zones else {})
    assert (
        ("gate right car 4" in words()) == ("'=bay" in {each["region"] for each in events()}) == bool(zones)
    )
    (database,) = Path("logs").rglob("*.sqlite")
    for lose in (lambda: database.write_bytes(b"damaged" * 500), database.unlink):
        lose()
        ran = cli("report", "logs", "--json")
        assert (ran.json["seen"], ran.json["crossings"]) == (kept["seen"], kept["crossings"])
        assert "alone" in ran.err and "Without a history" in words()


def test_an_older_log_tells_its_states_across_its_parts(cli):
    write_log("a.csv", ["cat"] * 8 + [""] + ["'=<b>x</b>"] * 11, run="one")
    write_log("a-2.csv", ["'=<b>x</b>"] * 5 + ["cat"] * 2, first_s=20, run="one")
    found = cli("report", ".", "--json").json
    assert found["seen"] == {"cat": 2, "=<b>x</b>": 1}
    assert [(each["label"], each["seconds"]) for each in found["states"]] == [("=<b>x</b>", 16), ("cat", 10)]
    assert [each["label"] for each in events()] == ["cat", "'=<b>x</b>", "cat"]
    assert (
        "events by day" in words()
        and "09:00 0 1" in words()
        and "<b>x" not in Path("report.html").read_text()
    )


def test_a_log_of_regions_tells_theirs_and_earlier_totals_are_not_counted(cli):
    rows = [["", "good", "0.5"], ["", "defect", "2.5"]]
    write_log("a.csv", rows, "totals,region:Bay 1,region:Bay 1:score")
    states = cli("report", "a.csv", "--json").json["states"]
    assert [(each["region"], each["label"]) for each in states] == [("Bay 1", "defect"), ("Bay 1", "good")]
    totals = [[1, '{"car":500}'], ["", ""], [1, '{"car":502,"cat":1}'], [1, "[1]"]]
    write_log("b.csv", totals, "objects,counts", earlier_totals=True)
    assert cli("report", "b.csv", "--json").json["seen"] == {"car": 2, "cat": 1}
