"""Scripted boxes with known answers."""

import math
import pickle
import time

import numpy as np
import pytest

from edge.core.counts import Line, Region, Zones
from edge.core.frame import Transform
from edge.core.protocols import CountSettings
from edge.tasks.detect import tracking
from edge.tasks.detect.counting import Counter
from edge.tasks.detect.detections import Detections
from edge.tasks.detect.prediction import Detected

LABELS = ["car", "person"]
GATE = Zones(lines=(Line("gate", (0.5, 0.2, 0.5, 0.8)),))
BAY = Zones(regions=(Region("bay", (0.4, 0, 0.6, 1)),))


def box(x, y=0.5, label=0, score=0.9, size=0.1):
    return x - size / 2, y - size / 2, x + size / 2, y + size / 2, score, label


def detected(boxes):
    rows = np.array([each for each in boxes if each and 0 < each[0] + each[2] < 2]).reshape(-1, 6)
    found = Detections(rows[:, :4].clip(0, 1) * 100, rows[:, 4], rows[:, 5].astype(int))
    strong = found.confidence >= 0.5
    return Detected(
        LABELS, found[strong], found[~strong], Transform(0, 0, 100, 100), {}, np.full(len(LABELS), 0.5)
    )


def play(script, seconds, zones=Zones(), fps=30, jitter=0.0, dropped=0.0, missed=0.0, seed=0):  # noqa: B008
    """`script` gives the boxes at a time. Gives the changes, and each frame's counts."""
    counter, rng, frames = Counter(CountSettings(zones), True), np.random.default_rng(seed), []
    for now_s in np.arange(0, seconds, 1 / fps).tolist():
        if rng.random() >= dropped:
            boxes = [each for each in script(now_s) if each and rng.random() >= missed]
            shaken = [(*(each[:4] + rng.normal(0, jitter, 4)), *each[4:]) for each in boxes]
            frames.append(counter.update(detected(shaken), now_s))
    return [change for counts in frames for change in counts.changes], frames


def told(changes):
    return [(change.direction or change.key, change.found.label) for change in changes]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("fps", "dropped", "missed"), [(30, 0, 0), (30, 0.6, 0.1), (15, 0.2, 0.2), (4, 0, 0)]
)
def test_traffic_is_counted_by_class_and_direction(fps, dropped, missed, seed):
    def traffic(t):
        cars = [box(0.3 * (t - 1.5 * n), 0.3) for n in range(5)]
        people = [box(1 - 0.2 * (t - 2 * n), 0.7, label=1) for n in range(3)]
        # The last passes beyond the line's end, and a post hides all that are on the line.
        return [each for each in (*cars, *people, box(0.25 * t, 0.92)) if abs(each[0] - 0.45) > 0.07]

    changes, frames = play(traffic, 11, GATE, fps, 0.004, dropped, missed, seed)
    assert sorted(told(changes)) == [("left", "person")] * 3 + [("right", "car")] * 5
    assert len({change.found.tracker_id for change in changes}) == 8
    assert frames[-1].total("gate", "right") == {"car": 5}
    assert frames[-1].total(None, "entered") == {"car": 6, "person": 3}


@pytest.mark.parametrize("ends", [(0.1, 0.4, 0.9, 0.6), (0.9, 0.6, 0.1, 0.4), (0.1, 0.6, 0.9, 0.4)])
def test_a_direction_is_as_seen_in_the_picture_and_a_return_counts(ends):
    changes, _ = play(lambda t: [box(0.5, 0.9 - 0.4 * abs(t - 2))], 4, Zones(lines=(Line("a", ends),)))
    assert told(changes) == [("down", "car"), ("up", "car")]


def test_jitter_on_a_line_or_a_border_does_not_count():
    zones = Zones(GATE.lines, (Region("bay", (0.5, 0, 1, 1)),))
    changes, _ = play(
        lambda t: [box(min(0.2 + 0.2 * t, 0.5) + 0.2 * max(t - 20, 0))], 21, zones, jitter=0.008
    )
    assert sorted(told(changes)) == [("enter", "car"), ("right", "car")]


def test_a_box_that_jumps_back_over_a_line_for_a_moment_does_not_count():
    changes, _ = play(lambda t: [box(0.45 if 2 < t < 2.2 else 0.35 + 0.1 * t, size=0.3)], 4, GATE)
    assert told(changes) == [("right", "car")]


def test_a_slow_object_may_be_hidden_for_longer():
    changes, _ = play(lambda t: [not 3 < t < 8 and box(0.33 + 0.03 * t)], 10, GATE, fps=5, jitter=0.002)
    assert told(changes) == [("right", "car")]


def test_going_round_a_lines_end_is_no_crossing():
    def circle(t):
        return [box(0.5 - 0.2 * math.cos(t), 0.7 + 0.2 * math.sin(t))]

    assert told(play(circle, 2 * math.pi, GATE)[0]) == [("left", "car")]


def test_objects_that_pass_each_other_keep_their_identities():
    def meeting(t):
        near, far = box(0.1 + 0.2 * t), box(0.9 - 0.2 * t, 0.51)
        return [near, abs(near[0] - far[0]) > 0.06 and far]

    _, frames = play(meeting, 4, jitter=0.002)
    first, last = ({found.tracker_id: found.xyxy[0] < 0.5 for found in frames[n].objects} for n in (5, -1))
    assert (first, last) == ({1: True, 2: False}, {1: False, 2: True})


@pytest.mark.parametrize("fps", [30, 1])
def test_a_flicker_or_a_weak_box_is_not_an_object(fps):
    changes, frames = play(
        lambda t: [round(t * fps) % 10 < 2 and box(0.3), box(0.7, score=0.4)], 40 / fps, fps=fps
    )
    assert not changes and not any(counts.objects for counts in frames)


def test_a_second_box_on_a_part_of_an_object_is_not_another():
    def bonnet(t):
        whole = box(0.2 + 0.2 * t, size=0.3)
        return [not 1.4 < t < 1.6 and whole, t > 0.5 and (whole[0] + 0.2, *whole[1:4], 0.6, 0)]

    assert told(play(bonnet, 3, GATE, jitter=0.003)[0]) == [("right", "car")]


def test_the_class_is_a_vote_and_weak_boxes_continue_a_track():
    def unsure(t):
        return [box(0.1 + 0.1 * t, label=int(round(t * 30) % 4 == 0), score=0.9 if t < 0.5 else 0.3)]

    changes, frames = play(unsure, 8, GATE)
    assert told(changes) == [("right", "car")]
    assert {(found.label, found.tracker_id) for counts in frames for found in counts.objects} == {("car", 1)}


def test_a_region_counts_what_is_inside_and_for_how_long():
    changes, frames = play(lambda t: [box(0.1 * t), box(0.1 * (t - 1), 0.2, label=1)], 9, BAY)
    assert told(changes) == [("enter", "car"), ("enter", "person"), ("leave", "car"), ("leave", "person")]
    assert frames[170].inside["bay"] == {"car": 1, "person": 1} and frames[-1].inside["bay"] == {}
    assert frames[170].longest_s["bay"] == pytest.approx(170 / 30 - 4, abs=0.05)
    assert changes[2].dwell_s == pytest.approx(2.25, abs=0.05)
    assert frames[-1].total("bay", "dwell_s") == pytest.approx({"car": 2.25, "person": 2.25}, abs=0.05)


@pytest.mark.parametrize("continuous", [True, False])
@pytest.mark.parametrize(("anchor", "region"), [("foot", "mat"), ("centre", "wall")])
def test_the_anchor_decides_which_region_an_object_is_in(anchor, region, continuous):
    zones = Zones(regions=(Region("mat", (0.3, 0.75, 0.7, 1)), Region("wall", (0, 0, 1, 0.7))))
    counter = Counter(CountSettings(zones, anchor=anchor), continuous)
    frames = [counter.update(detected([box(0.5, 0.6, size=0.5)]), n / 10) for n in range(20)]
    assert {change.region for counts in frames for change in counts.changes} == {region}


def test_an_object_takes_its_totals_to_its_new_class_also_those_of_a_deleted_line():
    zones, frames = Zones(GATE.lines, (Region("yard", (0, 0, 1, 1)),)), []
    counter = Counter(CountSettings(zones), True)
    for n in range(100):
        if n in (25, 90):
            counter.rezone(zones if n == 90 else zones._replace(lines=()))
        frames.append(counter.update(detected([box(min(0.3 + 0.02 * n, 0.7), label=int(n > 20))]), n / 10))
    changes = [change for counts in frames for change in counts.changes]
    assert told(changes) == [("enter", "car"), ("right", "car"), ("rename", "person")]
    assert changes[-1].was.label == "car"
    for place in (("gate", "right"), ("yard", "entered"), (None, "entered")):
        assert frames[-1].total(*place) == {"person": 1}
    assert frames[-1].total("yard", "dwell_s") == {"person": pytest.approx(9.9)}


def test_a_parked_car_fires_once_though_it_flickers_and_is_hidden():
    def parked(t):
        # It is slowly covered from the left, and after 30 s slowly uncovered from there.
        left, right = 0.4 + 0.2 * (t - 10) * (10 < t < 40), 0.6 - 0.2 * (41 - t) * (40 <= t < 41)
        score = 0.52 + 0.1 * math.sin(7 * t)
        return [right - left > 0.03 and (left, 0.4, right, 0.6, score, 0)]

    changes, frames = play(parked, 45, fps=15, jitter=0.003, missed=0.1)
    assert told(changes) == [("enter", "car")]
    assert [frames[15 * t].inside[None] for t in (9, 30, 44)] == [{"car": 1}, {}, {"car": 1}]


def test_a_car_that_passes_a_parked_one_is_another():
    def street(t):
        passing = box(0.3 * (t - 3), 0.51)
        return [passing, abs(passing[0] - 0.45) > 0.07 and box(0.5)]

    changes, frames = play(street, 8, jitter=0.002)
    assert [(change.key, change.found.tracker_id) for change in changes] == [
        ("enter", 1),
        ("enter", 2),
        ("leave", 2),
    ]
    assert frames[-1].objects[0].tracker_id == 1


def test_after_a_long_absence_or_a_departure_it_is_another_object():
    changes, _ = play(lambda t: [not 3 < t < 70 and box(0.5)], 73, fps=5)
    assert [change.key for change in changes] == ["enter", "leave", "enter"]
    assert changes[1].dwell_s == pytest.approx(3, abs=0.25)
    changes, _ = play(lambda t: [box(0.5 + 0.3 * max(t - 3, 0)), t > 7 and box(0.5)], 9)
    assert [change.key for change in changes] == ["enter", "leave", "enter"]


def test_a_camera_that_is_lost_for_an_hour_still_knows_a_parked_car():
    counter = Counter(CountSettings(), True)
    frames = [counter.update(detected([box(0.5)]), n / 10 + 3600 * (n > 20)) for n in range(40)]
    assert frames[-1].total(None, "entered") == {"car": 1}


def test_unrelated_pictures_are_each_judged_alone():
    counter = Counter(CountSettings(BAY), continuous=False)
    frames = [counter.update(detected([box(0.5), box(0.2, label=1)]), 0.0) for _ in range(2)]
    assert [told(counts.changes) for counts in frames] == [[("enter", "car")]] * 2
    assert frames[1].inside == {None: {"car": 1, "person": 1}, "bay": {"car": 1}}


@pytest.mark.parametrize("fps", [30, 10])
def test_one_that_enters_where_another_has_just_left_is_another(fps):
    changes, _ = play(lambda t: [box(0.4 + 0.3 * t), box(1 - 0.3 * (t - 2.4), 0.55)], 5, GATE, fps, 0.002)
    assert [(each.direction, each.found.tracker_id) for each in changes] == [("right", 1), ("left", 2)]


def test_a_crowd_takes_time_in_proportion_to_its_size():
    def each_s(count):
        places = [(0.05 + n % 25 * 0.035, 0.05 + n // 25 * 0.045) for n in range(count)]
        counter, times_s = Counter(CountSettings(GATE), True), []
        for n in range(12):
            frame = detected([box(x + 0.001 * n, y, size=0.02) for x, y in places])
            start_s = time.thread_time()
            counts = counter.update(frame, n / 10)
            times_s.append(time.thread_time() - start_s)
        assert len(counts.objects) == count
        return min(times_s[6:]) / count

    assert each_s(500) < 2 * each_s(50)


def test_the_state_stays_bounded(monkeypatch):
    monkeypatch.setattr(tracking, "MOST_TRACKS", 10)
    counter, rng = (
        Counter(CountSettings(Zones(GATE.lines, BAY.regions), rearm_s=math.inf), True),
        np.random.default_rng(0),
    )
    sizes = []
    for number in range(2400):
        if number % 8 == 0:
            parked = box(*rng.uniform(0.1, 0.9, 2), size=0.02)
        boxes = [parked, box(number % 20 / 20), box(*rng.random(2), label=1, size=0.02)]
        counts = counter.update(detected(boxes), number / 5)
        if number % 400 == 399:
            sizes.append(len(pickle.dumps(counter)))
    assert counts.total(None, "entered")["car"] > 300 and max(sizes) < 1.3 * sizes[0]


def test_a_visitor_who_steps_in_front_of_a_thing_does_not_take_it_over():
    def scene(t):
        return [box(0.5, size=0.4)] if t < 3 else [box(0.5 + 0.1 * (t - 3), label=1, size=0.1)]

    assert play(scene, 6, fps=10)[1][-1].total(None, "entered") == {"car": 1, "person": 1}


def test_one_who_comes_in_is_not_the_one_who_went_out_there():
    def scene(t):
        return [t < 1.6 and box(0.7 + 0.1 * t, size=0.3), t > 2.5 and box(0.9 - 0.1 * (t - 2.5), size=0.3)]

    assert play(scene, 6, fps=10)[1][-1].total(None, "entered") == {"car": 2}
