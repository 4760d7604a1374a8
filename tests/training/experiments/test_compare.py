import numpy as np
import pytest

from edge.util.paired import paired_difference
from tests.helpers import BLUE, RED, write_classes
from training.experiments.compare import trials
from training.experiments.compare.contenders import s_mobilenet
from training.tasks import load_checkpoint
from training.tasks.classify.trainer import Recipe


@pytest.mark.slow
def test_both_networks_are_scored_on_test_and_converted(cli, tmp_path, teacher, monkeypatch):
    write_classes(tmp_path / "set/train", {"red": RED, "blue": BLUE}, 14)
    # Swapped, so that a score on any other photos, or training on these, would show.
    write_classes(tmp_path / "set/test", {"red": BLUE, "blue": RED}, 3)
    seconds = {"smobilenet": 1.0, "mobilenetv2": 2.0}
    monkeypatch.setattr(trials.Trials, "_time_steps", lambda self, contender: seconds[contender.name])
    options = ("compare", "set", "--size", 64, "--epochs", 4, "--seeds", 2, "--also-with", 3)
    result = cli(*options, "--json").json
    assert (result["scored_on"], result["count"]) == ("test", 6)
    rows = [(row["network"], row["photos"], row["steps"]) for row in result["rows"]]
    assert rows == [
        ("smobilenet", 6, 2),
        ("mobilenetv2", 6, 1),
        ("smobilenet", 24, 6),
        ("mobilenetv2", 24, 3),
    ]
    assert [row["top1"] for row in result["rows"][2:]] == [0, 0]
    assert len(result["speed"]) == 3
    for arch in seconds:
        assert cli("evaluate", f"compared/{arch}.tflite", "set/train", "--json").json["top1"] == 1

    monkeypatch.delattr(trials.Trials, "_trial")
    text = cli(*options, "--resume").out
    assert "inherited from timm/mobilenetv2_100" in text and "leaves out the second stage" in text


@pytest.mark.slow
def test_without_a_test_folder_the_validation_photos_score(cli, colours, teacher):
    result = cli("compare", colours, "--size", 32, "--epochs", 0, "--seeds", 1, "--json").json
    assert (result["scored_on"], result["count"], result["rows"][0]["photos"]) == ("validation", 6, 34)


def test_a_trial_saves_the_model_as_it_was_scored(colours, tmp_path):
    settings = trials.CompareSettings(32, 1, [None], Recipe(epochs=0), "fused")
    ((trial,),) = (
        trials.Trials(colours, tmp_path, settings, resume=False).run([s_mobilenet("fused")]).values()
    )
    assert (trial.right, trial.photos) == ([True] * 6, 34)
    assert not load_checkpoint(tmp_path / "smobilenet.pt").learned_val


# With 128 photos the interval is wider than 0.15, because three seeds need Student's t (4.3) and not 1.96.
@pytest.mark.parametrize(
    ("photos", "seeds", "luck", "widest"), [(600, 1, 0, 0.07), (128, 3, 0.02, 0.18), (5000, 3, 0.01, 0.07)]
)
def test_the_interval_holds_the_true_difference_19_times_in_20(photos, seeds, luck, widest):
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(400):
        hardness = rng.random(photos)
        first, second = (
            np.where(rng.random((seeds, photos)) < 0.5, hardness, rng.random((seeds, photos)))
            < accuracy + rng.normal(0, luck, (seeds, 1))
            for accuracy in (0.9, 0.87)
        )
        difference = paired_difference(first, second)
        covered.append(difference.low <= 0.03 <= difference.high)
        widths.append(difference.high - difference.low)
    assert 0.92 <= np.mean(covered) <= 0.99 and np.mean(widths) < widest


def test_the_verdict_follows_the_interval():
    always, mostly = np.ones((1, 100), bool), np.arange(100)[None] >= 20
    assert paired_difference(always, mostly).verdict("a", "b") == "a is ahead of b"
    assert paired_difference(mostly, always).verdict("a", "b") == "a is behind b"
    assert paired_difference(always, always).verdict("a", "b") == "a and b cannot be told apart"
