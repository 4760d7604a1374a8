"""A trained segmenter in `predict`, in the camera and from Python."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from smobilenet import Detector, Segmenter, UserError
from tests.fakes.tensorrt import VERSIONS
from tests.helpers import RED, tinted, write_clip


def with_red(side, size=(96, 96)):
    """A red square of this share of each side, in the left half."""
    picture, box = (
        tinted((120, 140, 120), 0, size),
        np.array([0.05, 0.3, 0.05 + side, 0.3 + side]) * (size * 2),
    )
    picture.paste(RED, box.round().astype(int).tolist())
    return picture


def test_the_mask_is_of_the_upright_original(segmenter):
    exif = Image.Exif()
    exif[0x0112] = 6
    with_red(0.4, (2000, 1500)).transpose(Image.Transpose.ROTATE_90).save("turned.jpg", exif=exif)
    with Segmenter(segmenter) as model:
        got = model.segment("turned.jpg")
    assert (
        got.mask.shape == (1500, 2000) and got.labels[got.mask[750, 500]] == "red" and got.present == ["red"]
    )
    assert [got.coverage["red"], (got.mask == 1).mean()] == pytest.approx([0.16] * 2, abs=0.035)


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
@pytest.mark.parametrize(("orientation", "shape"), [(1, (1299, 1300)), (6, (1300, 1299))])
def test_a_nearly_square_photo_keeps_its_sides(segmenter, suffix, orientation, shape):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", (1300, 1299)).save(f"a{suffix}", exif=exif)
    with Segmenter(segmenter / "smobilenet.tflite") as model:
        assert model.segment(f"a{suffix}").mask.shape == shape


def test_live_and_bad_input(segmenter, detector, tmp_path):
    clip = write_clip(tmp_path / "a.avi", [with_red(0)] * 4 + [with_red(0.4)] * 4)
    with Segmenter(segmenter, above={"red": 0.1}) as model:
        frames = list(model.live(clip))
    assert [its.present for its in frames] == [[]] * 6 + [["red"]] * 2
    assert frames[-1].mask.shape[::-1] == frames[-1].picture.size
    for make, words in (
        (lambda: Segmenter(segmenter, above={"red": 10}), "from 0 to 1"),
        (lambda: Segmenter(segmenter, above={"green": 0.1}), "no class 'green'"),
        (lambda: Segmenter(detector), "smobilenet.Detector"),
        (lambda: Detector(segmenter), "smobilenet.Segmenter"),
    ):
        with pytest.raises(UserError, match=words):
            make()


def test_a_pin_follows_a_share_above_its_limit(cli, segmenter, tmp_path, monkeypatch):
    mock = pytest.importorskip("gpiozero.pins.mock")
    monkeypatch.setattr("gpiozero.Device.pin_factory", factory := mock.MockFactory())
    pin = factory.pin(17)
    clip = write_clip(tmp_path / "a.avi", [with_red(side) for side in (0.27, 0.42, 0.27) for _ in range(20)])
    camera = ("camera", "--engine", segmenter / "smobilenet.tflite", "--source", clip, "--events", "--no-log")
    ran = cli(*camera, "--above", "red=13%", "--gpio", "17=red")
    events = [event for event in map(json.loads, ran.out.splitlines()) if event["key"] == "red"]
    assert [(event["red"], event["coverage"]["red"] > 0.13) for event in events] == [
        ("no red", False),
        ("red", True),
        ("no red", False),
    ]
    assert [state.state for state in pin.states] == [False, True, False]


def test_a_limit_that_nothing_would_heed_is_refused_before_the_camera_opens(cli, segmenter, trained):
    options = ("--source", "missing.avi", "--above")
    assert cli("camera", "--engine", segmenter, *options, "green=5%").refused("no class 'green'", "red, blue")
    assert cli("camera", "--engine", trained, *options, "red=5%").refused("--above is for masks")
    assert cli("camera", "--engine", segmenter, *options[:2], "--min-score", "0.5").refused("takes --above")
    assert cli("evaluate", trained, "missing", "--above", "red=5%").refused("--above is for masks")


def test_predict_warns_that_a_newer_checkpoint_is_not_yet_converted(cli, segmenter, inspector):
    with_red(0.4).save("a.png")
    shutil.copy(segmenter / "smobilenet.tflite", ".")
    for folder in (segmenter, inspector):
        shutil.copy(folder / "smobilenet.pt", ".")
        assert ("smobilenet convert" in cli("predict", ".", "a.png").err) == (folder == inspector)


@pytest.mark.parametrize("version", VERSIONS)
def test_every_tensorrt_builds_an_engine_that_marks_the_same(cli, segmenter, jetson, version, tmp_path):
    jetson.install(version)
    for path in segmenter.glob("*.onnx"):
        shutil.copy(path, tmp_path)
    with_red(0.4).save("a.png")
    on_gpu, on_cpu = (
        cli("predict", f"smobilenet.{kind}", "a.png", "--json").json for kind in ("trt", "onnx")
    )
    assert on_gpu["coverage"] == pytest.approx(on_cpu["coverage"], abs=0.01) and on_gpu["present"] == ["red"]
