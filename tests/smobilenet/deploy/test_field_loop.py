"""From training to the field and back, over a real sshd."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.edge.sinks.web.conftest import Page
from tests.helpers import stripes
from tests.sshd import serving_ssh


def write_stripes(folder, seeds):
    folder.mkdir(parents=True)
    for seed in seeds:
        stripes((20, 120 + 9 * seed, 40), 2 * seed).rotate(25 * seed).save(folder / f"{seed}.png")
    return folder


@pytest.mark.slow
@pytest.mark.usefixtures("empty_wheels")
def test_a_model_learns_from_what_its_board_collected(cli, board, trained, colours, tmp_path):
    home = Path(board["HOME"])
    camera = [
        home / ".local/bin/smobilenet",
        "camera",
        "--source",
        write_stripes(tmp_path / "field", range(8)),
    ]
    camera += ["--collect", "--taught-root", tmp_path / "usb stick"]

    def run_camera():
        done = subprocess.run([*camera, "--events"], cwd=home, env=board, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return {json.loads(line)["label"] for line in done.stdout.splitlines()} - {None}, done.stderr

    @contextlib.contextmanager
    def page():
        words = [*camera, "--web", "--web-port", "0"]
        with subprocess.Popen(words, cwd=home, env=board, stderr=subprocess.PIPE, text=True) as running:
            try:
                yield Page(
                    next(m[0] for line in running.stderr if (m := re.search(r"http://\S+", line))), None
                )
            finally:
                running.terminate()
                running.communicate()

    with serving_ssh(tmp_path, {**board, "PATH": "/usr/bin:/bin"}) as options:
        remote = ("127.0.0.1", *options)
        assert cli("fetch", *remote).refused("smobilenet deploy")
        assert cli("deploy", "127.0.0.1", trained, *options, "--board", "pi").status == 0
        assert cli("fetch", *remote, "--folder", "it's; gone").refused("no folder it's; gone")
        assert "leaf" not in run_camera()[0]
        with page() as served:
            *frames, left = (
                each["id"] for group in served.json("/review")["groups"] for each in group["frames"]
            )
            assert (
                served.json("/review/confirm", {"frames": frames, "label": "leaf"})["done"] == len(frames) > 2
            )
            assert served.says("leaf")

        fetched = cli("fetch", *remote, "--json").json
        assert fetched["labelled"] == len(frames) and list(Path("fetched/unreviewed").glob(f"{left}*"))
        assert "nothing new" in cli("fetch", *remote).out
        assert cli("train", colours, "fetched", "--out", "new", "--epochs", 0, "--size", 64).status == 0
        assert cli("convert", "new/smobilenet.pt").status == 0
        write_stripes(tmp_path / "later/leaf", range(8, 15))
        shutil.copytree(colours / "red", "later/red")
        against = cli("evaluate", "new", "later", "--against", trained, "--json").json["against"]
        assert against["new"] > against["old"] and {each["label"] for each in against["changed"]} == {"leaf"}

        assert cli("deploy", "127.0.0.1", "new", *options, "--board", "pi").status == 0
        labels, said = run_camera()
        assert "leaf" in labels and f"trained on {len(frames)} of the shots" in said and "Taught" not in said
        assert cli("rollback", *remote).status == 0
        labels, said = run_camera()
        assert "leaf" in labels and "Taught from" in said
        assert cli("fetch", *remote, "--json").json["labelled"] == len(frames)
