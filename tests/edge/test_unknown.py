import json

import numpy as np
import pytest
import torch
from PIL import Image

from edge.record import read_record
from edge.unknown import MOST_EXEMPLARS, fit_rejection, left_out_rejected
from smobilenet import Classifier
from tests.helpers import BLUE, RED, rows, shared, stripes, tinted, write_clip

FILES = [
    "smobilenet.pt",
    "smobilenet.tflite",
    "smobilenet.fp16.tflite",
    "smobilenet.onnx",
    "smobilenet.int8.onnx",
]


def cloud(centres, count, seed):
    targets = np.arange(count) % len(centres)
    return centres[targets] + np.random.default_rng(seed).normal(0, 0.6, (count, 400)), targets


def test_a_twentieth_of_known_things_is_lost_and_the_exemplars_are_bounded():
    centres = np.random.default_rng(0).normal(size=(5, 400))
    (known, targets), (unseen, _), (later, best) = (cloud(centres[:4], 1000, seed) for seed in range(1, 4))
    rejection = fit_rejection(known, targets, unseen[:100], 4)
    assert len(rejection.exemplars) <= MOST_EXEMPLARS
    assert rejection.rejected_share(later, best) == pytest.approx(0.05, abs=0.025)
    assert rejection.rejected_share(*cloud(centres[4:], 100, 5)) == 1
    assert left_out_rejected(known, targets) == 1 and left_out_rejected(known, np.arange(1000) // 250) < 0.15


@pytest.mark.parametrize("name", FILES)
def test_every_file_tells_a_strange_picture(trained, name):
    with Classifier(trained / name) as classifier:
        known = [classifier.classify(tinted(rgb, seed)).unknown for rgb in (RED, BLUE) for seed in range(20)]
        assert classifier.classify(stripes()).unknown is True and sum(known) <= 6


def test_each_variant_has_its_own_threshold(trained):
    int8, exact = (read_record(trained / name).rejection for name in ("smobilenet.tflite", "smobilenet.onnx"))
    assert int8["exemplars"] == exact["exemplars"] and int8["thresholds"] != exact["thresholds"]


def test_the_camera_says_unknown_by_default_and_points_to_teaching(cli, models):
    options = ("camera", "--source", write_clip(models / "a.avi", [stripes()] * 10), "--json")
    told = cli(*options)
    last = rows(told.json["log"])[-1]
    assert (told.json["unknown"], last["label"], last["unknown"]) == (1, "unknown", "1")
    assert "best guess" in told.err and told.err.count("differs from the training photos") == 1
    plain = cli(*options, "--no-unknown")
    assert plain.json["unknown"] is None and rows(plain.json["log"])[-1]["label"] == last["best_guess"]
    assert "unknown" not in plain.err.replace(str(models), "")


def test_a_checkpoint_of_format_1_gains_it_on_converting(cli, models):
    stored = torch.load("smobilenet.pt", weights_only=True)
    del stored["rejection"], stored["layout"]
    torch.save({**stored, "format_version": 1}, "smobilenet.pt")
    assert Classifier("smobilenet.pt").classify(stripes()).unknown is None
    cli("convert", "smobilenet.pt")
    assert Classifier("smobilenet.tflite").classify(stripes()).unknown is True


def test_real_strangers_black_and_noise_are_unknown_to_a_bean_model(cli, tmp_path):
    for label in ("healthy", "bean_rust"):
        (tmp_path / "d" / label).mkdir(parents=True)
        for path in sorted(shared(f"data/beans/train/{label}").iterdir())[:40]:
            (tmp_path / "d" / label / path.name).symlink_to(path)
    trained = cli("train", "d", "--size", 128, "--epochs", 1, "--json").json
    assert trained["val_unknown"] < 0.3 and trained["left_out_unknown"] < 0.9
    Image.new("RGB", (64, 48)).save("black.png")
    Image.effect_noise((320, 240), 60).save("noise.png")
    strangers = sorted(shared("data/unlabelled").rglob("*.*"))[5::50]
    lines = cli("predict", "smobilenet.pt", "black.png", "noise.png", *strangers, "--json").out.splitlines()
    unknown = [json.loads(line)["unknown"] for line in lines]
    assert all(unknown[:2]) and np.mean(unknown) > 0.9
