"""When the small input's answer will do."""

from types import SimpleNamespace

import numpy as np
import pytest

from edge.core.results import Thresholds
from edge.tasks.classify.cascade import MOST_CONFIRMED_FRAMES, Cascade
from edge.tasks.classify.prediction import Classification


def seen(first, ood_score=0.5, embedding=(1, 0), thresholds=Thresholds()):  # noqa: B008
    prediction = Classification(["a", "b"], np.array([first, 1 - first]), ood_score, thresholds)
    prediction.embedding = np.array(embedding, float)
    return prediction


def large_runs(frames):
    """For each small answer and its time, whether the large input had to run."""
    cascade, ran = Cascade(SimpleNamespace(cascade={"margin": 0.5})), []

    def large():
        ran[-1] = True
        return seen(0.01)

    for small, captured_s in frames:
        ran.append(False)
        answer = cascade.answer(small, large, captured_s)
        assert answer is small or answer.label == "b"
    return ran


@pytest.mark.parametrize(
    ("small", "runs"),
    [
        (seen(0.8), False),
        (seen(0.2), False),
        (seen(0.7), True),
        (seen(0.99, ood_score=1.1), True),
        (seen(0.8, thresholds=Thresholds(min_score=0.9)), True),
    ],
)
def test_only_a_clear_and_known_answer_spares_the_large_input(small, runs):
    assert large_runs([(small, None)]) == [runs]


def test_photos_are_judged_alone():
    assert large_runs([(seen(0.6), None)] * 3) == [True] * 3


def test_a_settled_answer_is_confirmed_for_only_so_many_frames_and_seconds():
    period = [True] + [False] * MOST_CONFIRMED_FRAMES
    assert large_runs([(seen(0.6), n / 30) for n in range(2 * len(period))]) == period * 2
    assert large_runs([(seen(0.6), n * 0.6) for n in range(4)]) == [True, False] * 2


@pytest.mark.parametrize("changed", [seen(0.4), seen(0.6, embedding=(1, 1))])
def test_a_changed_picture_is_looked_at_again(changed):
    assert large_runs([(seen(0.6), 0), (changed, 0.03)]) == [True, True]


def test_an_answer_does_not_outlive_another():
    assert large_runs([(seen(0.6), 0), (seen(0.9), 0.03), (seen(0.6), 0.06)]) == [True, False, True]
