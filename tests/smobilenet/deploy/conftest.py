import os
import sys
import sysconfig
import zipfile
from dataclasses import replace

import pytest

from edge.system.install import this_machine
from smobilenet.deploy import bundle


@pytest.fixture
def empty_wheels(tmp_path, monkeypatch):
    """A bundle gets these in place of the downloads."""

    def fetch(wheel):
        name = wheel.requirement.replace("-", "_").replace("==", "-")
        path = tmp_path / "{}-cp{}{}-none-linux_{}.whl".format(name, *wheel.python, wheel.cpu)
        zipfile.ZipFile(path, "w").close()
        return path

    monkeypatch.setattr(bundle, "fetch", fetch)
    monkeypatch.setitem(bundle.SYSTEMS, "pi", [replace(this_machine(), board="pi")])


@pytest.fixture
def board(tmp_path):
    home = tmp_path / "it's home"
    system = {"PYTHON": sys._base_executable, "PYTHONPATH": sysconfig.get_path("purelib")}
    return {"PATH": os.environ["PATH"], "HOME": str(home), "PIP_NO_INDEX": "1", **system}
