import numpy as np
import pytest
import torch
from PIL import Image

from edge.data import LabelledBox, Sample
from edge.tasks.detect.metrics import RIGHT, WRONG, Matches
from training.tasks.detect.augment import augment_boxes, mirrored
from training.tasks.detect.evaluation import choose_thresholds
from training.tasks.detect.input_size import choose_size
from training.tasks.detect.loss import detection_loss


@pytest.mark.parametrize("seed", range(12))
def test_boxes_move_with_their_pixels(seed):
    picture = Image.new("RGB", (300, 200), "blue")
    picture.paste("red", (90, 40, 180, 140))
    labelled, rng = (np.asarray(picture), np.array([[0.3, 0.2, 0.6, 0.7, 1, 1]])), np.random.default_rng(seed)
    pixels, boxes = augment_boxes(labelled, (lambda: labelled) if seed % 2 else None, (128, 96), rng)
    pixels, boxes = mirrored(pixels, boxes) if seed % 3 else (pixels, boxes)
    red, inside = pixels[..., 0] > pixels[..., 2] + 60.0, np.zeros((96, 128), bool)
    for left, top, right, bottom in boxes[:, :4].round().astype(int):
        inside[top:bottom, left:right] = True
    assert (red & inside).sum() > 0.85 * (red | inside).sum() and set(boxes[:, 4]) == {1}


def gradients(*truth):
    classes, boxes = (
        [torch.zeros(1, n, 64 // s, 64 // s, requires_grad=True) for s in (8, 16, 32)] for n in (2, 4)
    )
    loss = detection_loss(classes, boxes, torch.tensor([(0, *box) for box in truth]).float().view(-1, 7))
    loss.backward()
    assert loss.isfinite()
    return classes[0].grad[0], sum(x.grad.abs().sum() for x in boxes)


def test_an_ignored_box_is_not_taught_as_background():
    by_class, by_box = gradients((0, 0, 32, 32, 1, 0))
    assert not by_class[1, :4, :4].any() and by_class[0].all() and by_class[1, 4:].all() and by_box == 0


def test_the_rows_that_pad_a_batch_on_a_gpu_change_nothing():
    box = (0, 0, 20, 20, 0, 1)
    assert all(map(torch.allclose, gradients(box), gradients(box, *[(0,) * 6] * 3)))


def test_a_box_between_the_cells_is_learned_and_a_background_is_too():
    assert gradients((13, 13, 18, 18, 0, 1))[1] > 0
    assert (gradients()[0] > 0).all()


@pytest.mark.parametrize(
    ("picture", "share", "given", "size"),
    [
        ((1280, 720), 0.3, None, (384, 224)),
        ((720, 1280), 0.3, None, (224, 384)),
        ((1000, 1000), 0.04, None, (448, 448)),
        ((2000, 2000), 0.005, None, (640, 640)),
        ((160, 160), 0.04, None, (160, 160)),
        ((1280, 720), 0.3, 640, (640, 352)),
    ],
)
def test_the_input_follows_the_pictures_and_their_boxes(tmp_path, capsys, picture, share, given, size):
    Image.new("RGB", picture).save(tmp_path / "a.jpg")
    boxes = (LabelledBox("large", 0, 0, 0.5, 0.5),) * 100 + (LabelledBox("other", 0, 0, share, share),) * 20
    assert choose_size([Sample(tmp_path / "a.jpg", "other", boxes=boxes)], given) == size
    said = capsys.readouterr().err
    assert "times as long" in said and ("will be missed" in said) == (share * size[0] < 10)


def test_each_class_gets_the_threshold_that_parts_its_right_boxes_from_its_wrong_ones():
    confidence = np.repeat([0.4, 0.2, 0.9, 0.6], 300)
    outcomes = np.repeat([RIGHT, WRONG, RIGHT, WRONG], 300)[:, None]
    matches = Matches(
        np.repeat([0, 1], 600), confidence, outcomes, np.repeat([0, 1], 300), np.ones(600, bool)
    )
    first, second, unseen = choose_thresholds(matches, 3)
    assert 0.25 < first < 0.35 and 0.65 < second < 0.75 and unseen == pytest.approx(first, abs=0.01)
