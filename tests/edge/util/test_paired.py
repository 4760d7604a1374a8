import numpy as np
import pytest

from edge.util.paired import bootstrap_difference


def accuracy(right):
    return lambda times: float(np.average(right, weights=times))


@pytest.mark.parametrize(("groups", "size"), [(100, 1), (12, 10)])
def test_the_bootstrap_interval_covers_the_true_difference(groups, size, monkeypatch):
    monkeypatch.setattr("edge.util.paired.RESAMPLES", 100)
    rng, covered = np.random.default_rng(0), []
    names = [str(n // size) * (size > 1) for n in range(groups * size)]
    for _ in range(100):
        first, second = (accuracy((rng.random(groups) < share).repeat(size)) for share in (0.8, 0.7))
        difference = bootstrap_difference(first, second, names)
        covered.append(difference.low <= 0.1 <= difference.high)
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize(("gained", "shown"), [(0, False), (4, False), (7, True)])
def test_a_few_lucky_photos_show_nothing(gained, shown):
    difference = bootstrap_difference(accuracy(np.ones(100)), accuracy(np.arange(100) >= gained), [""] * 100)
    assert (difference.low > 0) == shown and difference.high > difference.mean


def test_one_video_shows_nothing():
    difference = bootstrap_difference(accuracy(np.ones(100)), accuracy(np.zeros(100)), ["clip"] * 100)
    assert (difference.mean, difference.low) == (1, -1)
