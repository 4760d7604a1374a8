import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from edge.runtime.model_file import read_metadata, with_metadata, without_metadata
from tests.helpers import BLUE, RED, tinted, write_boxes


def renamed(source, labels):
    """The same network under other class names."""
    metadata = replace(read_metadata(source), labels=labels)
    Path("old.tflite").write_bytes(
        with_metadata(source, without_metadata(source, source.read_bytes()), metadata)
    )
    return "old.tflite"


@pytest.fixture
def unseen(tmp_path):
    for label, rgb in (("red", RED), ("blue", BLUE)):
        (tmp_path / "new" / label).mkdir(parents=True)
        for number in range(12):
            tinted(rgb, [900 + number, *rgb]).save(tmp_path / "new" / label / f"new-{number}.png")
    return tmp_path / "new"


def test_the_better_model_is_named_with_the_photos_that_changed(cli, trained, unseen):
    new = trained / "smobilenet.tflite"
    old = renamed(new, ["Blue", "green"])
    against = cli("evaluate", new, unseen, "--against", old, "--no-unknown", "--json").json["against"]
    assert (against["new"], against["old"], against["better"]) == (1, 0.5, True)
    assert 0 < against["interval"][0] < 0.5 < against["interval"][1]
    assert {(c["label"], c["old"], c["new"], c["better"]) for c in against["changed"]} == {
        ("red", "green", "red", True)
    }
    out = cli("evaluate", old, unseen, "--against", new, "--no-unknown").out
    assert f"old.tflite is worse than {new}" in out and "Worse on 12" in out and "has no class red" in out
    assert cli("evaluate", old, unseen).refused("no class red")


def test_unknown_counts_as_wrong(cli, trained, unseen):
    model = trained / "smobilenet.tflite"
    scores = cli("evaluate", model, unseen, "--against", model, "--unknown-threshold", 0.01, "--json").json
    assert scores["top1"] == 1 and scores["against"]["new"] == 0


def test_learned_photos_are_left_out(cli, trained, colours, unseen):
    new, options = trained / "smobilenet.tflite", ("--against", "pretrained", "--json")
    against = cli("evaluate", new, colours, *options).json["against"]
    assert against["better"] is None and "learned these photos" in against["warnings"][0]
    alone = cli("evaluate", new, unseen, *options).json["against"]
    shutil.copytree(colours, unseen, dirs_exist_ok=True)
    mixed = cli("evaluate", new, unseen, *options).json["against"]
    assert mixed == {**alone, "left_out": alone["left_out"] + 40} and mixed["better"]


def test_detectors_are_compared_by_map(cli, detector, trained, tmp_path):
    new, data = detector / "smobilenet.tflite", tmp_path / "new"
    write_boxes(data, range(100, 130))
    scores = cli("evaluate", new, data, "--against", renamed(new, ["blue", "green"]), "--json").json
    against = scores["against"]
    assert against["new"] == pytest.approx(scores["map50"]) and against["old"] <= 0.5 and against["better"]
    assert " found, " in against["changed"][0]["new"] and against["changed"][0]["better"]
    assert cli("evaluate", new, data, "--against", trained).refused("cannot be compared", "is classify")
