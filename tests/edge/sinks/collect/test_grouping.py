from collections import Counter

import numpy as np

from edge.core.protocols import Example
from edge.sinks.collect.grouping import LARGEST_GROUP, grouped
from edge.sinks.collect.signature import unit


class Frame:
    boxes, model, reason = None, "one", "uncertain"

    def __init__(self, thing, number, said="a", uncertainty=0.1):
        self.name, self.thing, self.uncertainty = f"{thing} {number}", thing, uncertainty
        self.said = self.suggested = said
        noise = np.random.default_rng([thing, number]).uniform(0, 0.1, 16)
        self.embedding = unit(np.eye(16)[thing] + noise)


def frames(thing, count, **known):
    return [Frame(thing, number, **known) for number in range(count)]


def test_without_examples_groups_are_pure_few_and_small_and_the_doubtful_come_first():
    groups = grouped([*frames(0, 70), *frames(1, 26, said="b"), *frames(2, 4, uncertainty=1.0)], {}, {})
    sizes = [len(group.frames) for group in groups]
    assert sum(sizes) == 100 and len(groups) == 13 and max(sizes) <= LARGEST_GROUP
    assert all(
        {(each.thing, each.said) for each in its} == {(its[0].thing, label)} for label, its, _ in groups
    )
    assert groups[0].frames[0].thing == 2 and grouped([], {}, {}) == []


def test_suggestions_follow_the_examples_and_not_what_the_model_said_at_the_time():
    examples = [Example(label, Frame(thing, 99).embedding) for thing, label in enumerate("abc")]
    records = [each for thing in range(3) for each in frames(thing, 30)]
    groups = grouped(records, {"one": examples}, {})
    assert Counter(each for group in groups for each in group.frames) == Counter(records)
    assert all(group.suggested == "abc"[each.thing] for group in groups for each in group.frames)
    # Another model's embeddings say nothing of these.
    assert {group.suggested for group in grouped(records, {"two": examples}, {})} == {"a"}


def test_a_stray_goes_to_its_next_best_class_and_a_new_thing_stays_apart():
    examples = [Example(label, Frame(thing, 99).embedding) for thing, label in enumerate("ab")]
    records, stray = frames(0, 6) + frames(1, 6), Frame(0, 50)
    groups = grouped([*records, stray], {"one": examples}, {stray.name: {"a": 0.0}})
    assert [group.suggested for group in groups if stray in group.frames] == ["b"]
    groups = grouped(records + frames(2, 20, said="c"), {"one": examples}, {})
    assert all(len({each.thing for each in group.frames}) == 1 for group in groups)


def test_a_frame_is_never_suggested_or_offered_as_a_class_that_it_was_unticked_from():
    examples = [Example(label, Frame(thing, 99).embedding) for thing, label in enumerate("ab")]
    records = frames(0, 5) + frames(1, 5)
    for known in ({"one": examples}, {}):
        for refused in ("a", "ab"):
            groups = grouped(records, known, {records[0].name: dict.fromkeys(refused, 0.0)})
            offered = [label for label, its, maybe in groups if records[0] in [*its, *maybe]]
            assert offered and not {*offered} & {*refused}
