import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from smobilenet import Classifier, Detector, UserError
from tests.fakes import detector
from tests.fakes.detector import scene, street_clip
from tests.helpers import CLONE, RED, tinted

CAR, PERSON = (0.1, 0.25, 0.4, 0.75), (0.6, 0.5, 0.9, 1)


@pytest.fixture
def fake(monkeypatch):
    detector.install(monkeypatch)
    return "fake"


def test_boxes_are_in_the_pixels_of_the_upright_original(fake, cli):
    upright, exif = scene((0, CAR), (1, PERSON), size=(2100, 1400)), Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.ROTATE_90).save("a.jpg", exif=exif)
    wanted = pytest.approx(np.array([CAR, PERSON]) * (upright.size * 2), abs=12)
    with Detector(fake) as model, Image.open("a.jpg") as opened:
        for picture in ("a.jpg", opened, np.asarray(upright)):
            found = model.detect(picture)
            assert found.xyxy == wanted and found.data["class_name"].tolist() == ["car", "person"]
        assert found.tracker_id is None and found[found.class_id == 1].class_name.tolist() == ["person"]
        assert [len(each) for each in found] == [1, 1] and model.detect(scene()).xyxy.shape == (0, 4)
    with Detector(fake, min_score=0.95) as model:
        assert not model.detect(upright)
    assert [each["box"] for each in cli("predict", fake, "a.jpg", "--json").json["detections"]] == wanted


def test_live_objects_are_tracked_and_counted(fake, monkeypatch, capsys):
    clip = street_clip("a.mp4")
    with Detector(fake) as model:
        frames = list(model.live(clip, {"gate": (0.5, 0, 0.5, 1)}, {"bay": (0, 0.7, 0.5, 1)}))
        for wrong in ({"gate": (320, 0, 320, 480)}, [(0.5, 0, 0.5, 1)], {"gate": 5}):
            with pytest.raises(UserError, match="line"):
                model.live(clip, lines=wrong)
    last = frames[-1]
    assert last.crossings == {"gate": {"left": {"person": 1}, "right": {"car": 2}}}
    assert last.regions["bay"]["inside"] == {"car": 1} and last.counts == {"car": 3, "person": 1}
    assert {number for frame in frames for number in frame.tracker_id} == {1, 2, 3, 4}
    assert last.picture.getpixel(tuple(last.xyxy[0].reshape(2, 2).mean(axis=0)))[0] > 200
    monkeypatch.setattr("sys.argv", ["", fake, str(clip)])
    runpy.run_path(CLONE / "examples/count_crossings.py")
    assert capsys.readouterr().out.splitlines()[-1] == str(last.crossings["gate"])


def test_each_class_refuses_the_others_model(trained, monkeypatch):
    with pytest.raises(UserError, match=r"smobilenet\.Classifier"):
        Detector(trained / "smobilenet.tflite")
    detector.install(monkeypatch)
    with pytest.raises(UserError, match=r"smobilenet\.Detector"):
        Classifier("fake")


def test_a_detector_cannot_be_taught(cli, models, colours, monkeypatch):
    monkeypatch.setattr("smobilenet.commands.teach.open_file", lambda path, _: detector.detector(path))
    assert cli("teach", "smobilenet.tflite", colours, "--out", "new.tflite").refused("is a detector", "train")


def test_drawn_pictures_overwrite_nothing(fake, cli):
    Path("more").mkdir()
    for name in ("a.jpg", "more/a.jpg"):
        scene((0, CAR)).save(name)
    before = Path("a.jpg").read_bytes()
    printed = cli("predict", fake, "a.jpg", "more", "--out", ".", "--json").out.splitlines()
    assert [json.loads(line)["out"] for line in printed] == ["a-2.jpg", "a-3.jpg"]
    assert Path("a.jpg").read_bytes() == before and Image.open("a-2.jpg").getpixel((38, 128))[1] > 90
    assert cli("predict", fake, "a.jpg", "--out", "a.jpg").refused("is a file")


def test_a_classifiers_caption_is_drawn(cli, trained):
    tinted(RED).save("a.png")
    assert cli("predict", trained / "smobilenet.tflite", "a.png", "--out", "drawn").status == 0
    assert np.asarray(Image.open("drawn/a.jpg"))[-12:, :30].min(axis=2).max() > 200


def test_a_model_that_is_refused_is_closed(fake, monkeypatch):
    closed = []
    monkeypatch.setattr("edge.runtime.model.Model.close", lambda model: closed.append(model))
    with pytest.raises(UserError, match="unicorn"):
        Detector(fake, classes=["unicorn"])
    assert len(closed) == 1
