"""In real Chromium."""

import shutil
import zipfile

import pytest

from tests.helpers import stripes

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
    tab.close()
