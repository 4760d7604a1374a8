"""A stream that comes and goes, and a network that drops, in real Chromium."""

import math
from types import SimpleNamespace

import pytest

from edge.sinks.web import view
from tests.helpers import BLUE, HALVES, RED, side_by_side

expect = pytest.importorskip("playwright.sync_api").expect
CLEAR = "rgba(0, 0, 0, 0)"


@pytest.mark.parametrize(
    ("frames_s", "lasts_s"),
    [
        ([0, 0.1, 0.2], 2),
        ([0, 0.1, 0.2, 40], 2),
        ([0, 0.1, 0.2, 40, 80], 2),
        ([0, 5, 10, 15], 12.5),
        ([0, 5, 10, 15, 100], 12.5),
    ],
)
def test_a_picture_lapses_by_the_cameras_usual_pace_even_if_the_loop_hangs(monkeypatch, frames_s, lasts_s):
    sink, result, clock = view.View(), object(), SimpleNamespace(monotonic=lambda: 100 + clock.now_s)
    monkeypatch.setattr(view, "time", clock)
    for clock.now_s in frames_s:
        sink.result(result)
    clock.now_s += lasts_s - 0.1
    assert sink.shown.result is result and sink.figures(0)["age_s"] == pytest.approx(lasts_s - 0.1)
    clock.now_s += 0.2
    assert sink.shown.result is None and sink.figures(0)["age_s"] is None


def expect_nothing_live(tab, status):
    expect(tab.locator("#pulse")).to_have_text(status)
    expect(tab.locator("#picture")).to_be_hidden()
    expect(tab.locator("#label")).to_be_empty()
    expect(tab.locator("#shapes *, #tags *, #readings *")).to_have_count(0)
    expect(tab.get_by_label("left: no picture").locator(".key")).to_have_css("background-color", CLEAR)


def test_nothing_looks_live_once_the_stream_or_the_network_stops(serve, visit):
    with serve(*HALVES, "--no-unknown", "--max-fps", 4) as page:
        page.scene.draw = both = lambda _: side_by_side(RED, BLUE)
        tab = visit(page, 390)
        expect(tab.get_by_label("left: red").locator(".key")).not_to_have_css("background-color", CLEAR)
        page.scene.draw = lambda _: None
        expect_nothing_live(tab, "No picture")
        page.scene.draw = both
        expect(tab.locator("#label")).to_have_text("1 blue, 1 red")

        # Requests get no answer and no error.
        tab.route("**/live?*", lambda _: None)
        expect_nothing_live(tab, "Connecting")
        expect(tab.locator("#fps b")).to_have_text("-")
        tab.unroute("**/live?*")
        expect(tab.locator("#pulse")).to_have_text("Live")


def test_a_slow_cameras_picture_stays_and_says_its_age(serve, visit, monkeypatch):
    monkeypatch.setattr(view, "SILENT_S", math.inf)
    with serve("--max-fps", 4) as page:
        tab = visit(page, 390)
        expect(tab.locator("#pulse")).to_have_text("Live")
        page.scene.draw = lambda _: None
        expect(tab.locator("#age")).to_contain_text("s ago")
        expect(tab.locator("#pulse")).to_have_text("Waiting")
        for part in ("#picture", "#answer", "#readings"):
            expect(tab.locator(part)).to_have_css("filter", "grayscale(1)")


def test_saved_photos_that_an_outage_held_back_come_after_it(serve, visit):
    with serve("--max-fps", 4) as page:
        tab = visit(page, 390)
        expect(tab.locator("#pulse")).to_have_text("Live")
        tab.route("**/saved?*", lambda route: route.abort(), times=1)
        page.json("/save", {})
        expect(tab.locator("#toast")).to_contain_text("does not answer")
        tab.route("**/live?*", lambda route: route.abort(), times=1)
        expect(tab.locator("#saved-photos img")).to_have_count(1)
