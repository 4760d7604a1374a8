"""The History view on a phone, in real Chromium."""

import contextlib
import sqlite3
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.edge.sinks.web.test_history import events
from tests.helpers import BLUE, RED, eventually, tinted

expect = pytest.importorskip("playwright.sync_api").expect
OPTIONS = ("--no-unknown", "--settle", 0, "--max-fps", 4)
YESTERDAY = str(date.today() - timedelta(1))


def add_events(page, day, labels):
    """Each lasted 10 s, from 8 o'clock."""
    eventually(lambda: events(page))
    columns = "run, kind, label, time, day, last_day, start_s, elapsed_s, seconds"
    with (
        contextlib.closing(sqlite3.connect(next(Path("logs").rglob("history.sqlite")))) as database,
        database,
    ):
        database.executemany(
            f"INSERT INTO events ({columns}) VALUES (1, 'state', ?, ?, ?, ?, 0, 0, 10)",
            [(label, f"{day}T08:00:00.000+00:00", day, day) for label in labels],
        )


def test_a_day_that_fails_to_load_is_not_another_day_and_all_days_add_up(serve, visit):
    with serve(*OPTIONS) as page:
        add_events(page, YESTERDAY, ["defect", "defect", "good"])
        tab = visit(page, 390, "#history")
        listed = tab.locator("#events b")
        expect(listed).to_have_text(["red"])
        tab.route("**/history/events?*", lambda route: route.abort())
        tab.get_by_label("Day").select_option(YESTERDAY)
        expect(tab.locator("#history-trouble")).to_have_text("The camera does not answer. Trying again.")
        expect(tab.locator("#events li, #day:visible, #no-events:visible")).to_have_count(0)
        tab.unroute("**/history/events?*")
        expect(listed).to_have_text(["good", "defect", "defect"])
        expect(tab.locator("#history-trouble")).to_be_hidden()
        keys = tab.locator("#day .legend .key")
        expect(keys.first).to_have_css("background-color", "rgb(213, 94, 0)")
        expect(keys.last).to_have_css("background-color", "rgb(0, 158, 115)")

        tab.get_by_label("Day").select_option(label="All days")
        expect(tab.locator("#day")).to_contain_text("4 events, by hour")
        expect(tab.locator("#events li").last).to_contain_text("Today, ")
        every = page.json("/history/day?day=all&label=defect")
        assert every["hours"]["defect"][8] == 2 and every["states"][0]["seconds"] == 20
        assert len(page.ask("/history/events.csv?day=all").content.splitlines()) == 5


def test_a_scrolled_list_keeps_up_and_moves_nothing(serve, visit):
    with serve(*OPTIONS) as page:
        add_events(page, date.today().isoformat(), ["earlier"] * 50)
        tab = visit(page, 390, "#history")
        tab.tap("#more-events")
        oldest = tab.locator("#events li").nth(50)
        expect(oldest).to_contain_text("still going")
        oldest.scroll_into_view_if_needed()
        place = oldest.bounding_box()
        page.scene.draw = lambda _: tinted(BLUE, [0, *BLUE])
        expect(tab.locator("#newer-events")).to_have_text("1 new event")
        expect(tab.locator("#newer-events")).to_be_in_viewport()
        expect(oldest).not_to_contain_text("still going")
        assert oldest.bounding_box() == pytest.approx(place, abs=1)
        tab.tap("#newer-events")
        expect(tab.locator("#events b").first).to_have_text("blue")
        expect(tab.locator("#events b").first).to_be_in_viewport()


def test_an_event_shows_its_picture_and_its_clip_and_delete_names_both(serve, visit, monkeypatch):
    monkeypatch.setattr("edge.sinks.history.clips.AFTER_S", 0.5)
    with serve(*OPTIONS, "--pictures", "--clips") as page:
        page.scene.draw = lambda _: tinted(RED, [0, *RED])
        (event,) = eventually(lambda: [each for each in events(page) if each["clip"] and each["picture"]])
        tab = visit(page, 390)
        tab.route("**/history/thumbnail?*", lambda route: route.abort(), times=1)
        tab.tap("#to-history")
        expect(tab.locator(".still img")).not_to_have_js_property("naturalWidth", 0)
        tab.get_by_label("Play the clip of red").tap()
        expect(tab.locator("#viewer video")).to_be_visible()
        tab.get_by_role("button", name="Picture").press("Enter")
        expect(tab.locator("#viewer img")).not_to_have_js_property("naturalWidth", 0)
        tab.get_by_role("button", name="Delete").press("Enter")
        expect(tab.locator("#confirm-title")).to_have_text("Delete red?")
        wanted = f"Today, {event['time'][11:19]}. The event is removed, with its picture and its clip."
        expect(tab.locator("#confirm-text")).to_contain_text(wanted)

        # Back closes the dialogs, and deletes nothing.
        tab.go_back()
        expect(tab.locator("dialog[open]")).to_have_count(0)
        tab.press(".event", "Enter")
        expect(tab.locator("#viewer img")).to_be_visible()
        tab.keyboard.press("Escape")
        tab.go_back()
        expect(tab.locator("#view-live")).to_be_visible()
        assert len(events(page)) == 1
