import subprocess
import sys

import onnx
import pytest

from smobilenet import Classifier
from tests.helpers import BLUE, RED, shared, stripes, tinted, write_classes


@pytest.fixture
def zebras(tmp_path):
    (tmp_path / "new/zebra").mkdir(parents=True)
    for seed in range(6):
        stripes(seed=seed).save(tmp_path / f"new/zebra/{seed}.png")
    return tmp_path / "new"


@pytest.mark.parametrize(("model", "out"), [("smobilenet.tflite", "out/a.tflite"), (".", "out/a.onnx")])
def test_a_class_is_added_and_the_earlier_ones_stay(cli, models, zebras, model, out):
    assert cli("teach", model, zebras, "--out", out, "--json").json["classes"] == ["blue", "red", "zebra"]
    write_classes(models / "more", {"grey": (120, 120, 120)})
    again = out.replace("a.", "b.")
    assert cli("teach", out, "more", "--out", again).status == 0
    with Classifier(again) as classifier:
        pictures = (tinted(RED, 1), tinted(BLUE, 1), stripes(seed=9), tinted((120, 120, 120), 1))
        answers = [classifier.classify(picture) for picture in pictures]
    assert [answer.label for answer in answers] == ["red", "blue", "zebra", "grey"] and not answers[2].unknown
    if out.endswith(".onnx"):
        onnx.checker.check_model(again)


def test_an_engine_built_from_a_taught_file_knows_the_class(cli, models, zebras, jetson):
    cli("teach", "smobilenet.trt", zebras, "--out", "taught.onnx")
    with Classifier("taught.trt") as classifier:
        assert "TensorRT" in classifier.runtime and classifier.classify(stripes()).label == "zebra"


def test_names_match_whatever_their_case_and_a_doubtful_folder_is_refused(cli, models):
    write_classes(models / "a", {"RED": RED}, 2)
    assert cli("teach", "smobilenet.tflite", "a", "--out", "o/a.tflite", "--json").json["classes"] == [
        "blue",
        "red",
    ]
    write_classes(models / "b/tulip", {"monday": RED, "tuesday": RED}, 2)
    assert cli("teach", "smobilenet.tflite", "b", "--out", "o/a.tflite").refused("may be one class")


def test_it_needs_no_torch(colours):
    code = "import sys, smobilenet.cli as c; assert c.main(sys.argv[1:]) == 0 and 'torch' not in sys.modules"
    subprocess.check_call([sys.executable, "-c", code, "teach", "pretrained", colours, "--out", "a.tflite"])
    assert Classifier("a.tflite").labels == ["blue", "red"]


def test_the_model_is_never_overwritten(cli, models, zebras):
    assert cli("teach", "smobilenet.tflite", zebras, "--out", "./smobilenet.tflite").refused(
        "never overwritten"
    )
    assert cli("teach", "smobilenet.pt", zebras, "--out", "smobilenet.onnx").refused("never overwritten")
    assert cli("teach", "smobilenet.tflite", zebras, "--out", "a.pt").refused(".tflite or .onnx")


def test_forty_flowers_a_class_are_enough(cli, tmp_path):
    for folder in shared("data/flowers/train").iterdir():
        (tmp_path / "d" / folder.name).mkdir(parents=True)
        for path in sorted(folder.iterdir())[::5]:
            (tmp_path / "d" / folder.name / path.name).symlink_to(path)
    cli("teach", "pretrained", "d", "--out", "a.tflite")
    assert cli("evaluate", "a.tflite", shared("data/flowers"), "--json").json["top1"] >= 0.82
