import itertools
import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

from convert import run
from edge.data.task import has_boxes
from edge.runtime.model_file import read_metadata
from tests.helpers import shared, squares, write_boxes
from tests.training.engine.test_loop import torchrun
from training.tasks.detect.dataset import read_dataset

SMALL = ("--size", 64, "--epochs", 2)


def test_boxes_train_a_detector_that_finds_them_in_the_upright_original(cli, detector, tmp_path):
    picture, boxes = squares(1000, size=(640, 480))
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save("turned.jpg", exif=exif)
    for name in ("smobilenet.pt", "smobilenet.tflite", "smobilenet.fp16.onnx"):
        found = cli("predict", detector / name, "turned.jpg", "--json").json["detections"]
        found.sort(key=lambda each: each["box"][0])
        assert [each["label"] for each in found] == [label for label, _ in boxes]
        assert np.allclose([each["box"] for each in found], [box for _, box in boxes], atol=30)
    assert cli("predict", detector, "turned.jpg", "--min-score", 0.999, "--json").json["detections"] == []

    unseen = cli(
        "evaluate", detector / "smobilenet.tflite", write_boxes(tmp_path / "new", range(500, 520)), "--json"
    ).json
    assert unseen["map50"] > 0.9 and unseen["map50"] > unseen["map50_95"] > 0.3
    assert not unseen["looks_like_training_photos"]


def test_evaluate_knows_training_pictures_and_refuses_other_labels(cli, detector, boxes, colours, trained):
    model = detector / "smobilenet.onnx"
    assert cli("evaluate", model, boxes, "--json").json["looks_like_training_photos"]
    assert cli("evaluate", model, colours).refused("box")
    assert cli("evaluate", trained / "smobilenet.onnx", boxes).refused("box")
    shutil.copytree(boxes, "renamed")
    for names, status in (("Red\nBLUE", 0), ("red\ngreen", 2)):
        with open("renamed/classes.txt", "w") as file:
            file.write(names)
        scored = cli("evaluate", model, "renamed")
        assert scored.status == status
    assert scored.refused("no class green")


def test_training_says_what_it_chose_and_draws_its_mistakes(cli, tmp_path):
    data = write_boxes(tmp_path / "d", range(24), names=("<b>red</b>", "blue"))
    ran = cli("train", data, "--size", 64, "--epochs", 1, "--json")
    assert (ran.json["task"], ran.json["input"], ran.json["val_learned_afterwards"]) == (
        "detect",
        [64, 64],
        True,
    )
    assert list(ran.json["thresholds"]) == ["<b>red</b>", "blue"] and "Task:       detect" in ran.err
    report = (tmp_path / "smobilenet.report.html").read_text()
    assert "The most misses" in report and "recall</text>" in report and "<b>red</b>" not in report


@pytest.mark.parametrize(
    "option", [("--fastest",), ("--stem", "paper"), ("--arch", "mobilenetv2"), ("--epochs", 0)]
)
def test_a_classifiers_options_are_refused(cli, boxes, option):
    assert cli("train", boxes, *option).refused(str(option[0]), "Leave it out")


def test_a_task_that_the_data_does_not_fit_is_refused(cli, boxes, colours, tmp_path):
    assert cli("train", colours, "--task", "detect").refused("YOLO")
    assert cli("train", boxes, "--task", "classify").refused("box")
    assert cli("train", write_boxes(tmp_path / "one", [1])).refused("Label more")


@pytest.mark.parametrize("suffix", ["", "_png.rf.0123abcd"])
def test_a_burst_stays_on_one_side_whatever_else_passes_through_it(tmp_path, suffix):
    (tmp_path / "d").mkdir()
    for scene, frame in itertools.product(range(14), range(4)):
        pixels = np.random.default_rng(scene).integers(256, size=(9, 12, 3), dtype=np.uint8)
        picture = Image.fromarray(pixels).resize((240, 180), Image.Resampling.BICUBIC)
        name = f"d/{np.random.default_rng([scene, frame]).integers(2**62):x}-{scene}-x{suffix}"
        picture.crop((2 * frame, 0, 230 + 2 * frame, 180)).save(f"{name}.png")
        (tmp_path / f"{name}.txt").write_text("0 .5 .5 .4 .4\n" + "1 .2 .2 .1 .1" * (frame % 2))
    data = read_dataset([tmp_path / "d"], 64, 0, False)
    train, val = ({sample.path.name.split("-")[1] for sample in part} for part in (data.train, data.val))
    assert val and train.isdisjoint(val) and not data.duplicates.under_two_labels


@pytest.mark.parametrize(
    ("second", "number", "wanted"),
    [("tuesday", 0, True), ("backgrounds", None, True), ("dogs", 1, False), ("good", None, False)],
)
def test_folders_are_classes_only_if_their_boxes_differ(tmp_path, capsys, second, number, wanted):
    for seed, (folder, its) in enumerate([("monday", 0), (second, number)] * 3):
        (tmp_path / "d" / folder).mkdir(parents=True, exist_ok=True)
        squares(seed)[0].save(f"d/{folder}/{seed}.png")
        if its is not None:
            (tmp_path / f"d/{folder}/{seed}.txt").write_text(f"{its} .5 .5 .4 .4")
    (tmp_path / "d/classes.txt").write_text("part\nother")
    assert has_boxes([tmp_path / "d"]) == wanted
    assert ("--task detect" in capsys.readouterr().err) != wanted


def test_a_resumed_run_gives_the_same_file(cli, boxes, tmp_path, interrupt):
    cli("train", boxes, "--out", "straight", *SMALL)
    interrupt(at_step=3)
    assert cli("train", boxes, *SMALL).status == 130
    assert "Resuming" in cli("train", boxes, *SMALL, "--resume").err
    assert (tmp_path / "smobilenet.pt").read_bytes() == (tmp_path / "straight/smobilenet.pt").read_bytes()


@pytest.mark.slow
def test_two_processes_train_it(boxes, tmp_path):
    result = json.loads(torchrun("train", boxes, "--size", 64, "--epochs", 25, "--out", tmp_path, "--json"))
    assert result["val_map50"] > 0.8


@pytest.mark.slow
def test_mirror_images_stay_different_classes(cli, tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/classes.txt").write_text("a\nb\n")
    for number in range(60):
        x, y = np.random.default_rng(number).uniform(22, 74, 2)
        picture, side = Image.new("RGB", (96, 96), "grey"), 20 if number % 2 else -20
        ImageDraw.Draw(picture).polygon([(x - side, y - 20), (x - side, y + 20), (x + side, y)], "yellow")
        picture.save(f"d/{number}.png")
        (tmp_path / f"d/{number}.txt").write_text(f"{number % 2} {x / 96} {y / 96} {40 / 96} {40 / 96}")
    trained = cli("train", "d", "--size", 96, "--epochs", 40, "--json").json
    assert trained["val_map50"] > 0.9 and trained["val_precision"] > 0.85


@pytest.mark.slow
def test_a_file_that_loses_its_boxes_is_not_written(cli, detector, tmp_path, monkeypatch):
    quantise = run.quantise
    monkeypatch.setattr(run, "quantise", lambda graph, pictures: quantise(graph, [0 * pictures[0]]))
    monkeypatch.setattr(run, "tune", lambda quantised, pictures: quantised)
    converted = cli("convert", detector / "smobilenet.pt", "--out", ".", "--json")
    assert converted.status == 1 and "mAP50" in converted.json["smobilenet.tflite"]["failure"]
    assert not (tmp_path / "smobilenet.tflite").exists()
    exact = converted.json["smobilenet.onnx"]
    assert exact["agreement"] == 1 and exact["map50"] == pytest.approx(exact["checkpoint_map50"])
    assert len(read_metadata(tmp_path / "smobilenet.onnx").thresholds) == 2


@pytest.mark.slow
def test_pretraining_writes_weights_in_the_shipped_form(cli, boxes, tmp_path, monkeypatch):
    import safetensors.torch

    from training.tasks.detect.pretrained import DETECTOR_WEIGHTS

    monkeypatch.setattr("training.experiments.pretrain.SIZE", (96, 64))
    assert cli("pretrain", boxes, "--epochs", 1, "--out", ".", "--json").json["classes"] == ["blue", "red"]
    ours, shipped = map(safetensors.torch.load_file, ("smobilenet.safetensors", DETECTOR_WEIGHTS))
    assert {name: ours[name].dtype for name in ours} == {name: shipped[name].dtype for name in shipped}


@pytest.mark.slow
def test_real_blood_cells_are_found(cli):
    bccd = shared("data/bccd")
    cli("train", bccd, "--size", 224, "--epochs", 6)
    assert cli("evaluate", "smobilenet.pt", bccd, "--json").json["map50"] > 0.6
