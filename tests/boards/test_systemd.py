"""The deployed bundle as a service, under Bookworm's own systemd in a container."""

import json
import os
import re
import shlex
import shutil
import stat
from contextlib import closing

import pytest

from benchmarks.rig import Stream, logged
from edge.imaging.preprocessing import as_jpeg
from edge.runtime.model_file import read_metadata
from edge.system.service import SOURCE_FILE, UNIT_FILE, WATCHDOG_S
from smobilenet.cli import main
from tests.boards.container import Container, bootstrap
from tests.helpers import BLUE, RED, eventually, tinted

AWKWARD = 'it\'s "100%n" $HOME ${USER} `id` \\n é; #\\'
PATIENCE_S = 120


@pytest.fixture(scope="session")
def debian(program, made_once):
    if os.geteuid():
        pytest.skip("needs root, to boot a container")
    for name in ("mmdebstrap", "systemd-nspawn", "ssh"):
        program(name)
    return made_once("debian", bootstrap)


class Board(Container):
    def deploy(self, model):
        assert main(["deploy", self.host, str(model), "--board", "pi", *self.ssh_options]) == 0

    def status(self):
        return dict(line.split("=", 1) for line in self.run("systemctl", "show", "smobilenet").splitlines())

    def started(self, after=None):
        """Its process, once that has told systemd that it is ready."""

        def ready():
            status = self.status()
            return status["SubState"] == "running" and status["MainPID"] != after and status["MainPID"]

        return eventually(ready, PATIENCE_S)

    def journal(self):
        return self.run("sudo", "journalctl", "--unit", "smobilenet", "--output", "cat")

    def logs(self):
        return set(self.root.glob("var/lib/smobilenet/logs/*.csv"))

    def sees(self, label, earlier=()):
        """The log that says so, which is none of the `earlier` ones."""

        def found():
            return [path for path in self.logs() - set(earlier) if f",{label}," in path.read_text()]

        return eventually(found, PATIENCE_S)[0]


@pytest.fixture(scope="module")
def board(debian, bundles, bookworm_wheels, downloads, trained, private_network, tmp_path_factory):
    with closing(Board(debian, tmp_path_factory.mktemp("board") / "root")) as board:
        shutil.copytree(downloads / "smobilenet/wheels", board.home / ".cache/smobilenet/wheels")
        board.boot()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(downloads))
            board.deploy(trained)
        yield board


@pytest.fixture
def stream(board):
    """The camera. Afterwards the service and its files are removed."""
    yield Stream([as_jpeg(tinted(RED), 90)], fps=5)
    print(board.journal())
    board.run("smobilenet", "service", "remove")
    board.run("sudo", "sh", "-c", "rm -rf /var/lib/smobilenet; journalctl --rotate --vacuum-time=1us")


def install(board, stream, *options):
    board.run("smobilenet", "service", "install", "--source", stream.url, *options)
    return board.started()


def test_it_runs_with_its_options_stops_cleanly_and_is_removed(board, stream):
    (board.home / "note").write_text('#!/bin/sh\nprintf "%s\\n" "$1" "$SMOBILENET_REGION" > noted\n')
    (board.home / "note").chmod(0o755)
    stream.url = stream.url.replace("//", "//me:hunter2%24@")
    options = ("--command", shlex.join(["./note", AWKWARD]), "--log", f"{AWKWARD}/run.csv")
    pid = install(board, stream, *options, "--region", "50% d'été=0,0,1,1")
    noted = board.root / "var/lib/smobilenet/noted"
    eventually(lambda: noted.exists() and noted.read_text(), PATIENCE_S)
    assert noted.read_text().splitlines() == [AWKWARD, "50% d'été"]
    assert board.run("stat", "--format=%U", f"/proc/{pid}", "/var/lib/smobilenet").split() == ["pi", "pi"]
    video = board.run("getent", "group", "video").split(":")[2]
    assert video in board.run("grep", "Groups:", f"/proc/{pid}/status").split()
    assert stat.S_IMODE((board.root / SOURCE_FILE).stat().st_mode) == 0o600
    public = board.run("cat", f"/proc/{pid}/cmdline", f"/{UNIT_FILE}") + str(board.status())
    assert "hunter2" not in public + board.journal() and "note" not in public

    eventually(lambda: len(logged(board.home / AWKWARD)) > 3)
    board.run("sudo", "systemctl", "stop", "smobilenet")
    assert {"Result": "success", "ExecMainStatus": "0", "NRestarts": "0"}.items() <= board.status().items()
    journal = board.journal()
    assert re.search(r"\d+ frames", journal) and not re.search("Warning|Traceback|blob data", journal)
    assert journal.count(" FPS | ") == 1

    board.run("sudo", "systemctl", "start", "smobilenet")
    pid = board.started()
    assert json.loads(board.run("smobilenet", "service", "remove", "--json"))["removed"]
    assert board.status()["LoadState"] == "not-found" and board.call("test", "-e", f"/proc/{pid}").returncode
    assert not list(board.root.glob("etc/**/smobilenet*")) and noted.exists()


def test_it_comes_back_after_a_kill_and_a_hang(board, stream):
    pid = install(board, stream)
    for signal, cause in (("KILL", "signal"), ("STOP", "watchdog")):
        board.sees("red")
        earlier = board.logs()
        board.run("kill", "-s", signal, pid)
        pid = board.started(after=pid)
        assert f"Failed with result '{cause}'" in board.journal()
        board.sees("red", earlier)
    assert board.status()["NRestarts"] == "2"


def test_it_starts_at_boot_and_waits_for_its_camera(board, stream):
    install(board, stream)
    earlier = [board.sees("red")]
    board.pull_the_plug()
    stream.state = "unplugged"
    board.boot()
    pid = board.started()
    assert board.call("systemctl", "is-system-running", "--wait").stdout.strip() == "running"
    board.run("sleep", WATCHDOG_S + 5)
    assert "Waiting for the camera" in board.journal()
    stream.show([as_jpeg(tinted(BLUE), 90)])
    stream.state = "on"
    board.sees("blue", earlier)
    assert board.started() == pid


def test_stopping_it_while_it_waits_is_no_failure(board, stream):
    stream.state = "unplugged"
    install(board, stream)
    board.run("sudo", "systemctl", "stop", "smobilenet")
    assert {"ActiveState": "inactive", "Result": "success"}.items() <= board.status().items()


def test_deploy_and_rollback_restart_it(board, stream, trained, retrained, downloads, cli, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(downloads))
    install(board, stream)
    board.sees("red")
    for words, model in ((("deploy", retrained, "--board", "pi"), retrained), (("rollback",), trained)):
        earlier = board.logs()
        done = cli(words[0], board.host, *words[1:], *board.ssh_options)
        assert done.status == 0 and "The service is restarting" in done.err
        wanted = read_metadata(model / "smobilenet.tflite").checkpoint_hash[:7]
        assert wanted in board.sees("red", earlier).read_text()
