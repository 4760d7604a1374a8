"""These need the programs that .ci/boards installs, and download Pythons and wheels."""

import ctypes
import os
import platform
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from edge.system import wheels
from smobilenet.cli import main

CLONE_NEWNET = 0x40000000


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "boards":
            item.add_marker("boards")


@pytest.fixture(scope="session")
def program():
    def find(name):
        return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"needs {name}")

    return find


@pytest.fixture(scope="session")
def debian_python():
    """With the system's NumPy, Pillow and GStreamer-enabled OpenCV, as on Raspberry Pi OS."""
    if subprocess.call(["/usr/bin/python3", "-c", "import cv2, PIL"], stderr=subprocess.DEVNULL):
        pytest.skip("needs Debian's python3-opencv and python3-pil")
    return "/usr/bin/python3"


@pytest.fixture(scope="session")
def downloads(made_once):
    """A cache of wheels for the whole run."""
    return made_once("downloads", Path.mkdir)


@pytest.fixture(scope="session")
def conda_python(program):
    def create(folder, version):
        packages = ("-c", "conda-forge", f"python={version}", "pip")
        subprocess.run([program("micromamba"), "create", "-qy", "-p", folder, *packages], check=True)
        return folder / "bin/python"

    return create


@pytest.fixture(scope="module")
def private_network(program):
    """Until the module ends, this thread and all that it starts have a loopback of their own, and no more.

    Whatever downloads must be a session's fixture, as those are made first.
    """
    ip, libc = program("ip"), ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(CLONE_NEWNET):
            pytest.skip(f"needs a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


@pytest.fixture(scope="session")
def bundles(trained, downloads, tmp_path_factory):
    """The real ones, unpacked, by board."""
    folder = tmp_path_factory.mktemp("bundles")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(downloads))
        for board in ("pi", "jetson"):
            assert main(["bundle", str(trained), "--board", board, "--out", str(folder)]) == 0
            with tarfile.open(folder / f"smobilenet-{board}.tar.gz") as archive:
                archive.extractall(folder, filter="data")
    return {board: folder / f"smobilenet-{board}" for board in ("pi", "jetson")}


def cached_wheel(requirement, downloads):
    """This CPU's wheel, put in the cache: a login over ssh has none of this shell's settings for pip."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(downloads))
        return wheels.fetch(wheels.Wheel(requirement, (3, 11), platform.machine()))


@pytest.fixture(scope="session")
def debian_litert(debian_python, downloads):
    return cached_wheel(wheels.LITERT, downloads)


@pytest.fixture(scope="session")
def debian_pyav(debian_python, downloads):
    return cached_wheel(wheels.PYAV[3, 11], downloads)


@pytest.fixture(scope="session")
def bookworm_wheels(downloads):
    """All that Bookworm needs on this CPU, if it has no OpenCV."""
    requirements = (wheels.LITERT, wheels.OPENCV, wheels.PYAV[3, 11], *wheels.FIELD)
    return [cached_wheel(requirement, downloads) for requirement in requirements]
