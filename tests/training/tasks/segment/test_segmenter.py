import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from edge.data.masks import IGNORED
from edge.runtime.model_file import read_metadata
from tests.helpers import RED, tinted, write_polygons
from tests.training.engine.test_loop import torchrun
from training.tasks.segment.augment import crop
from training.tasks.segment.loss import segmentation_loss

SMALL = ("--size", 64, "--epochs", 2)


def write_masks(root, count=12):
    """Class 1 is a red square, and 2 marks a strip that is not labelled."""
    for name in ("images", "masks"):
        Path(root, name).mkdir(parents=True)
    for seed in range(count):
        picture, mask = tinted((120, 140, 120), seed), Image.new("L", (96, 72))
        picture.paste(RED, box := (4 * seed, 20, 4 * seed + 30, 50))
        mask.paste(1, box)
        mask.paste(2, (0, 0, 96, 5))
        picture.save(f"{root}/images/{seed}.jpg")
        mask.save(f"{root}/masks/{seed}.png")
    return Path(root)


def test_every_file_scores_well_on_unseen_pictures(cli, segmenter, tmp_path):
    unseen = write_polygons(tmp_path / "new", range(500, 520))
    for name in ("smobilenet.pt", "smobilenet.tflite", "smobilenet.fp16.onnx"):
        scores = cli("evaluate", segmenter / name, unseen, "--json").json
        assert scores["miou"] > 0.85 and list(scores["per_class"]) == ["background", "red", "blue"]
    (unseen / "classes.txt").write_text("Red\ngreen")
    assert cli("evaluate", segmenter, unseen).refused("no class green")


def test_an_ignored_class_stays_out_of_training_conversion_and_scoring(cli, tmp_path):
    data = write_masks("d")
    (data / "classes.txt").write_text("background\n<b>red</b>\nedge")
    ran = cli("train", data, "--size", 64, "--epochs", 8, "--ignore", "edge", "--json")
    assert (ran.json["task"], ran.json["classes"]) == ("segment", ["background", "<b>red</b>"])
    report = (tmp_path / "smobilenet.report.html").read_text()
    assert "The worst pictures" in report and "data:image/jpeg" in report and "<b>red</b>" not in report
    shutil.move(data, "moved")
    assert cli("convert", "smobilenet.pt").refused("--data")
    assert (
        cli("convert", "smobilenet.pt", "--data", "moved", "--json").json["smobilenet.onnx"]["agreement"]
        > 0.999
    )
    assert read_metadata(tmp_path / "smobilenet.onnx").ignored_labels == ["edge"]
    assert (
        list(cli("evaluate", "smobilenet.onnx", "moved", "--json").json["per_class"]) == ran.json["classes"]
    )


def test_polygons_still_train_a_detector(cli, polygons):
    assert (
        cli("train", polygons, "--task", "detect", "--size", 64, "--epochs", 1, "--json").json["task"]
        == "detect"
    )


def test_data_and_options_that_do_not_fit_are_refused(cli, polygons, boxes, colours):
    assert cli("train", colours, "--task", "segment").refused("masks/")
    assert cli("train", boxes, "--task", "segment").refused("--task detect")
    assert cli("train", write_masks("d"), "--task", "classify").refused("--task segment")
    assert cli("train", "d", "--ignore", 1, 2).refused("only 0", "two classes")
    assert cli("train", write_masks("one", 1)).refused("Label more")
    assert cli("train", polygons, "--fastest").refused("Leave it out")
    assert cli("train", boxes, "--ignore", "red").refused("only segment takes --ignore")


def test_a_resumed_run_gives_the_same_file(cli, polygons, tmp_path, interrupt):
    cli("train", polygons, "--out", "straight", *SMALL)
    interrupt(at_step=3)
    assert cli("train", polygons, *SMALL).status == 130
    assert "Resuming" in cli("train", polygons, *SMALL, "--resume").err
    assert (tmp_path / "smobilenet.pt").read_bytes() == (tmp_path / "straight/smobilenet.pt").read_bytes()


@pytest.mark.slow
def test_two_processes_train_it(polygons, tmp_path):
    result = json.loads(
        torchrun("train", polygons, "--size", 64, "--epochs", 15, "--out", tmp_path, "--json")
    )
    assert result["val_miou"] > 0.8


@pytest.mark.slow
def test_mirror_images_stay_different_classes(cli, tmp_path):
    (tmp_path / "d").mkdir()
    for seed in range(60):
        picture, (x, y) = (
            tinted((120, 140, 120), seed, (96, 96)),
            np.random.default_rng(seed).uniform(30, 66, 2),
        )
        side = 22 if seed % 2 else -22
        corners = np.array([x - side, y - 22, x - side, y + 22, x + side, y])
        ImageDraw.Draw(picture).polygon(corners.tolist(), "yellow")
        picture.save(f"d/{seed}.png")
        Path(f"d/{seed}.txt").write_text(f"{seed % 2} {' '.join(map(str, corners / 96))}")
    assert cli("train", "d", "--size", 96, "--epochs", 40, "--json").json["val_miou"] > 0.8


def test_a_crop_holds_the_rare_class_and_its_mask_moves_with_it():
    mask = np.zeros((300, 400), np.uint8)
    mask[280:292, 10:22] = 1
    for seed in range(20):
        rng = np.random.default_rng(seed)
        pixels, its = crop((Image.fromarray(255 * mask).convert("RGB"), mask), 1, (400, 300), (128, 96), rng)
        assert its.sum() > 20 and ((pixels[..., 0] > 127) != its).sum() <= 0.1 * its.sum()


def test_ignored_pixels_teach_nothing():
    logits, truth = (
        torch.randn(1, 3, 4, 4, requires_grad=True),
        torch.full((1, 16, 16), IGNORED, dtype=torch.uint8),
    )
    assert segmentation_loss(logits, truth) == 0
    truth[:, :2] = 1
    segmentation_loss(logits, truth).backward()
    assert logits.grad[:, :, 0].all() and not logits.grad[:, :, 1:].any()
