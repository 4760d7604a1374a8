import numpy as np

from edge.core.frame import ModelInput, Transform
from edge.tasks.detect.background import ABSORBED_S, Background
from edge.tasks.detect.detections import Detections
from edge.tasks.detect.prediction import Detected

SCENE = np.random.default_rng(0).integers(60, 160, (8, 10, 3), np.uint8).repeat(16, 0).repeat(16, 1)
LEFT_AND_RIGHT = np.array([[0.1, 0.2, 0.3, 0.8], [0.6, 0.2, 0.8, 0.8]])
VISITED = SCENE.copy()
VISITED[:, :50] = 250


def after(*steps):
    """Each step is a picture and its seconds."""
    background, now_s = Background(), 0
    for pixels, seconds in steps:
        for _ in range(int(seconds)):
            background.learn(pixels, None, now_s := now_s + 1)
    return background.is_in(pixels, LEFT_AND_RIGHT, now_s).tolist()


def test_a_visitor_becomes_background_only_after_a_long_stay():
    assert after((SCENE, 9), (VISITED, ABSORBED_S - 5)) == [False, True]
    assert after((SCENE, 9), (VISITED, ABSORBED_S - 5), (SCENE, 1)) == [True, True]
    assert after((SCENE, 9), (VISITED, ABSORBED_S + 5)) == [True, True]


def test_a_change_of_exposure_is_no_visitor():
    assert after((SCENE, 9), ((VISITED * 0.6).astype(np.uint8), 1)) == [False, True]


def test_a_shadow_that_creeps_in_is_no_visitor():
    steps = [(SCENE - np.uint8(level) * (VISITED == 250), 1) for level in range(50)]
    assert after(*steps) == [True, True]


def test_a_doubtful_box_around_the_whole_frame_is_scenery_from_the_start():
    whole = Transform(0, 0, 160, 128)
    boxes = np.array([[0, 1, 158, 128], [0, 1, 158, 128], [0, 60, 160, 128]], float)
    found = Detections(boxes, np.array([0.4, 0.9, 0.4]), np.zeros(3, int))
    seen = Detected(["bowl"], found, found[:0], whole, None, np.array([0.3]), ModelInput(SCENE, whole))
    assert seen.sightings(Background(), 0).scenery.tolist() == [True, False, False]
