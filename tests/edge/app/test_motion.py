"""Where and when a detector is run on a video."""

from pathlib import Path

import pytest

from edge.core.counts import Found, Line, Zones
from edge.core.frame import Frame
from edge.core.protocols import CountSettings
from edge.core.results import Thresholds
from edge.pipeline.build import Pipeline, Plan, Stills
from tests.edge.app.test_counting import GATE, camera  # noqa: F401
from tests.fakes.detector import detector, scene, square

FPS = 10


def watch(script, seconds, fps=FPS, logit=lambda _: 2, **options):
    """Gives each frame's counts, and how often the model ran on it."""
    model, runs, frames = detector(Path("fake")), [], []
    run = model.backend.run
    model.backend.run = lambda *arguments: runs.append(len(frames)) or run(*arguments)
    counting = CountSettings(Zones(lines=(Line("gate", (0.5, 0, 0.5, 1)),)))
    pipeline = Pipeline(Plan(model, counting=counting, **options), Stills(fps=fps, continuous=True), True)
    for now_s in (n / fps for n in range(seconds * fps)):
        model.backend.logit = logit(now_s)
        frames.append(pipeline.process(Frame(scene(*script(now_s), size=(640, 480)), now_s, now_s)).counts)
    return frames, [runs.count(n) for n in range(len(frames))]


def far_away(t):
    """It is a twentieth of the frame high, and stops after 4 s."""
    return [(1, square(0.4 + 0.05 * min(t, 4), 0.3, 0.05))]


def test_a_small_object_is_counted_and_is_still_there_when_it_stops():
    frames, runs = watch(far_away, 15)
    assert frames[-1].total("gate", "right") == frames[-1].total(None, "entered") == {"person": 1}
    assert all(counts.inside[None] == {"person": 1} for counts in frames[2 * FPS :])
    assert frames[-1].objects[0].xyxy == pytest.approx(square(0.6, 0.3, 0.05), abs=0.005)
    assert max(runs) == 2 and sum(runs[5 * FPS :]) <= 10


def test_a_small_object_is_counted_beside_a_large_one_that_moves():
    frames, _ = watch(lambda t: [*far_away(t), (0, square(0.2 + 0.15 * t, 0.8, 0.3))], 4)
    assert frames[-1].total("gate", "right") == frames[-1].total(None, "entered") == {"car": 1, "person": 1}


def test_a_large_object_takes_one_run_a_frame():
    frames, runs = watch(lambda t: [(0, square(0.2 + 0.15 * t, 0.5, 0.35))], 4)
    assert frames[-1].total("gate", "right") == {"car": 1} and max(runs) == 1


def test_a_still_scene_is_seldom_run_and_its_object_is_there():
    frames, runs = watch(lambda _: [(0, square(0.3, 0.5))], 11)
    assert frames[-1].inside[None] == {"car": 1} and sum(runs[FPS:]) <= 5


def test_whole_frames_are_each_run_once(camera):  # noqa: F811
    frames, runs = watch(far_away, 6, whole_frames=True)
    assert set(runs) == {1} and not frames[-1].total(None, "entered")
    usual, whole = (camera(*GATE, "--json", *options).json for options in ((), ("--whole-frames",)))
    assert (usual["frames"], usual["skipped"]) == (whole["frames"], 0)
    assert usual["crossings"] == whole["crossings"]


@pytest.mark.parametrize("fps, every", [(10, 1), (15, 1), (25, 2), (30, 2), (120, 3)])
def test_a_slow_object_is_looked_at_at_least_twelve_times_a_second(fps, every):
    frames, runs = watch(lambda t: [(0, square(0.2 + 0.3 * t, 0.5, 0.35))], 2, fps)
    assert sum(runs) == pytest.approx(len(runs) / every, abs=4)
    assert [each.key for counts in frames for each in counts.changes] == ["cross"]
    assert all(counts.objects for counts in frames[fps // 2 :])


def test_a_fast_object_is_looked_at_in_every_frame():
    frames, runs = watch(lambda t: [(0, square(0.1 + 2.4 * t, 0.5))] * (t < 0.35), 1, 30)
    assert all(runs[:10]) and frames[-1].total("gate", "right") == {"car": 1}


def test_a_change_of_settings_or_of_model_is_never_answered_with_carried_boxes():
    model = detector(Path("fake"))
    pipeline, times = Pipeline(Plan(model), Stills(fps=30, continuous=True), True), iter(range(99))

    def carried():
        now_s = next(times) / 30
        return pipeline.process(Frame(scene((0, square(0.2 + 0.3 * now_s, 0.5, 0.35))), now_s, now_s)).carried

    for change in (
        lambda: pipeline.reconfigure(Zones(), Thresholds()),
        lambda: pipeline.inference.use(model),
    ):
        while not carried():
            pass
        change()
        assert not carried()


PARKED, DOUBTFUL, SURE, NOTHING = [(0, square(0.3, 0.5))], 0.3, 2, -9


@pytest.mark.parametrize(
    "arrives_s, found_s, logit, counted",
    [(0, 0, DOUBTFUL, True), (6, 6, DOUBTFUL, True), (0, 6, SURE, True), (0, 6, DOUBTFUL, False)],
)
def test_a_doubtful_box_on_what_was_always_there_is_no_object(arrives_s, found_s, logit, counted):
    frames, _ = watch(
        lambda t: PARKED * (t >= arrives_s), 12, logit=lambda t: logit if t >= found_s else NOTHING
    )
    assert frames[-1].total(None, "entered") == ({"car": 1} if counted else {})


@pytest.mark.parametrize("before", [Thresholds(min_score=0.9), Thresholds(classes=("person",))])
def test_what_was_always_there_is_found_once_it_is_asked_for(before):
    model = detector(Path("fake"))
    model.backend.logit = DOUBTFUL
    pipeline = Pipeline(Plan(model, before), Stills(fps=FPS, continuous=True))
    for number in range(12 * FPS):
        if number == 6 * FPS:
            pipeline.reconfigure(Zones(), Thresholds())
        counts = pipeline.process(Frame(scene(*PARKED), number / FPS, number / FPS)).counts
    assert counts.inside[None] == {"car": 1}


def test_the_windows_boxes_replace_one_box_around_a_small_pair():
    def predict(*things):
        return detector(Path("fake")).predict(scene(*things), Thresholds())

    halves = [Found("person", 0.6, box) for box in ((0.4, 0.4, 0.48, 0.6), (0.48, 0.4, 0.56, 0.6))]
    pair, large = (0.4, 0.4, 0.56, 0.6), (0.2, 0.2, 0.8, 0.8)
    assert predict((1, pair)).adding(halves).counts() == {"person": 2}
    assert predict((1, large)).adding(halves).counts() == {"person": 3}
    assert predict((0, pair)).adding(halves).counts() == {"person": 2, "car": 1}
