import numpy as np
import pytest

from edge.tasks.false_alarms import conformal_threshold, shares_in, supported_rate


def mean_rate(sizes, rate):
    """Each part has one uniform score in all its photos, so a threshold's real rate is known."""
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    shares = shares_in(groups)
    thresholds = [conformal_threshold(rng.random(len(sizes))[groups], shares, rate) for _ in range(2000)]
    return 1 - np.minimum(thresholds, 1).mean()


@pytest.mark.parametrize("sizes", [[1] * 39, [1] * 30, [6] * 35, [500] + [1] * 38])
def test_the_rate_holds_on_average_however_often_each_part_was_photographed(sizes):
    assert 0.025 < mean_rate(sizes, 0.05) < 0.052


@pytest.mark.parametrize("parts", [1, 5, 12])
def test_too_few_parts_keep_to_the_rate_that_they_support(parts):
    assert supported_rate(parts) > 0.05 and mean_rate([6] * parts, 0.05) < 1.03 * supported_rate(parts)
