"""Drawing regions and lines, and moving sliders, in real Chromium."""

from pathlib import Path

import pytest

from tests.fakes import detector
from tests.helpers import eventually

expect = pytest.importorskip("playwright.sync_api").expect
NAME = "<img src=x onerror=alert(1)>"


def drag(tab, start, end, finger, over="#screen"):
    box = tab.locator(over).bounding_box()
    start, end = (
        {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]} for x, y in (start, end)
    )
    if finger:
        session = tab.context.new_cdp_session(tab)
        for kind, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    else:
        tab.mouse.move(**start)
        tab.mouse.down()
        tab.mouse.move(**end, steps=2)
        tab.mouse.up()


@pytest.mark.parametrize("width", [360, 1280])
def test_draw_move_resize_rename_and_delete(serve, visit, monkeypatch, width):
    def has(**wanted):
        near = {name: pytest.approx(xyxy, abs=0.01) for name, xyxy in wanted.items()}
        eventually(lambda: {zone["name"]: zone["xyxy"] for zone in page.json("/setup")["zones"]} == near)
        expect(tab.locator("#zone-chips button")).to_have_text(list(wanted))

    detector.install(monkeypatch)
    with serve("--threads", 1, "--max-fps", 8, engine="fake") as page:
        page.scene.draw = lambda _: detector.scene((2, (0.25, 0.5, 0.5, 0.75)))
        tab, finger = visit(page, width), width == 360
        expect(tab.locator("#label")).to_have_text("1 =<b>café</b>")
        expect(tab.locator("#tags")).to_contain_text("=<b>café</b> #")
        expect(tab.locator("#trails path")).to_have_count(1)
        place = tab.evaluate("document.querySelector('#shapes .box').getBBox().x / shapes.clientWidth")
        assert place == pytest.approx(0.25, abs=0.01)
        for hidden in ("#to-teach", "#wrong"):
            expect(tab.locator(hidden)).to_be_hidden()

        tab.press("#hint-link", "Enter")
        tab.click("#add-region")
        drag(tab, (0.7, 0.8), (0.2, 0.3), finger)
        has(region1=[0.2, 0.3, 0.7, 0.8])
        drag(tab, (0.45, 0.55), (0.05, 0.55), finger)
        has(region1=[0, 0.3, 0.5, 0.8])
        drag(tab, (0.5, 0.8), (0.6, 0.9), finger)
        has(region1=[0, 0.3, 0.6, 0.9])
        tab.fill("#zone-name", NAME)
        tab.press("#zone-name", "Enter")
        has(**{NAME: [0, 0.3, 0.6, 0.9]})

        tab.press("#add-line", "Enter")
        expect(tab.get_by_label("Move the whole line")).to_be_focused()
        tab.keyboard.press("Shift+ArrowRight")
        has(line1=[0.55, 0, 0.55, 1], **{NAME: [0, 0.3, 0.6, 0.9]})
        tab.press("#zone-delete", "Enter")
        expect(tab.locator("#undo")).to_have_text("Undo deleting line1")
        tab.press("#undo", "Enter")
        expect(tab.locator("#shapes line")).to_have_count(1)

        tab.press("#to-live", "Enter")
        expect(tab.locator("#readings")).to_contain_text(f"{NAME}1inside1 =<b>café</b>")
        tab.press("#to-adjust", "Enter")
        expect(tab.locator(".pointers i")).to_have_count(1)
        tab.get_by_role("slider", name="Least score").evaluate("e => e.scrollIntoView({block: 'end'})")
        drag(tab, (0.5, 0.5), (0.99, 0.5), finger, "#sliders input")
        expect(tab.locator("#undo")).to_have_text("Undo the new threshold")
        assert eventually(lambda: "min-score" in next(Path("edits").glob("*.toml")).read_text())
        expect(tab.locator("#shapes .box")).to_have_count(0)
        tab.get_by_label("Reset Least score").press("Enter")
        expect(tab.locator("#shapes .box")).to_have_count(1)
