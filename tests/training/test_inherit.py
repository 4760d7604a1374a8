import copy

import numpy as np
import pytest
import torch
from torch import nn

from edge.pictures import load_picture
from edge.record import read_record
from tests.helpers import RED, shared, tinted
from training.checkpoint import SHIPPED_WEIGHTS, load_checkpoint
from training.inherit import distil, stages
from training.inherit.crops import random_crops
from training.network import ConvUnit


@torch.no_grad()
def test_linear_maps_fold_exactly():
    unit, layer, x = ConvUnit(6, 6, linear=True), nn.Conv2d(6, 6, 1), torch.randn(4, 6, 3, 3)
    unit(2 * x + 1)
    after, before = copy.deepcopy(unit.eval()), copy.deepcopy(unit)
    stages._fold_after(after, layer)
    stages._fold_before(before, layer)
    assert torch.allclose(after(x), layer(unit(x)), atol=1e-5)
    assert torch.allclose(before(x), unit(layer(x)), atol=1e-5)


def test_an_interrupted_distillation_ends_with_the_same_weights(teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(distil, "CROP_CYCLE", [(32, 2)])
    monkeypatch.setattr(distil, "SAVE_EVERY_STEPS", 2)
    photos = [tinted(RED, seed) for seed in range(4)]
    straight, resumed = (load_checkpoint(SHIPPED_WEIGHTS).network for _ in range(2))
    distil.distil(straight, teacher, photos, 4, 0, tmp_path / "progress.pt")
    assert not torch.equal(straight.head.conv.weight, resumed.head.conv.weight)
    # The file left behind is from step 2, as after a kill.
    distil.distil(resumed, teacher, photos, 4, 0, tmp_path / "progress.pt")
    assert torch.equal(straight.head.conv.weight, resumed.head.conv.weight)


def test_a_short_run_already_resembles_the_teacher(cli, teacher, tmp_path):
    (tmp_path / "photos").mkdir()
    for path in sorted(shared("data/unlabelled").iterdir())[::30]:
        (tmp_path / "photos" / path.name).symlink_to(path)
    assert cli("inherit", "photos", "--stage-steps", 40, "--distil-steps", 2).status == 0
    student = load_checkpoint(tmp_path / "inherited/smobilenet.safetensors").network

    unseen = [load_picture(path) for path in sorted(shared("data/unlabelled").iterdir())[1::200]]
    x = random_crops(unseen, 16, 128, np.random.default_rng(0))
    with torch.no_grad():
        ours, theirs = (e - e.mean(0) for e in (student.embed(x), teacher.embed(x)))
    assert torch.cosine_similarity(ours, theirs).mean() > 0.4


def test_shipped_weights_keep_nine_tenths_of_the_teachers_81_percent(cli):
    scores = cli("evaluate", "pretrained", shared("data/imagenet-val"), "--json").json
    assert scores["count"] == 1300 and scores["top1"] >= 0.9 * 0.81


@pytest.mark.parametrize("name", ["smobilenet.tflite", "smobilenet.fp16.onnx"])
def test_shipped_files_come_from_the_shipped_weights(name):

    wanted = load_checkpoint(SHIPPED_WEIGHTS).record
    record = read_record(SHIPPED_WEIGHTS.with_name(name))
    assert (record.checkpoint_hash, record.labels) == (wanted.checkpoint_hash, wanted.labels)
