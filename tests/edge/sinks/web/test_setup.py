"""Regions, lines and thresholds that are set while the camera runs, and kept for its next start."""

from pathlib import Path

import pytest

from tests.fakes import detector
from tests.helpers import BLUE, RED, eventually, side_by_side, stripes

AWKWARD = '~/"é" = <b>\\😀'


def draw(page, name, xyxy, kind="region", was=None):
    return page.ask("/setup", {"action": "zone", "kind": kind, "name": name, "xyxy": xyxy, "was": was})


def slide(page, key, value, **more):
    return page.ask("/setup", {"action": "threshold", "key": key, "value": value, **more})


def names(page):
    return [zone["name"] for zone in page.json("/setup")["zones"]]


def kept():
    (path,) = Path("edits").glob("*.toml")
    return path


def test_edits_act_at_once_outlast_a_restart_and_serve_predict(serve, cli, capfd):
    with serve("--no-unknown") as page:
        page.scene.draw = lambda _: side_by_side(RED, BLUE)
        draw(page, "left", [0, 0, 0.5, 1])
        draw(page, AWKWARD, [0.5, 0, 1, 1])
        slide(page, "min_score", 0.25)
        eventually(lambda: page.json("/live")["frame"].get("counts") == {"blue": 1, "red": 1})
    capfd.readouterr()
    with serve("--no-unknown") as page:
        assert page.json("/live")["frame"]["order"] == ["left", AWKWARD]
        assert page.json("/setup")["thresholds"]["min_score"] == 0.25
        assert f"Using the page's --region, --min-score from {kept()}" in capfd.readouterr().err
    side_by_side(RED, BLUE).save("both.png")
    said = cli("predict", "smobilenet.tflite", "both.png", "--config", kept(), "--json").json
    assert {name: its["label"] for name, its in said["regions"].items()} == {"left": "red", AWKWARD: "blue"}


def test_each_view_has_its_own_edits_and_its_file_has_the_framing(serve, cli):
    with serve("--crop", "0,0,1,0.5", "--rotate", 180, "--flip", "vertical", "--no-unknown") as page:
        draw(page, "left", [0, 0, 0.5, 1])
    with serve("--crop", "0,0,1,0.5") as page:
        assert names(page) == []
    side_by_side(RED, BLUE).save("both.png")
    said = cli("predict", "smobilenet.tflite", "both.png", "--config", kept(), "--json").json
    assert said["regions"]["left"]["label"] == "blue"


def test_an_edit_holds_until_its_option_changes_and_is_not_lost_then(serve, capfd):
    with serve("--region", "a=0,0,1,1") as page:
        draw(page, "b", [0, 0, 0.5, 1], was="a")
        slide(page, "ood", 2)
    for options in (("--region", "a=0,0,1,1"), ()):
        with serve(*options) as page:
            assert names(page) == ["b"]
    with serve("--region", "c=0,0,1,1") as page:
        assert names(page) == ["c"] and page.json("/setup")["thresholds"]["ood"] == 2
        assert "--region in edits" in capfd.readouterr().err
        assert not page.json("/setup", {"action": "reset"})["edited"]
        (earlier,) = Path("edits/runs").rglob("*.toml")
        assert '"b" = ' in earlier.read_text()
    with serve() as page:
        assert names(page) == [] and page.json("/setup")["thresholds"]["ood"] == 1


@pytest.mark.parametrize("content", [b"\0\xff", b"min-score = 1", b"[page]\nformat_version = 99"])
def test_a_file_that_cannot_be_read_does_not_stop_the_camera(serve, capfd, content):
    with serve() as page:
        draw(page, "a", [0, 0, 1, 1])
    kept().write_bytes(content)
    with serve() as page:
        assert names(page) == [] and "are not used" in capfd.readouterr().err


def test_a_drag_is_written_when_it_ends_and_is_undone_whole(serve):
    with serve() as page:
        page.scene.draw = lambda _: stripes()
        page.says("unknown")
        for value in (10, 50):
            slide(page, "ood", value, dragging=True, step="drag")
        assert not Path("edits").exists()
        slide(page, "ood", 100, step="drag")
        eventually(lambda: page.json("/live")["frame"]["label"] != "unknown")
        assert "unknown-threshold = 100" in kept().read_text()
        page.json("/undo", {})
        assert page.json("/setup")["undo"] is None and page.says("unknown")


def test_bad_edits_get_a_reason_and_change_nothing(serve):
    with serve("--region", "a=0,0,1,1", "--only", "red@a", "--snapshots", "seen") as page:
        for response, reason in (
            (draw(page, "a", [0, 0, 0.5, 1]), b"its own name"),
            (draw(page, " ", [0, 0, 0.5, 1]), b"cannot name"),
            (draw(page, "b", [0.5, 0, 0.5, 2]), b"LEFT,TOP"),
            (draw(page, 7, [0, 0, 1, 1]), b"Reload"),
            (draw(page, "b", [0, 0, 1, 1], "line"), b"need a detector"),
            (draw(page, "b", None, was="b"), b"no region b"),
            (draw(page, "a", None, was="a"), b"waits for red@a"),
            (draw(page, "b", [0, 0, 1, 1], was="a"), b"waits for red@a"),
            (slide(page, "min_score", 2), b"from 0 to 1"),
            (slide(page, "ood", "nan"), b"from 0.01"),
            (slide(page, "above", 0.5, label="red"), b"no such threshold"),
            (page.ask("/undo", {}), b"nothing to undo"),
        ):
            assert response.status == 400 and reason in response.content
        assert not Path("edits").exists()
        Path("edits").touch()
        assert draw(page, "b", [0, 0, 0.5, 1]).status == 507 and names(page) == ["a"]


def test_a_trigger_can_name_a_line_that_was_drawn(serve, monkeypatch):
    detector.install(monkeypatch)
    with serve("--threads", 1, engine="fake") as page:
        draw(page, "gate", [0.5, 0, 0.5, 1], "line")
    with serve("--threads", 1, "--only", "car@gate:left", "--snapshots", "seen", engine="fake") as page:
        assert list(page.json("/live")["frame"]["crossings"]) == ["gate"]
        assert b"car@gate:left" in draw(page, "gate", [0, 0.5, 1, 0.5], "line", "gate").content


def test_a_masks_share_is_kept(serve, segmenter):
    with serve(engine=segmenter / "smobilenet.tflite") as page:
        label = min(page.json("/setup")["defaults"]["above"])
        slide(page, "above", 0.125, label=label)
    with serve(engine=segmenter / "smobilenet.tflite") as page:
        assert page.json("/setup")["thresholds"]["above"] == [[label, 0.125]]
