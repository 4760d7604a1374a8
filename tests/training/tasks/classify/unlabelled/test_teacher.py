import shutil

import numpy as np
import pytest
import torch

from edge.imaging.loading import find_pictures, load_picture
from edge.imaging.preprocessing import stretch
from training.models.hub import timm_name
from training.tasks.classify.unlabelled import teacher
from training.tasks.classify.unlabelled.teacher import Teacher

SMALL_TEACHER, CPU = "mobilenetv3_small_100.lamb_in1k", torch.device("cpu")


def test_embeddings_are_cached_by_content_and_teacher(colours, loads, tmp_path):
    photos = find_pictures(colours)[:3]
    first = Teacher(None, CPU).embed(photos, None)
    moved = [shutil.copy(photo, tmp_path / f"{n}.png") for n, photo in enumerate(photos)]
    assert (Teacher("DINOv2-small", CPU).embed(moved[::-1], None) == first[::-1]).all() and len(loads) == 1
    Teacher(SMALL_TEACHER, CPU).embed(photos, None)
    shutil.copy(photos[1], moved[0])
    assert Teacher(None, CPU).embed(moved, None)[0] == first[1] and len(loads) == 2


@pytest.mark.parametrize("kept_bytes", [0, 50, 200])
def test_a_damaged_entry_is_computed_again(colours, loads, kept_bytes):
    model, photos = Teacher(None, CPU), find_pictures(colours)[:1]
    first, file = model.embed(photos, None), model.cache_file(photos[0], None)
    file.write_bytes(file.read_bytes()[:kept_bytes])
    assert model.embed(photos, None) == first


def test_an_interrupted_run_keeps_what_it_has_done(colours, loads, monkeypatch):
    run, counts = Teacher._run, []

    def interrupted(self, photos, grey_bits):
        counts.append(len(photos))
        if len(counts) == 2:
            raise KeyboardInterrupt
        return run(self, photos, grey_bits)

    monkeypatch.setattr(teacher, "SAVED_AT_ONCE", 4)
    monkeypatch.setattr(Teacher, "_run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Teacher(None, CPU).embed(find_pictures(colours)[:6], None)
    assert len(Teacher(None, CPU).embed(find_pictures(colours)[:6], None)) == 6 and counts == [4, 2, 2]


@torch.no_grad()
def test_a_teacher_gets_its_own_normalisation(colours, hub, monkeypatch):
    model = hub(SMALL_TEACHER)
    model.pretrained_cfg.update(mean=(0.5,) * 3, std=(0.5,) * 3)
    monkeypatch.setattr(teacher, "hub_model", lambda name, classes: model)
    path = colours / "red/0.png"
    x = torch.from_numpy(stretch(load_picture(path), 224).astype(np.float32)).permute(2, 0, 1) / 127.5 - 1
    got = Teacher(SMALL_TEACHER, CPU).embed([path], None)["pooled"]
    np.testing.assert_allclose(got, model(x[None]), atol=2e-3, rtol=1e-3)


def test_dinov2_gives_its_class_token_and_the_patches_of_two_blocks(colours, hub):
    hub("facebook/dinov2-small")
    embeddings = Teacher(None, CPU).embed([colours / "red/0.png"], None)
    assert embeddings["pooled"].shape == (1, 384) and embeddings["details"].shape == (1, 2 * 3 * 384)


def test_an_unknown_teacher_is_refused(cli, colours):
    pytest.importorskip("timm")
    assert timm_name("resnet18") == "resnet18"
    for command in ("train", "compare"):
        assert cli(command, colours, "--teacher", "resnet19").refused(
            "no pretrained model resnet19", "dinov2"
        )


def test_a_teacher_that_cannot_be_downloaded_is_refused(cli, colours, monkeypatch, tmp_path):
    pytest.importorskip("timm")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    assert cli("train", colours, "--size", 32, "--unlabelled", colours).refused("needs the internet once")
