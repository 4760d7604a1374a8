import numpy as np
import pytest

from edge.core.frame import Transform
from edge.tasks.detect.decode import MOST_BOXES, STRIDES, decode, decode_for_map

# An input of 128x64 from a picture of 640x480.
PICTURE = Transform(0, 0, 640, 480)
THRESHOLDS = np.array([0.3, 0.3])


def maps_with(*cells):
    """Each cell is its stride, row, column, class, score and distances to the sides, in cells."""
    maps = {}
    for stride in STRIDES:
        maps[f"classes{stride}"] = np.full((64 // stride, 128 // stride, 2), -9, np.float32)
        maps[f"boxes{stride}"] = np.zeros((64 // stride, 128 // stride, 4), np.float32)
    for stride, row, column, number, score, reach in cells:
        maps[f"classes{stride}"][row, column, number] = np.log(score / (1 - score))
        maps[f"boxes{stride}"][row, column] = np.log(reach)
    return maps


def test_boxes_are_in_the_pictures_pixels_clipped_and_best_first():
    found, _ = decode(
        maps_with((8, 2, 3, 0, 0.6, (0.5, 1.5, 2.5, 0.5)), (32, 1, 3, 1, 0.9, (0.5, 0.5, 4, 4))),
        PICTURE,
        THRESHOLDS,
    )
    assert found.xyxy == pytest.approx(np.array([[480, 240, 640, 480], [120, 60, 240, 180]]), abs=0.01)
    assert found.class_id.tolist() == [1, 0] and found.confidence == pytest.approx([0.9, 0.6])


def test_one_object_gives_one_box_but_map_ranks_each_class():
    same, beside = (1.5, 1.5, 1.5, 1.5), (2.5, 1.5, 0.5, 1.5)
    maps = maps_with(
        (8, 3, 3, 0, 0.8, same), (8, 3, 3, 1, 0.7, same), (8, 3, 4, 0, 0.6, beside), (8, 3, 5, 0, 0.5, same)
    )
    assert decode(maps, PICTURE, THRESHOLDS)[0].confidence == pytest.approx([0.8, 0.5])
    assert decode_for_map(maps, PICTURE).confidence == pytest.approx([0.8, 0.7, 0.5])


def test_nothing_and_everything_both_decode():
    assert decode(maps_with(), PICTURE, THRESHOLDS)[0].xyxy.shape == (0, 4)
    flooded = {name: np.full((80, 80, 4), -0.5, np.float32) for name in maps_with()}
    assert len(decode(flooded, PICTURE, np.full(4, 0.1))[0]) == MOST_BOXES


def test_a_class_that_misses_its_threshold_does_not_hide_one_that_reaches_it():
    maps = maps_with(
        (8, 3, 3, 0, 0.55, (1, 1, 1, 1)), (8, 3, 3, 1, 0.5, (1, 1, 1, 1)), (8, 3, 9, 0, 0.4, (1, 1, 1, 1))
    )
    sure, weak = decode(maps, PICTURE, np.array([0.6, 0.3]))
    assert (sure.class_id.tolist(), weak.class_id.tolist()) == ([1], [0])


def test_a_crowd_of_objects_with_nine_cells_each_is_counted_whole():
    maps = {name: np.full((60, 60, 4), -9, np.float32) for name in maps_with()}
    maps["classes8"][..., 0] = np.random.default_rng(0).uniform(0, 3, (20, 20)).repeat(3, 0).repeat(3, 1)
    y, x = np.indices((60, 60)) % 3
    maps["boxes8"] = np.log(np.stack([x, y, 2 - x, 2 - y], axis=2) + 0.5)
    assert len(decode(maps, PICTURE, np.full(4, 0.4))[0]) == len(decode_for_map(maps, PICTURE)) == 400


def test_boxes_that_nearly_match_vote_on_the_kept_one():
    maps = maps_with((8, 3, 3, 0, 0.75, (2, 2, 2, 2)), (8, 3, 4, 0, 0.5, (3, 2, 1.5, 2)))
    assert decode(maps, PICTURE, THRESHOLDS)[0].xyxy == pytest.approx(
        np.array([[60, 90, 228, 330]]), abs=0.01
    )
