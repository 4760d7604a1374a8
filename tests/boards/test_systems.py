"""Installing the bundle, on this CPU, with the Python and NumPy of each board's system."""

import json
import os
import subprocess

import pytest

from edge.system import wheels
from smobilenet.commands import deploy
from smobilenet.deploy import bundle
from tests.helpers import BLUE, CLONE, write_video
from tests.sshd import serving_ssh

SYSTEMS = {
    "jetpack-5": ("jetson", "3.8", "1.21.2", "tflite-runtime"),
    "bookworm": ("pi", None, "1.24", "LiteRT"),
    "trixie": ("pi", "3.13", "2.2.4", "LiteRT"),
}


def classify(home, tmp_path):
    command = [
        home / ".local/bin/smobilenet",
        "doctor",
        "--source",
        write_video(tmp_path / "a.avi", [BLUE] * 3),
    ]
    report = json.loads(subprocess.check_output([*command, "--json"]))
    found = {finding["name"]: finding["found"] for finding in report["findings"]}
    assert report["ready_offline"] and "the frame is blue" in found["model"]
    command[1] = "camera"
    (tmp_path / "a.toml").write_text('web-host = "127.0.0.1"\nweb-port = 0\nmqtt = "127.0.0.1:1"')
    command += ["--config", tmp_path / "a.toml", "--frames", "5", "--json"]
    assert json.loads(subprocess.check_output(command))["frames"] == 5
    return found


@pytest.mark.parametrize("system", SYSTEMS)
def test_install_and_classify(system, bundles, downloads, conda_python, request, tmp_path):
    board, version, numpy, runtime = SYSTEMS[system]
    if version is None:
        python = request.getfixturevalue("debian_python")
    else:
        python = conda_python(tmp_path / "system", version)
        subprocess.run([python, "-m", "pip", "install", "-q", f"numpy=={numpy}", "pillow"], check=True)
    environment = os.environ | {"PYTHON": str(python), "XDG_CACHE_HOME": str(downloads)}
    subprocess.run(
        ["sh", bundles[board] / "install.sh", "--prefix", tmp_path / ".local"], env=environment, check=True
    )
    found = classify(tmp_path, tmp_path)
    assert f"NumPy {numpy}" in found["python"] and runtime in found["model"]
    installed = tmp_path / ".local/share/smobilenet/current/venv/bin/python"
    assert subprocess.call([installed, "-c", "import torch"], stderr=subprocess.DEVNULL)
    assert ("with GStreamer" in found["opencv"]) == (system == "bookworm")


def test_the_original_nano_is_told_the_steps(bundles, conda_python, tmp_path):
    python = conda_python(tmp_path / "system", "3.6")
    for command in (["sh", bundles["jetson"] / "install.sh"], [python, CLONE / "device_scripts/install.py"]):
        done = subprocess.run(
            command, env=os.environ | {"PYTHON": str(python)}, capture_output=True, text=True
        )
        assert done.returncode and "TFLite only" in done.stderr and "Traceback" not in done.stderr


@pytest.fixture
def sshd(debian_python, downloads, tmp_path):
    environment = {"HOME": tmp_path / "home", "PYTHON": debian_python, "XDG_CACHE_HOME": downloads}
    with serving_ssh(tmp_path, environment) as options:
        yield options


@pytest.mark.usefixtures("bundles", "debian_litert", "debian_pyav")
def test_deploy_over_ssh(cli, sshd, trained, downloads, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(downloads))
    command = ("deploy", "127.0.0.1", trained, *sshd)
    assert cli(*command).refused("neither a Pi nor a Jetson")
    assert cli(*command, "--board", "pi").status == 0
    classify(tmp_path / "home", tmp_path)

    whole = deploy.make_bundle
    monkeypatch.setattr(deploy, "make_bundle", lambda *given: whole(*given)[:20_000_000])
    assert cli(*command, "--board", "pi").refused("Nothing was changed")
    assert cli("deploy", "nobody@127.0.0.1", trained, *sshd).refused("`ssh nobody@127.0.0.1` works")
    classify(tmp_path / "home", tmp_path)
    assert not list((tmp_path / "home/.cache").iterdir())


@pytest.mark.parametrize("board", ["pi", "jetson"])
def test_each_system_finds_its_wheels_in_the_bundle(bundles, board):
    needed = [wheel for system in bundle.SYSTEMS[board] for wheel in wheels.needed_by(system)]
    assert len(needed) >= 3 and all(wheel.find_in(bundles[board] / "wheels") for wheel in needed)
