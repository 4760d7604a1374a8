"""What to install on this machine, and installing it. Needs only the standard library."""

from __future__ import annotations

import argparse
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from edge.board import detect_board
from edge.command import run_command
from edge.errors import UserError, say

TESTED_TORCH = ["torch==2.14.1", "torchvision==0.29.1"]
# A CPU build, where later ones for Linux on Arm bring gigabytes of CUDA libraries.
ARM_TORCH, ARM_TORCHVISION = "torch==2.9.1", "torchvision==0.24.1"
OLDEST_NUMPY, TFLITE_RUNTIME_NUMPY, LITERT_NUMPY = (1, 17), (1, 21, 2), (1, 23, 2)
# Each includes the ones before it.
PURPOSES = ("run", "train", "test")


@dataclass(frozen=True)
class Machine:
    board: str
    python: tuple[int, int]
    bits: int
    # What the system's Python already has.
    numpy: str | None
    opencv: bool
    torch: bool
    cpu: str

    def has_numpy_from(self, version: tuple[int, ...]) -> bool:
        """True also with no NumPy at all, as pip is then free to choose one."""
        return self.numpy is None or tuple(map(int, re.findall(r"\d+", self.numpy)[:3])) >= version


def this_machine() -> Machine:
    return Machine(
        board=detect_board().kind,
        python=sys.version_info[:2],
        bits=64 if sys.maxsize > 2**32 else 32,
        numpy=metadata.version("numpy") if find_spec("numpy") else None,
        opencv=find_spec("cv2") is not None,
        torch=find_spec("torch") is not None,
        cpu=platform.machine(),
    )


def plan(purpose: str, machine: Machine) -> tuple[list[str], list[str]]:
    """The project's extras and the further requirements for one of PURPOSES."""
    extras = ["test"] if purpose == "test" else []
    if purpose != "run":
        _require_training_fits(machine)
    if machine.board == "other":
        torch = [ARM_TORCH, ARM_TORCHVISION] if machine.cpu == "aarch64" else TESTED_TORCH
        return (["run"], []) if purpose == "run" else (["train", *extras], torch)

    require_usable_numpy(machine)
    # picamera2, JetPack's OpenCV and TensorRT are built against the system's NumPy.
    requirements = [f"numpy=={machine.numpy}"] if machine.numpy else []
    requirements += [] if machine.opencv else ["opencv-python-headless"]
    if purpose == "run":
        return ["field"], requirements + tflite_runtime(machine)
    return ["field", "board-train", *extras], requirements + ([] if machine.torch else [ARM_TORCH])


def require_usable_numpy(machine: Machine) -> None:
    if not machine.has_numpy_from(OLDEST_NUMPY):
        raise UserError(
            f"The system's NumPy {machine.numpy} is too old. Upgrade to JetPack 5.1 or Bookworm, or later; "
            "for the original Jetson Nano, follow docs/jetson.md."
        )


def _require_training_fits(machine: Machine) -> None:
    needs = {
        "a 64-bit system": machine.bits == 64,
        "Python 3.10 or later": machine.python >= (3, 10),
        f"a newer NumPy than the system's {machine.numpy}": machine.board == "other"
        or machine.has_numpy_from(LITERT_NUMPY),
    }
    unmet = [need for need, met in needs.items() if not met]
    if unmet:
        cure = (
            "Name another Python (`make PYTHON=python3.12`), or install only the camera with `make runtime`."
            if machine.board == "other"
            else "Run `make train convert` on a PC, copy the smobilenet.* files here, and run `make`."
        )
        raise UserError(f"Training cannot be installed here: it needs {' and '.join(unmet)}. {cure}")


def tflite_runtime(machine: Machine) -> list[str]:
    """The runtime that fits, if any, and then what it needs of NumPy."""
    if machine.bits == 64 and machine.python >= (3, 9) and machine.has_numpy_from(LITERT_NUMPY):
        return ["ai-edge-litert"]
    numpy_2 = machine.numpy is not None and machine.has_numpy_from((2,))
    if machine.python <= (3, 11) and machine.has_numpy_from(TFLITE_RUNTIME_NUMPY) and not numpy_2:
        # 2.14 needs a newer glibc than the systems with older Pythons have.
        return ["tflite-runtime==" + ("2.14.0" if machine.python == (3, 11) else "2.13.0"), "numpy<2"]
    if machine.board == "jetson":
        say(f"No TFLite runtime fits the system's NumPy {machine.numpy}, so only TensorRT will run.")
        return []
    raise UserError(
        f"No TFLite runtime fits this {machine.bits}-bit system with NumPy {machine.numpy}. "
        "Install the 64-bit Raspberry Pi OS, Bookworm or later."
    )


def install(purpose: str, clone: Path, environment: Path) -> int:
    machine = this_machine()
    default = "train" if machine.board == "other" else "run"
    purpose = default if purpose == "default" else purpose
    extras, requirements = plan(purpose, machine)
    python = str(environment / "bin" / "python")
    if not (environment / "bin" / "pip").exists():
        sharing = [] if machine.board == "other" else ["--system-site-packages"]
        if subprocess.call([sys.executable, "-m", "venv", *sharing, str(environment)]):
            raise UserError("Cannot make an environment. Run `sudo apt install python3-venv`.")
    project = f"{clone}[{','.join(extras)}]" if extras else str(clone)
    pip = [python, "-m", "pip", "install", "--prefer-binary"]
    # Ubuntu 20.04's pip is too old for an editable install from pyproject.toml.
    if subprocess.call([*pip, "--quiet", "pip>=23"]) or subprocess.call([*pip, "-e", project, *requirements]):
        raise UserError("pip failed; its message is above. Check the network, then run `make` again.")
    # The Makefile's stamps: with them, what is installed now never needs the network again.
    met = PURPOSES[: PURPOSES.index(purpose) + 1]
    for name in (*met, "default") if default in met else met:
        (environment / f"for-{name}").touch()
    return 0


def main(clone: Path, environment: Path) -> int:
    parser = argparse.ArgumentParser(description="Set up .venv for this machine.")
    parser.add_argument("purpose", choices=["default", *PURPOSES])
    return run_command(lambda given: install(given.purpose, clone, environment), parser.parse_args())
