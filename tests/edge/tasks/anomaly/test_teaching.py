"""Learning on the board: with `teach`, and from the page."""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

import smobilenet
from edge.core.errors import UserError
from edge.core.metadata import PAD, STRETCH
from edge.live.model_manager import ModelManager
from edge.runtime.backends import RuntimeSettings
from edge.runtime.selection import open_model
from edge.tasks.anomaly.learner import GoodShots
from tests.edge.sinks.web.conftest import serve  # noqa: F401
from tests.helpers import eventually, plate, write_clip, write_plates


def labels(cli, model, *paths):
    return [json.loads(line)["label"] for line in cli("predict", model, *paths, "--json").out.splitlines()]


@pytest.fixture
def stained():
    plate(100, stain=True).save("stained.png")
    return "stained.png"


def test_before_it_is_taught_it_says_so(cli, plates, stained):
    ran = cli("predict", "pretrained-anomaly", stained, "--json", "--out", "drawn")
    assert (ran.json["label"], ran.json["score"]) == ("unknown", None) and "smobilenet teach" in ran.err
    assert cli("evaluate", "pretrained-anomaly", plates).refused("has not been shown")
    live = cli("camera", "--engine", "pretrained-anomaly", "--source", stained, "--events", "--log", "a.csv")
    assert live.status == 0 and '"good"' not in live.out and "teach it good parts" in live.err


def test_teach_needs_no_torch(cli, plates, stained):
    code = "import sys; sys.modules['torch'] = None; import smobilenet.__main__"
    words = [
        "teach",
        "pretrained-anomaly",
        plates / "good",
        "--out",
        "a.tflite",
        "--false-alarms",
        "2%",
        "--json",
    ]
    printed = json.loads(subprocess.check_output([sys.executable, "-c", code, *words]))
    assert printed["counts"] == {"good": 40} and "2% takes 49" in printed["warnings"][0]
    plate(101).save("new.png")
    assert labels(cli, "a.tflite", "new.png", stained) == ["good", "defect"]


def test_compression_is_no_defect_though_the_good_photos_had_none(cli, plates, inspector):
    Path("jpeg").mkdir()
    for number in range(6):
        plate(200 + number, stain=number == 5).save(f"jpeg/{number}.jpg", quality=75)
    assert cli("teach", "pretrained-anomaly", plates / "good", "--out", "a.tflite").status == 0
    for model in ("a.tflite", inspector / "smobilenet.tflite"):
        assert labels(cli, model, "jpeg") == ["good"] * 5 + ["defect"]


def test_a_model_taught_from_a_video_runs_on_tensorrt(cli, stained, jetson):
    clip = write_clip(Path("line.avi"), [plate(n // 2) for n in range(24)], fps=10)
    assert cli("teach", "pretrained-anomaly", clip, "--out", "a.onnx", "--json").json["independent"] <= 12
    ran = cli("predict", "a.trt", stained, "--json")
    assert ran.json["label"] == "defect" and "TensorRT" in ran.err


def test_teach_adds_good_photos_to_a_trained_model_and_never_its_defects(cli, inspector, stained):
    write_plates(Path("more/ok"), [100], stain=True)
    write_plates(Path("more/missing"), [1], present=False)
    printed = cli("teach", inspector / "smobilenet.tflite", "more", "--out", "b.tflite", "--json").json
    assert (printed["counts"], printed["val_found"]) == ({"good": 1}, 1)
    assert labels(cli, "b.tflite", stained, "more/missing") == ["good", "defect"]
    refused = cli("teach", "pretrained", "more", "--out", "c.tflite", "--false-alarms", "1%")
    assert refused.refused("no --false-alarms")


def test_one_tap_accepts_a_picture_until_undo_and_over_a_restart(inspector, serve):  # noqa: F811
    engine = inspector / "smobilenet.tflite"
    with serve(engine=engine) as page:
        page.scene.draw = lambda _: plate(100, stain=True)
        page.says("defect")
        eventually(lambda: page.json("/live")["frame"]["peak"] == pytest.approx([0.69, 0.38], abs=0.1))
        assert page.json("/live")["frame"]["layer"].startswith("data:image/png")
        assert b"only from good parts" in page.ask("/teach", {"label": "defect"}).content
        for path, label in (("/teach", "good"), ("/undo", "defect"), ("/teach", "good")):
            page.json(path, {"label": page.json("/state")["tap_label"]})
            page.says(label)
    with serve(engine=engine) as page:
        page.scene.draw = lambda _: plate(100, stain=True)
        page.says("good")
        page.scene.draw = lambda _: plate(100, present=False)
        page.says("defect")


def test_holds_fit_the_shipped_model_and_a_tap_or_a_restart_does_not_fit_again(monkeypatch):
    with closing(open_model("pretrained-anomaly", RuntimeSettings(1), [])) as model:
        learner = GoodShots(model.metadata)
        for seed in range(12):
            assert learner.state()["shots_needed"] == max(0, 5 - seed)
            assert seed != 4 or (learner.adapt(model.outputs) is None and "1 more" in learner.notes()[0])
            learner.edit("teach", {"label": "Good", "step": "hold"}, plate(seed))
        fitted = learner.adapt(model.outputs).metadata
        assert (
            "12 good photos" in learner.state()["doubt"] and len([*Path("taught/parts/good").iterdir()]) == 12
        )
        with pytest.raises(UserError, match="pretrained"):
            learner.edit("imagenet", {"keep": True}, None)

        monkeypatch.delattr("edge.tasks.anomaly.learner.fit")
        restarted, stained = ModelManager(model, None).model, plate(100, stain=True)
        assert restarted.metadata == fitted and restarted.predict(stained).label == "defect"
        learner.edit("teach", {"label": "fine"}, stained)
        assert ModelManager(model, None).model.predict(stained).label == "good"
        for _ in range(2):
            learner.shots.store.history.undo()
        assert learner.adapt(model.outputs) is None


def framed(seed, size, **options):
    """The same plate at the same scale, on a belt of this shape."""
    picture = Image.new("RGB", size, (40, 44, 50))
    picture.paste(plate(seed, **options), ((size[0] - 160) // 2, (size[1] - 128) // 2))
    return picture


def test_a_model_of_one_shape_tells_of_another_and_does_not_learn_it(cli):
    write_plates(Path("good"), range(5))
    said = cli("teach", "pretrained-anomaly", "good", "--out", "parts.tflite").out
    assert "differ in shape" not in said and "for 16.7% false alarms" in said
    predict = ("predict", "parts.tflite", "good/000.png")
    assert "another shape" not in cli(*predict).err
    assert "another shape" in cli(*predict, "--crop", "0,0,0.5,1").err
    framed(9, (160, 256)).save("good/upright.png")
    assert cli("teach", "parts.tflite", "good", "--out", "more.tflite").refused("upright.png", "distorted")


@pytest.mark.parametrize(
    "command",
    [("teach", "pretrained-anomaly", "good", "--out", "a.tflite"), ("train", "good", "--size", 256)],
)
def test_photos_of_mixed_shapes_are_not_distorted(cli, command):
    Path("good").mkdir()
    for seed in range(12):
        framed(seed, (256, 128) if seed % 2 else (160, 256)).save(f"good/{seed}.png")
    assert "so each is padded" in cli(*command).out
    with smobilenet.AnomalyDetector("a.tflite" if "teach" in command else "smobilenet.pt") as model:
        assert model.inspect(framed(50, (256, 128))).label == "good"
        # Stretching would make these two the same picture.
        assert model.inspect(framed(50, (256, 128)).resize((160, 256))).label == "defect"
        seen = model.inspect(framed(51, (256, 128), stain=True))
        assert seen.label == "defect" and seen.peak == pytest.approx([0.62, 0.38], abs=0.07)
        assert seen.anomaly_map.shape[1] == 2 * seen.anomaly_map.shape[0]


def test_shots_of_regions_that_differ_in_shape_are_not_distorted():
    with closing(open_model("pretrained-anomaly", RuntimeSettings(1), [])) as model:
        learner = GoodShots(model.metadata)
        for size, resize in (((256, 128), STRETCH), ((160, 256), PAD)):
            for seed in range(6):
                learner.edit("teach", {"label": "good"}, framed(seed + size[0], size))
            assert learner.adapt(model.outputs).metadata.input.resize == resize
        taught, wide = ModelManager(model, None).model, framed(50, (256, 128))
        assert [taught.predict(each).label for each in (wide, wide.resize((160, 256)))] == ["good", "defect"]
