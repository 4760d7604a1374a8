"""Long names and large text on a small phone, in real Chromium."""

import itertools
import re
from collections import Counter

import pytest

from edge.report import markup
from tests.helpers import eventually
from training.tasks.classify.report import _confusions

expect = pytest.importorskip("playwright.sync_api").expect
LONG = "the loading bay by the north door"
# What lies off the screen, or has more text than it shows. The header and Undo may shorten theirs.
CUT_OFF = """[...document.querySelectorAll("nav a, main *, dialog *")]
  .filter((e) => e.checkVisibility() && !e.closest("svg, input, select, .unseen, #handles, #key"))
  .filter((e) => e.getBoundingClientRect().right > innerWidth + 1
    || (e.clientWidth && e.scrollWidth > e.clientWidth + 1 && !e.matches("#screen, #mat"))
    || (e.matches("button") && e.scrollHeight > e.clientHeight + 1))
  .map((e) => e.outerHTML.slice(0, 80))"""
BOXES = "(all) => all.map((e) => [e.textContent, e.getBoundingClientRect().toJSON()])"


def overlap_px(a, b):
    """The shorter side of what they share."""
    sides = (("left", "right"), ("top", "bottom"))
    return min(min(a[end], b[end]) - max(a[start], b[start]) for start, end in sides)


@pytest.mark.parametrize("text_px", [16, 32])
def test_nothing_is_cut_off_and_no_tag_hides_a_neighbour(serve, visit, text_px):
    regions = {LONG: "0.1,0.5,0.9,0.9", "a": "0.1,0.3,0.5,0.5", "b": "0.5,0.3,0.9,0.5", "c": "0.9,0.1,1,0.3"}
    words = [f"{name}={xyxy}" for name, xyxy in regions.items()]
    with serve("--collect", "--pictures", "--settle", 0, "--max-fps", 4, "--region", *words) as page:
        page.json("/teach", {"label": "a parcel that waits for its van", "region": LONG})
        page.json("/save", {})
        eventually(lambda: page.json("/state")["to_review"] and page.json("/history/events")["events"])
        tab = visit(page, 360)
        tab.context.new_cdp_session(tab).send("Page.setFontSizes", {"fontSizes": {"standard": text_px}})
        tab.get_by_label(re.compile(f"^{LONG}: ")).press("Enter")
        expect(tab.locator("#label")).to_contain_text(LONG)
        drawn = tab.eval_on_selector_all("#shapes rect, #tags span", BOXES)
        shapes, tags = drawn[:4], drawn[4:]
        assert [text.partition(":")[0] for text, _ in tags] == list(regions)
        for own, other in itertools.permutations(range(4), 2):
            assert overlap_px(tags[own][1], shapes[other][1]) < 4
        for view, part in [
            ("live", "#saved-photos img"),
            ("teach", "#taught img"),
            ("adjust", "#zone"),
            ("review", "#groups img"),
            ("history", ".event img"),
        ]:
            tab.press(f"#to-{view}", "Enter")
            expect(tab.locator(part).first).to_be_visible()
            assert tab.evaluate(CUT_OFF) == []
        tab.locator(".event:has(img)").first.press("Enter")
        assert tab.evaluate(CUT_OFF) == []


def test_long_class_names_leave_the_confusion_matrix_in_view(browser):
    labels = [f"Tomato___Spider_mites_Two_spotted_spider_mite_{number}" for number in range(5)]
    matrix = _confusions(labels, Counter({(number, number): 120 for number in range(5)}))
    with browser.new_page(viewport={"width": 360, "height": 740}) as tab:
        tab.set_content(markup.page("report", [matrix]).decode())
        expect(tab.locator("td").last).to_be_in_viewport(ratio=0.9)
        expect(tab.locator("th").last).to_have_text(f"5. {labels[4]}")
