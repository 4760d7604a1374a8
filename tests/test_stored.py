"""What releases 0.3.0 and 0.4.0 wrote still opens, and answers as it did."""

import io
import json
import shutil
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from edge.core.pretrained import COCO_CLASSES
from edge.data.provenance import digest, with_training_photos
from edge.imaging.loading import load_picture
from edge.live.model_manager import ModelManager
from edge.runtime.backends import RuntimeSettings
from edge.runtime.model_file import read_metadata
from edge.sinks.collect import collector
from edge.tasks.classify.few_shot.store import FewShotStore
from smobilenet.models import open_any_model
from tests.edge.sinks.web.conftest import serve  # noqa: F401
from tests.fakes import detector
from tests.helpers import shared


def copied(release, tmp_path):
    folder = shared(f"stored/{release}")
    for path in folder.rglob("*"):
        if path.is_file():
            (tmp_path / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, tmp_path / path.relative_to(folder))
    return tmp_path


@pytest.fixture
def stored(tmp_path):
    return copied("0.3.0", tmp_path)


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.chdir(copied("0.4.0", tmp_path) / "board")


def running(name):
    return closing(ModelManager(open_any_model(name, RuntimeSettings(), []), None))


def test_every_model_gives_its_answers(stored):
    for name, answers in json.loads(Path("answers.json").read_text()).items():
        with closing(open_any_model(name, RuntimeSettings(), [])) as model:
            for photo, (label, score) in answers.items():
                scores = model.predict(load_picture(Path(photo))).scores
                assert model.metadata.labels[scores.argmax()] == label
                assert scores.max() == pytest.approx(score, abs=0.02)


def test_the_log_makes_a_report(stored, cli):
    assert cli("report", *Path("logs").glob("*.csv")).status == 0


def test_the_shots_reach_their_model_in_every_form_and_no_namesake(stored):
    metadata = read_metadata(Path("smobilenet.tflite"))
    flowers = sorted(shared("data/flowers").rglob("*.jpg"))
    its = [path for path in flowers if digest(path) in metadata.digests]
    others = [path for path in flowers[::20] if path not in its]
    successor, stranger = (with_training_photos(metadata, some) for some in (its[10:] + others[:20], others))
    for name in ("smobilenet.tflite", "taught.tflite", "smobilenet.fp16.onnx", "smobilenet.pt"):
        assert FewShotStore(successor).shots.labels() and not FewShotStore(stranger).shots.labels()
        with running(name) as manager:
            scores = manager.model.predict(load_picture(Path("in/10386525005_fd0b7d6c55_n.jpg"))).scores
            assert (
                manager.model is not manager.base
                and manager.model.metadata.labels[scores.argmax()] == "sunflowers"
            )
    assert list(Path("taught").iterdir()) == [Path("taught/photos")]


def test_shots_for_pretrained_still_replace_its_classes(stored):
    cache = json.loads(Path("taught/photos/taught.json").read_text())
    with running("pretrained") as manager:
        assert manager.model is manager.base
        metadata = replace(manager.base.metadata, labels=["sunflowers"], head={"taught": ["sunflowers"]})
    Path("taught/photos/taught.json").write_text(
        json.dumps({**cache, "record": json.loads(metadata.to_json())})
    )
    Path("taught/photos").rename("taught/ImageNet")
    with running("pretrained") as manager:
        assert manager.model.metadata.labels == ["sunflowers"] and "replace ImageNet's" in manager.notes()[1]


def test_a_taught_file_can_be_taught_again(stored, cli):
    shutil.copytree("in", "more/mixed")
    result = cli("teach", "taught.tflite", "more", "--out", "again.tflite", "--json")
    assert result.json["classes"] == ["daisy", "roses", "tulips", "sunflowers", "mixed"]
    assert FewShotStore(read_metadata(Path("again.tflite"))).shots.labels()


@pytest.mark.parametrize(
    "name",
    ["detect/smobilenet.tflite", "detect/smobilenet.pt", "segment/smobilenet.tflite", "segment/smobilenet.pt",
     "anomaly/smobilenet.tflite"],
)  # fmt: skip
def test_the_other_tasks_models_give_their_answers(tmp_path, cli, name):
    answers = json.loads((copied("0.4.0", tmp_path) / "answers.json").read_text())[name]
    lines = cli("predict", name, "in", "--json").out.splitlines()
    for said, wanted in zip(map(json.loads, lines), answers, strict=True):
        assert [said.get(key) for key in ("file", "label", "present")] == [
            wanted.get(key) for key in ("file", "label", "present")
        ]
        for key in wanted.keys() & {"score", "coverage"}:
            assert said[key] == pytest.approx(wanted[key], abs=0.03)
        # Another CPU may put a box that is near the threshold on its other side.
        for box in (each for each in wanted.get("detections", []) if each["score"] > 0.45):
            its = [each["box"] for each in said["detections"] if each["label"] == box["label"]]
            assert pytest.approx(box["box"], abs=4) in its


@pytest.mark.parametrize("stand_in", [False, True], ids=["shipped", "with COCO's classes"])
def test_a_detectors_totals_history_frames_and_log_are_whole(board, serve, cli, monkeypatch, stand_in):  # noqa: F811
    frames = {path.stem: path.read_bytes() for path in Path("collected").glob("*.jpg")}
    monkeypatch.setattr(collector, "is_novel", lambda *_: False)
    if stand_in:
        detector.install_one_class(monkeypatch, COCO_CLASSES, None)
    # The address only names the camera: `serve` gives the frames.
    options = "--source", "http://127.0.0.1:8141/cars", "--line", "gate=0,0.5,1,0.5", "--collect"
    with serve(*options, "--max-fps", 2, engine="pretrained-detector") as page:
        assert page.json("/live")["frame"]["crossings"]["gate"]["up"] == {"car": 2}
        events = page.json("/history/events?day=all&label=car&region=gate")["events"]
        assert [page.ask(f"/history/picture?id={each['id']}").status for each in events] == [200, 200]
        assert {each["id"] for group in page.json("/review")["groups"] for each in group["frames"]} == {
            *frames
        }
        assert {page.ask(f"/review/picture?id={name}").status for name in frames} == {200}
        assert page.json("/review/confirm", {"frames": list(frames)})["done"] == 5
        with zipfile.ZipFile(io.BytesIO(page.ask("/photos").content)) as photos:
            names = [name for name in photos.namelist() if name.startswith("labelled/frame")]
            assert set(map(photos.read, names)) == set(frames.values())
            assert len(json.loads(photos.read("labelled/_annotations.coco.json"))["annotations"]) == 3
    assert json.loads(Path("totals/082760.json").read_text())["totals"]["082760"]["entered"]["car"] == 2
    assert cli("report", "logs/cars.csv", "--json").json["crossings"] == {"gate": {"up": {"car": 2}}}


def test_the_shipped_models_keep_their_shots(board):
    with running("pretrained") as manager:
        assert manager.state()["imagenet"] is True and len(manager.state()["shots"]) == 3
        for name, _ in manager.state()["shots"]:
            assert manager.model.predict(manager.shot(name)).label == "my rose"
    with running("pretrained-anomaly") as manager:
        assert len(shots := manager.state()["shots"]) == 24
        assert manager.model.predict(manager.shot(shots[0][0])).label == "good"
        assert manager.model.predict(load_picture(Path("../in/BloodImage_00011.jpg"))).label == "defect"
