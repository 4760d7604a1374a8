"""In real Chromium."""

import io
import json
import shutil
import time
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from tests.fakes import detector, stains
from tests.helpers import BLUE, RED, eventually, plate, side_by_side, stripes

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.mark.parametrize(("width", "height"), [(360, 740), (1280, 800)])
def test_watch_teach_correct_and_save(serve, browser, width, height):
    tab, faults, fetched = browser.new_page(viewport={"width": width, "height": height}), [], []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("dialog", lambda dialog: faults.append(dialog))
    tab.on("request", lambda request: fetched.append(request.url))
    with serve("--web-host", "127.0.0.1") as page:
        tab.goto(page.address)
        label = tab.locator("#label")
        expect(label).to_have_text("red")
        expect(tab.locator("#fps b")).to_contain_text(".")
        expect(tab.locator("#capture")).to_be_in_viewport()
        page.scene.draw = lambda number: stripes(seed=number)
        expect(label).to_have_text("unknown")
        expect(tab.locator("#guess")).to_contain_text("best guess")

        tab.fill("#name", NAME)
        tab.hover("#capture")
        tab.mouse.down()
        expect(tab.locator(".shots button").nth(2)).to_be_attached()
        tab.mouse.up()
        expect(label).to_have_text(NAME)
        tab.click("summary")
        tab.click("text=Delete all")
        expect(label).to_have_text("unknown")
        tab.click("#undo")
        expect(label).to_have_text(NAME)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width

        page.scene.draw = lambda _: stripes((200, 0, 200)).rotate(45).resize((30, 20)).resize((96, 72))
        expect(label).to_have_text("unknown")
        tab.click("#wrong")
        tab.click("#choices >> text=blue")
        expect(label).to_have_text("blue")
        tab.click("#save")
        tab.fill("#note", "by the door")
        tab.press("#note", "Enter")
        with tab.expect_download() as download:
            tab.click("#download")
        assert b"by the door" in zipfile.ZipFile(download.value.path()).read("answers.csv")
        assert faults == [] and all(url.startswith((page.address[:22], "data:")) for url in fetched)
    expect(label).to_have_text("The camera does not answer.")
    expect(tab.locator("#picture")).to_be_hidden()
    expect(tab.locator(".plot b")).to_have_text(["-"] * 4)
    tab.press("#download", "Enter")
    expect(tab.locator("#toast")).to_have_text("The camera does not answer.")
    assert tab.url == page.address
    tab.close()


@pytest.mark.parametrize("gap_ms", [0, 200])
def test_a_double_tap_acts_once(serve, browser, gap_ms):
    def double_tap(selector):
        tab.locator(selector).first.scroll_into_view_if_needed()
        box = tab.locator(selector).first.bounding_box()
        # Stamped, so that a busy machine cannot stretch the gap.
        start_s = time.time()
        for at_s in (start_s, start_s + gap_ms / 1000):
            for kind in ("mousePressed", "mouseReleased"):
                where = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
                event = {"type": kind, "button": "left", "clickCount": 1, "timestamp": at_s, **where}
                session.send("Input.dispatchMouseEvent", event)
            tab.wait_for_timeout(gap_ms)
        tab.wait_for_timeout(500)

    tab, posted = browser.new_page(viewport={"width": 360, "height": 740}), []
    session = tab.context.new_cdp_session(tab)
    tab.on("request", lambda request: request.method == "POST" and posted.append(urlsplit(request.url).path))
    with serve() as page:
        page.teach("red", 3)
        tab.goto(page.address)
        tab.click("summary")
        for selector in (
            "#save",
            "#saving button",
            "#wrong",
            "#choices >> text=blue",
            ".shots button",
            "#undo",
        ):
            double_tap(selector)
        assert posted == ["/hold", "/save", "/hold", "/teach", "/delete", "/undo"]
    tab.close()


def test_the_page_says_which_classes_pretrained_has(serve, browser):
    tab = browser.new_page()
    with serve(engine="pretrained") as page:
        tab.goto(page.address)
        tab.click("#wrong")
        second = tab.locator("#choices button").nth(1)
        name = second.text_content()
        second.click()
        expect(tab.locator("#label")).to_have_text(name)
        expect(tab.locator("#model")).to_contain_text("1000 classes. Trained on ImageNet")
        tab.click("text=Use only my classes")
        expect(tab.locator("#model")).to_contain_text("1 class. Trained on your shots")
        tab.press("text=Bring back ImageNet's classes", "Enter")
        expect(tab.locator("#model")).to_contain_text("1000 classes")
    tab.close()


def test_a_detectors_boxes_lines_and_regions_are_shown_and_names_stay_text(serve, browser, monkeypatch):
    detector.install(monkeypatch)
    tab, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    for event in ("pageerror", "console", "dialog"):
        tab.on(event, lambda fault: faults.append(fault))
    zones = ("--line", "gate=0.7,0,0.7,1", "--region", f"{NAME}=0,0,0.5,1")
    with serve(*zones, "--threads", 1, engine="fake") as page:
        page.scene.draw = lambda _: detector.scene((2, (0.25, 0.5, 0.5, 0.75)))
        tab.goto(page.address)
        expect(tab.locator("#label")).to_have_text("1 =<b>café</b>")
        expect(tab.locator("#tags")).to_contain_text("=<b>café</b> #")
        expect(tab.locator("#counts")).to_contain_text(f"{NAME}, inside1 =<b>café</b>")
        expect(tab.locator("#shapes line")).to_have_count(1)
        place = tab.evaluate("document.querySelector('#shapes .box').getBBox().x / shapes.clientWidth")
        assert place == pytest.approx(0.25, abs=0.01)
        for hidden in ("#lesson", "#wrong", "#heat-switch"):
            expect(tab.locator(hidden)).to_be_hidden()
        page.json("/save", {"note": ""})
        assert not faults and page.json("/state")["saved"] == 1
        tab.close()


def test_a_tap_chooses_the_region_that_is_saved_and_taught(serve, browser):
    tab, faults = browser.new_page(), []
    tab.on("pageerror", lambda error: faults.append(error))
    with serve("--region", "left=0,0,0.5,1", f"{NAME}=0.5,0,1,1", "--no-unknown") as page:
        page.scene.draw = lambda _: side_by_side(RED, BLUE)
        tab.goto(page.address)
        expect(tab.locator("#label")).to_have_text("1 blue, 1 red")
        assert b"Tap a region" in page.ask("/teach", {"label": "sky"}).content
        assert b"no region" in page.ask("/hold", {"region": "middle"}).content
        tab.click("#screen", position={"x": tab.locator("#screen").bounding_box()["width"] - 20, "y": 50})
        expect(tab.locator("#label")).to_have_text(f"{NAME}: blue")
        tab.click("#save")
        tab.click("#saving button", delay=500)
        (photo,) = eventually(lambda: list(Path("saved").glob("*.jpg")))
        assert Image.open(photo).size == (96, 72)
        assert json.loads(photo.with_suffix(".json").read_text())["region"] == NAME
        tab.fill("#name", "sky")
        tab.click("#capture", delay=500)
        shot = Image.open(eventually(lambda: list(Path("taught").rglob("sky/*.*g")))[0])
        assert np.asarray(shot).mean(axis=(0, 1)) == pytest.approx(BLUE, abs=25)
        page.json("/save", {})
        assert page.json("/state")["saved"] == 3 and not faults


def test_a_layer_lies_over_its_region(serve, browser, trained, monkeypatch):
    with serve("--region", "left=0,0,0.5,1", engine=stains.install(monkeypatch, trained)) as page:
        (tab := browser.new_page()).goto(page.address)
        expect(tab.locator("#key")).to_have_text("stain")
        expect(tab.locator("#layer")).to_be_visible()
        screen = Image.open(io.BytesIO(tab.locator("#screen").screenshot())).convert("RGB").resize((4, 4))
        assert [screen.getpixel((x, 1))[1] > 200 for x in (0, 3)] == [True, False]
        assert page.json("/live")["frame"]["regions"]["left"]["measures"][0]["value"] == 100


def test_an_anomaly_model_learns_from_a_hold_and_from_one_tap(serve, browser):
    tab = browser.new_page(viewport={"width": 360, "height": 740})
    with serve("--web-host", "127.0.0.1", engine="pretrained-anomaly") as page:
        page.scene.draw = lambda number: plate(number % 7)
        tab.goto(page.address)
        label = tab.locator("#label")
        expect(label).to_have_text("unknown")
        expect(tab.locator("#advice")).to_contain_text("5 more shots")
        tab.hover("text=Hold to teach good parts")
        tab.mouse.down()
        expect(tab.locator(".shots button").nth(9)).to_be_attached()
        tab.mouse.up()
        expect(label).to_have_text("good")
        page.scene.draw = lambda _: plate(100, stain=True)
        expect(label).to_have_text("defect")
        expect(tab.locator("#layer")).to_be_visible()
        tab.click("text=This one is fine")
        expect(label).to_have_text("good")
        tab.click("#undo")
        expect(label).to_have_text("defect")
    tab.close()
