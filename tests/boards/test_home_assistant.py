"""The camera's MQTT messages, as a real Home Assistant takes them from a real Mosquitto."""

import base64
import contextlib
import io
import json
import subprocess
from pathlib import Path
from unittest.mock import ANY

import pytest
from PIL import Image

from benchmarks import command
from benchmarks.rig import Stream
from edge.imaging.preprocessing import as_jpeg
from tests.broker import Broker
from tests.conftest import train_and_convert
from tests.helpers import BLUE, HALVES, RED, eventually, plate, side_by_side, tinted, write_classes

# Its MQTT integration imports the other two.
REQUIREMENTS = ("homeassistant==2026.11.0", "paho-mqtt==2.1.0", "aiohasupervisor==0.8.1", "Pillow==13.0.0")
EMPTY = tinted((120, 140, 120), 0, (96, 96))
ODD_CLASSES = {'{{ 1 }} "é" 猫\\': RED, "None": BLUE}


def square_at(left):
    picture = EMPTY.copy()
    picture.paste(RED, (left, 30, left + 32, 62))
    return picture


@pytest.fixture(scope="session")
def its_python(program, conda_python, made_once):
    program("mosquitto")

    def install(folder):
        pip = [conda_python(folder, "3.14"), "-m", "pip"]
        subprocess.run([*pip, "install", "--quiet", "--no-compile", *REQUIREMENTS], check=True)

    return made_once("home-assistant", install) / "bin/python"


class HomeAssistant:
    def __init__(self, python, folder, broker):
        script = Path(__file__).with_name("home_assistant.py")
        self._command, self.broker = [python, "-I", script, folder, broker.url], broker
        self.warnings = []

    def start(self):
        self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.entities()

    def stop(self):
        self.warnings += self._ask()["warnings"]
        self._process.communicate(timeout=120)

    def _ask(self):
        self._process.stdin.write(b"\n")
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())

    def entities(self):
        """By the name that it shows, less the device's."""
        found = self._ask()["entities"]
        named = {each["attributes"]["friendly_name"].removeprefix("shed "): each for each in found}
        assert len(named) == len(found) and {each["device"] for each in found} <= {"shed"}
        return named

    def states(self):
        """But for the board's own figures, which depend on its sensors."""
        entities = self.entities().items()
        return {name: each["state"] for name, each in entities if name not in ("Power", "Temperature")}

    def shows(self, wanted, only=False):
        """Waits for these states."""

        def shown():
            return {name: state for name, state in self.states().items() if only or name in wanted}

        with contextlib.suppress(AssertionError):
            eventually(lambda: shown() == wanted)
        assert shown() == wanted

    def number(self, name):
        with contextlib.suppress(KeyError, ValueError):
            return float(self.states()[name])
        return float("nan")


@pytest.fixture
def home(its_python, private_network, tmp_path):
    """It must log no warning. It has a private network, as it looks up its route to the internet."""
    broker = Broker(tmp_path)
    (tmp_path / "configuration.yaml").touch()
    home = HomeAssistant(its_python, tmp_path, broker)
    with broker.running():
        home.start()
        yield home
        home.stop()
    assert home.warnings == []


class Camera:
    def __init__(self, broker):
        self._broker, self.stream = broker, Stream([], fps=10)

    def show(self, *pictures):
        self.stream.show([as_jpeg(picture, 95) for picture in pictures])

    @contextlib.contextmanager
    def running(self, model, picture, *options):
        self.show(picture)
        words = ("--engine", model / "smobilenet.tflite", "--source", self.stream.url, "--threads", 1)
        with subprocess.Popen(command("camera", *words, "--mqtt", self._broker.url, *options)) as process:
            try:
                yield process
            finally:
                process.terminate()


@pytest.fixture
def camera(home):
    return Camera(home.broker)


def test_a_label_follows_the_camera_and_outlives_restarts(home, camera, trained):
    gone = {"Label": "unavailable", "FPS": "unavailable"}
    with camera.running(trained, tinted(RED)):
        home.shows({"Label": "red", "FPS": ANY}, only=True)
        label = home.entities()["Label"]
        assert label["entity_id"] == "sensor.shed_label" and label["attributes"]["score"] > 0.5
        eventually(lambda: home.number("FPS") > 0)
        home.stop()
        camera.show(tinted(BLUE))
        home.start()
        home.shows({"Label": "blue"})
        camera.stream.state = "unplugged"
        home.shows(gone)
        camera.stream.state = "on"
        home.shows({"Label": "blue"})
    home.shows(gone)
    with camera.running(trained, tinted(RED)) as process:
        home.shows({"Label": "red"})
        process.kill()
        home.shows(gone)
    home.stop()
    home.start()
    home.shows(gone, only=True)


def test_regions_have_totals_and_retired_ones_disappear(home, camera, trained):
    with camera.running(trained, side_by_side(RED, BLUE), *HALVES):
        totals = {"Total: red": "1", "Total: blue": "1", "Total: unknown": "0"}
        home.shows({"left": "red", "right": "blue", **totals, "FPS": ANY}, only=True)
        camera.show(side_by_side(BLUE, BLUE))
        home.shows({"left": "blue", "Total: red": "0", "Total: blue": "2"})
    with camera.running(trained, side_by_side(RED, BLUE), *HALVES[:2]):
        home.shows({"left": "red", **totals, "Total: blue": "0", "FPS": ANY}, only=True)
    with camera.running(trained, tinted(RED)):
        home.shows({"Label": "red", "FPS": ANY}, only=True)


def test_a_detectors_counts(home, camera, detector, trained):
    places = ("--region", "Bay 1=0.5,0,1,1", "--line", "gate=0.5,0,0.5,1")
    with camera.running(detector, EMPTY, *places):
        home.shows({"Objects": "0", "Objects: red": "0", "Objects: blue": "0", "Seen": "0", "Bay 1": "0"})
        camera.show(square_at(6))
        home.shows({"Objects: red": "1", "Seen: red": "1", "Bay 1": "0"})
        camera.show(*(square_at(min(left, 58)) for left in range(6, 1000, 3)))
        crossed = {"gate right": "1", "gate right: red": "1", "gate left": "0"}
        home.shows({**crossed, "Bay 1: red": "1", "Bay 1 entered": "1", "Seen": "1"})
        eventually(lambda: home.number("Bay 1 longest stay") > 0)
        assert home.entities()["Seen"]["attributes"]["state_class"] == "total_increasing"
    assert eventually(lambda: set(home.states().values()) == {"unavailable"})
    with camera.running(detector, EMPTY, *places[2:]):
        frame = {"Objects": "0", "Objects: red": "0", "Objects: blue": "0", "Seen": "1", "Seen: red": "1"}
        home.shows({**frame, **crossed, "FPS": ANY}, only=True)
    with camera.running(trained, tinted(RED)):
        home.shows({"Label": "red", "FPS": ANY}, only=True)


def test_a_segmenters_and_an_anomaly_models_measures(home, camera, segmenter, inspector):
    with camera.running(segmenter, EMPTY):
        coverage = {"red coverage": "0.0", "blue coverage": "0.0"}
        home.shows({"Red": "no red", "Blue": "no blue", **coverage, "FPS": ANY}, only=True)
        camera.show(square_at(6))
        home.shows({"Red": "red", "Blue": "no blue"})
        eventually(lambda: 5 < home.number("red coverage") < 20)
        assert home.entities()["red coverage"]["attributes"]["unit_of_measurement"] == "%"
    with camera.running(inspector, plate(100)):
        home.shows({"Label": "good", "score": ANY, "FPS": ANY}, only=True)
        good = home.number("score")
        camera.show(plate(100, stain=True))
        home.shows({"Label": "defect"})
        eventually(lambda: home.number("score") > good)


def test_odd_names_of_classes_and_regions(home, camera, made_once, tmp_path):
    model = made_once(
        "odd-names", lambda out: train_and_convert(write_classes(tmp_path / "odd", ODD_CLASSES, 20), out, 0)
    )
    odd, regions = next(iter(ODD_CLASSES)), ["a/b+c#d 100%", "Küche {% if %} '😀'"]
    options = ("--region", f"{regions[0]}=0,0,0.5,1", f"{regions[1]}=0.5,0,1,1", "--no-unknown")
    with camera.running(model, side_by_side(RED, BLUE), *options):
        totals = {f"Total: {odd}": "1", "Total: None": "1", "Total: unknown": "0"}
        home.shows({regions[0]: odd, regions[1]: "none", **totals, "FPS": ANY}, only=True)


def test_each_events_picture_is_an_image_until_pictures_are_turned_off(home, camera, trained):
    def pictured(label):
        """Its colour, once it is of that event."""
        image = home.entities().get("Picture", {})
        if image.get("picture") and image["attributes"].get("label") == label:
            assert image["entity_id"] == "image.shed_picture"
            red, _, blue = Image.open(io.BytesIO(base64.b64decode(image["picture"]))).getpixel((48, 50))
            return "red" if red > blue else "blue"
        return None

    with camera.running(trained, tinted(RED), "--pictures"):
        home.shows({"Label": "red", "Picture": ANY, "FPS": ANY}, only=True)
        for label, rgb in (("blue", BLUE), ("red", RED)):
            camera.show(tinted(rgb))
            eventually(lambda label=label: pictured(label) == label)
    home.shows({"Picture": "unavailable"})
    with camera.running(trained, tinted(RED)):
        home.shows({"Label": "red", "FPS": ANY}, only=True)
