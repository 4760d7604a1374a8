import subprocess
import sys

import pytest

from smobilenet import Detector
from tests.helpers import CLONE, shared, squares


@pytest.mark.parametrize(
    ("wordnet_id", "label"),
    [("n00007846", "person"), ("n02958343", "car"), ("n02121808", "cat"), ("n02084071", "dog")],
)
def test_it_finds_everyday_things(wordnet_id, label):
    photos = sorted(shared("data/unlabelled").glob(f"{wordnet_id}_*"))
    with Detector("pretrained-detector") as detector:
        assert sum(label in detector.detect(photo).class_name for photo in photos) > len(photos) / 2


def test_it_counts_the_cars_of_a_real_clip(cli):
    lines = [f"at{n}=0,0.{n},1,0.{n}" for n in (5, 6, 7)]
    source = ("--source", shared("data/video/car-detection.mp4"), "--line", *lines)
    for ways in (
        cli("camera", "--engine", "pretrained-detector", *source, "--json").json["crossings"].values()
    ):
        assert ways == {"up": {"car": 2}, "down": {"car": 2}}


def test_it_counts_each_of_six_visitors(cli):
    source = ("--source", shared("data/video/one-by-one-person-detection.mp4"))
    assert cli("camera", "--engine", "pretrained-detector", *source, "--json").json["counts"]["person"] == 6


def test_it_runs_without_torch(tmp_path):
    squares(0)[0].save("a.png")
    program = "import sys, smobilenet as s; s.Detector('pretrained-detector').detect(sys.argv[1]); "
    subprocess.check_call(
        [sys.executable, "-c", program + "assert 'torch' not in sys.modules", tmp_path / "a.png"], cwd=CLONE
    )
