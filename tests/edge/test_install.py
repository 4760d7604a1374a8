import subprocess
from dataclasses import replace

import pytest

from edge import install
from edge.errors import UserError
from edge.install import Machine, plan

PC = Machine("other", (3, 12), 64, numpy="1.20.0", opencv=False, torch=False, cpu="x86_64")
BOOKWORM = Machine("pi", (3, 11), 64, numpy="1.24.2", opencv=True, torch=False, cpu="aarch64")
JETPACK_5 = Machine("jetson", (3, 8), 64, numpy="1.17.4", opencv=True, torch=False, cpu="aarch64")
JETPACK_6 = replace(JETPACK_5, python=(3, 10), numpy="1.21.5")


@pytest.mark.parametrize(
    ("machine", "requirements"),
    [
        (BOOKWORM, ["numpy==1.24.2", "ai-edge-litert"]),
        (replace(BOOKWORM, opencv=False), ["numpy==1.24.2", "opencv-python-headless", "ai-edge-litert"]),
        (replace(BOOKWORM, bits=32), ["numpy==1.24.2", "tflite-runtime==2.14.0", "numpy<2"]),
        (JETPACK_5, ["numpy==1.17.4"]),
        (JETPACK_6, ["numpy==1.21.5", "tflite-runtime==2.13.0", "numpy<2"]),
    ],
)
def test_a_board_keeps_its_system_packages(machine, requirements):
    assert plan("run", machine) == (["field"], requirements)


def test_training_on_a_board_keeps_them_too():
    assert plan("train", BOOKWORM) == (["field", "board-train"], ["numpy==1.24.2", install.ARM_TORCH])


def test_a_pc_gets_an_environment_of_its_own():
    assert plan("test", PC) == (["train", "test"], install.TESTED_TORCH)
    assert plan("train", replace(PC, cpu="aarch64"))[1] == [install.ARM_TORCH, install.ARM_TORCHVISION]


def test_32_bit_trixie_has_no_runtime():
    with pytest.raises(UserError, match="64-bit"):
        plan("run", replace(BOOKWORM, python=(3, 13), bits=32, numpy="2.2.4"))


@pytest.mark.parametrize("machine", [JETPACK_5, JETPACK_6, replace(BOOKWORM, bits=32)])
def test_training_that_cannot_install_is_refused_before_any_download(machine, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(install, "this_machine", lambda: machine)
    monkeypatch.setattr(subprocess, "call", calls.append)
    with pytest.raises(UserError, match="on a PC"):
        install.install("train", tmp_path, tmp_path / ".venv")
    assert calls == []
    install.install("default", tmp_path, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"for-run", "for-default"}
    assert "--system-site-packages" in calls[0]
