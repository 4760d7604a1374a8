from types import SimpleNamespace

import numpy as np

from edge.sinks.collect.grouping import LARGEST_GROUP, grouped
from edge.sinks.collect.signature import unit


def frames(thing, count, said="a", uncertainty=0.1):
    noise = np.random.default_rng([thing, count]).normal(0, 0.05, (count, 8))
    known = {"thing": thing, "said": said, "uncertainty": uncertainty, "boxes": None, "model": "one"}
    return [SimpleNamespace(**known, embedding=unit(np.eye(8)[thing] + row)) for row in noise]


def test_groups_are_pure_few_and_small_and_the_doubtful_come_first():
    records = [*frames(0, 70), *frames(1, 20), *frames(1, 6, "b"), *frames(2, 4, uncertainty=1.0)]
    groups = grouped(records)
    assert sum(map(len, groups)) == 100 and len(groups) == 13 and max(map(len, groups)) <= LARGEST_GROUP
    assert all(len({(each.thing, each.said) for each in group}) == 1 for group in groups)
    assert groups[0][0].thing == 2 and grouped([]) == []
