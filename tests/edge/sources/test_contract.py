"""A red-versus-blue model is right through every source."""

import csv
import json

import pytest
from PIL import Image

from tests.helpers import BLUE, RED, write_video


@pytest.mark.parametrize(("label", "rgb"), [("red", RED), ("blue", BLUE)])
@pytest.mark.parametrize("kind", ["camera", "csi", "video", "paced video", "folder", "picture"])
def test_source_gives_true_rgb(cli, models, request, kind, label, rgb):
    options = []
    if kind == "camera":
        request.getfixturevalue("webcam").rgb = rgb
    elif kind == "csi":
        request.getfixturevalue("csi").rgb, options = rgb, ["--source", "csi"]
    elif "video" in kind:
        options = ["--source", write_video(models / "12:30 é.avi", [rgb] * 3).name]
        options += ["--realtime"] * (kind == "paced video")
    else:
        (models / "photos").mkdir()
        Image.new("RGB", (90, 60), rgb).save(models / "photos/a.png")
        options = ["--source", "photos" if kind == "folder" else "photos/a.png"]
    result = cli("camera", "--engine", "smobilenet.tflite", "--frames", 3, "--log", "a.csv", *options)
    assert result.status == 0
    with open("a.csv") as log:
        assert {row["label"] for row in csv.DictReader(log)} == {label}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nowhere.mp4", "does not exist"),
        ("smobilenet.pt", "not a video"),
        (".", "holds no pictures"),
        ("ftp://user:secret@127.0.0.1/live", "must start with"),
        ("rtsp:/user:secret@127.0.0.1/live", "does not exist"),
    ],
)
def test_bad_sources_are_explained(cli, models, source, message):
    result = cli("camera", "--engine", "smobilenet.tflite", "--source", source)
    assert result.refused(message) and "secret" not in result.err
    assert not (models / "logs").exists()


def test_a_folders_videos_are_read_too_and_no_file_colours_the_next(cli, models):
    (models / "all").mkdir()
    write_video(models / "all/a.avi", [RED] * 20)
    Image.new("RGB", (90, 60), BLUE).save(models / "all/b.png")
    write_video(models / "all/c.avi", [RED] * 15 + [BLUE] * 30)
    (models / "all/d.mp4").write_text("damaged")
    ran = cli(
        "camera", "--engine", "smobilenet.tflite", "--no-unknown", "--source", "all", "--events", "--json"
    )
    *events, summary = map(json.loads, ran.out.splitlines())
    seen = [(event["file"], event["label"]) for event in events]
    assert seen == [("all/a.avi", "red"), ("all/b.png", "blue"), ("all/c.avi", "red"), ("all/c.avi", "blue")]
    assert summary["frames"] == 66 and "Skipped all/d.mp4" in ran.err
    ran = cli("predict", "smobilenet.tflite", "all", "--no-unknown", "--json", "--out", "drawn")
    lines = list(map(json.loads, ran.out.splitlines()))
    assert [line["label"] for line in lines] == ["red", "blue", "blue"] and len(
        list(models.glob("drawn/*"))
    ) == 3
    assert (lines[0]["counts"], sum(lines[2]["counts"].values()), lines[2]["seconds"]) == (
        {"red": 20},
        45,
        1.5,
    )
    assert ran.status == 2 and "d.mp4" in ran.err
    assert (
        cli("predict", "smobilenet.tflite", "all/a.avi", "--no-unknown").out
        == "all/a.avi\t20 red, by frames\n"
    )
