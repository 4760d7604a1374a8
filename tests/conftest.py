import contextlib
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from edge.runtime.backends.trt import cuda_runtime
from smobilenet.cli import main
from tests.fakes.camera import Webcam
from tests.fakes.gpu import Gpu, libcudart, pycuda_driver
from tests.fakes.picamera2 import Sensor, make_picamera2
from tests.helpers import BLUE, RED, Result, write_boxes, write_classes, write_plates, write_polygons


def pytest_configure(config):
    with contextlib.suppress(ImportError):  # A board has only pytest.
        from hypothesis import HealthCheck, settings

        settings.register_profile(
            "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
        )
        settings.load_profile("seeded")


def pytest_ignore_collect(collection_path, config):
    """On a board the other tests cannot even be imported, as it has no torch."""
    return (config.option.markexpr == "hardware" and "hardware" not in collection_path.parts[-2:]) or None


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setitem(sys.modules, "tensorrt", None)


@pytest.fixture
def cli(capfd):
    def run(*words):
        capfd.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Fills a folder once for all workers; or for many runs, if $SMOBILENET_FIXTURES says where."""
    from filelock import FileLock  # A board has only pytest.

    base = tmp_path_factory.getbasetemp()
    root = Path(
        os.environ.get("SMOBILENET_FIXTURES")
        or (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base)
    )

    def make(name, fill):
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                shutil.rmtree(root / name, ignore_errors=True)
                fill(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return make


@pytest.fixture(scope="session")
def colours(made_once):
    return made_once("colours", lambda folder: write_classes(folder, {"red": RED, "blue": BLUE}, 20))


def train_and_convert(data, out, epochs=None, size=64):
    options = ["--size", str(size)] + ["--epochs", str(epochs)] * (epochs is not None)
    assert main(["train", str(data), "--out", str(out), *options]) == 0
    assert main(["convert", str(out / "smobilenet.pt")]) == 0


@pytest.fixture(scope="session")
def trained(colours, made_once):
    """A red-versus-blue checkpoint and its converted files. Not to be changed: see `models`."""
    return made_once("trained", lambda out: train_and_convert(colours, out, epochs=10))


@pytest.fixture(scope="session")
def retrained(colours, made_once):
    """The same files from other weights."""
    return made_once("retrained", lambda out: train_and_convert(colours, out, epochs=0))


@pytest.fixture(scope="session")
def boxes(made_once):
    return made_once("boxes", lambda folder: write_boxes(folder, range(48)))


@pytest.fixture(scope="session")
def detector(boxes, made_once):
    """A checkpoint that finds red and blue squares, and its converted files. Not to be changed."""
    return made_once("detector", lambda out: train_and_convert(boxes, out, epochs=30))


@pytest.fixture(scope="session")
def polygons(made_once):
    return made_once("polygons", lambda folder: write_polygons(folder, range(48)))


@pytest.fixture(scope="session")
def segmenter(polygons, made_once):
    """A checkpoint that marks red and blue shapes, and its converted files. Not to be changed."""
    return made_once("segmenter", lambda out: train_and_convert(polygons, out, epochs=20))


@pytest.fixture(scope="session")
def plates(made_once):
    return made_once("plates", lambda folder: write_plates(folder / "good", range(40)))


@pytest.fixture(scope="session")
def inspector(plates, made_once):
    """An anomaly model that knows good plates, and its converted files. Not to be changed."""
    return made_once("inspector", lambda out: train_and_convert(plates, out, size=160))


@pytest.fixture
def models(trained, tmp_path):
    """A copy of `trained` in the current folder."""
    for path in trained.glob("smobilenet.*"):
        shutil.copy(path, tmp_path)
    return tmp_path


@pytest.fixture
def webcam(monkeypatch):
    camera = Webcam()
    monkeypatch.setattr(cv2, "VideoCapture", camera.capture)
    monkeypatch.setattr("edge.sources.usb.camera_indices", lambda: [0, 2])
    return camera


@pytest.fixture
def csi(monkeypatch):
    sensor = Sensor()
    monkeypatch.setitem(sys.modules, "picamera2", make_picamera2(sensor))
    return sensor


@pytest.fixture
def jetson(monkeypatch):
    """A stand-in GPU with TensorRT 10; `install` swaps in another version."""
    from tests.fakes.tensorrt import Behaviour, make_tensorrt  # Needs onnx, which a board lacks.

    gpu, behaviour = Gpu(), Behaviour()
    library = libcudart(gpu)
    loader = SimpleNamespace(**{**vars(cuda_runtime.ctypes), "CDLL": lambda name: library})
    monkeypatch.setattr(cuda_runtime, "ctypes", loader)
    monkeypatch.setitem(sys.modules, "pycuda.driver", pycuda_driver(gpu))

    def install(version):
        monkeypatch.setitem(sys.modules, "tensorrt", make_tensorrt(version, gpu, behaviour))

    install("10.3.0")
    return SimpleNamespace(gpu=gpu, behaviour=behaviour, install=install)
