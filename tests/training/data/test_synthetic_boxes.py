from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from edge.core.errors import UserError
from edge.data import Skipped
from edge.data.boxes.find import find_boxes
from edge.data.task import has_boxes
from training.data.synthetic import is_synthetic
from training.data.synthetic_boxes import draw_counting_clip, draw_parts_sample

BRIGHTER_THAN_THE_BELT = 135


def test_the_sample_is_a_yolo_set_whose_boxes_hold_its_parts():
    folder, skipped = Path("sample"), Skipped()
    draw_parts_sample(folder)
    labels, parts = find_boxes([folder], skipped)
    photos = parts["train"].photos
    assert is_synthetic(folder) and has_boxes([folder]) and skipped == Skipped()
    assert labels == ["bolt", "nut", "washer"]
    assert (len(photos), sum(not photo.boxes for photo in photos)) == (240, 20)
    assert sum(len(photo.boxes) for photo in photos) > 2 * len(photos)
    for photo in photos:
        bright = np.asarray(Image.open(photo.path).convert("L")) > BRIGHTER_THAN_THE_BELT
        inside = np.zeros_like(bright)
        for box in photo.boxes:
            left, top, right, bottom = np.rint(np.multiply(box[1:5], bright.shape[::-1] * 2)).astype(int)
            inside[top:bottom, left:right] = True
        assert not (bright & ~inside).any()
        assert bright.sum() >= 0.03 * inside.sum()


def test_a_folder_of_the_user_is_left_alone():
    Path("mine.txt").touch()
    with pytest.raises(UserError, match="not our sample"):
        draw_parts_sample(Path())


def test_as_many_parts_cross_the_middle_as_are_said_to():
    counts = draw_counting_clip(Path("belt.avi"))
    assert counts == {"bolt": 2, "nut": 4, "washer": 3}
    video, occupied = cv2.VideoCapture("belt.avi"), []
    while (frame := video.read()[1]) is not None:
        lanes = frame[:, 150:170, 2].reshape(2, -1)
        occupied.append(lanes.max(1) > BRIGHTER_THAN_THE_BELT)
    assert not occupied[0].any() and not occupied[-1].any()
    assert (np.diff(np.array(occupied, int), axis=0) == 1).sum() == sum(counts.values())
