import json
import os
import subprocess
import sys

import pytest

from edge.core.errors import UserError
from tests.fakes.board import write_program
from tests.helpers import RED, write_video

module = pytest.importorskip("edge.system.releases")


@pytest.fixture
def releases(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sync", lambda: None)
    return module.Releases(tmp_path)


def add(releases, *models):
    for model in models:
        with releases.adding() as folder:
            folder.mkdir()
            (folder / "model").write_text(model)
        # The board's clock runs backwards.
        os.utime(folder, (0, 1000 - ord(model)))


def roll_back(releases):
    assert releases.roll_back() == releases.current.resolve()
    return (releases.current / "model").read_text()


def test_rolling_back_follows_the_order_of_the_installs_as_far_as_they_are_kept(releases):
    add(releases, *"abcde")
    assert [roll_back(releases), roll_back(releases)] == ["d", "c"]
    with pytest.raises(UserError, match="No earlier install"):
        releases.roll_back()
    assert (releases.current / "model").read_text() == "c"


def test_a_model_that_was_rolled_back_is_not_returned_to(releases):
    add(releases, *"ab")
    assert roll_back(releases) == "a"
    add(releases, "c")
    assert roll_back(releases) == "a"


def test_a_pc_is_told_to_name_the_board(cli):
    assert cli("rollback").refused("rollback USER@HOST")


@pytest.fixture
def service_is(tmp_path, monkeypatch):
    """Where sudo asks for a password."""
    monkeypatch.setenv("PATH", f"{tmp_path}/usr/bin:{os.environ['PATH']}")
    write_program(tmp_path, "sudo", "echo 'sudo: a password is required' >&2; exit 1")
    script = 'case "$1" in is-active) echo active;; show) echo MainPID={};; *) exit 1;; esac'
    return lambda pid: write_program(tmp_path, "systemctl", script.format(pid))


def test_without_sudo_the_camera_ends_cleanly_with_a_status_that_systemd_restarts(models, service_is):
    words = ["--engine", "smobilenet.tflite", "--source", write_video(models / "a.avi", [RED] * 900)]
    command = [sys.executable, "-m", "smobilenet", "camera", *words, "--realtime", "--events", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as camera:
        camera.stdout.readline()
        service_is(camera.pid)
        module.restart_service()
        assert json.loads(camera.stdout.readlines()[-1])["frames"] < 900
    assert camera.returncode == 138


def test_a_service_that_cannot_be_restarted_is_an_error(service_is, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "kill", refuse)
    service_is(0)
    module.restart_service()
    service_is(1234)
    with pytest.raises(UserError, match="sudo systemctl restart"):
        module.restart_service()
