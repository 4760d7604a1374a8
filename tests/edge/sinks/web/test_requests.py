import csv
import io
import os
import shutil
import socket
import stat
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from edge.core.pretrained import PRETRAINED_FOLDER
from edge.runtime.model import Model
from edge.sinks.web import view
from smobilenet import Classifier
from tests.helpers import BLUE, RED, eventually, rows, stripes, tinted, write_classes

AWKWARD = '../<b>=é/"x".'


def test_other_sites_cannot_drive_it(serve):
    with serve() as page:
        own = f"http://127.0.0.1:{page.port}"
        assert page.address == own + "/" and page.ask("/hold", {}, Origin=own).status == 200
        assert page.ask("/", Host=f"localhost:{page.port}").status == 200
        for headers in (
            {"Host": "rebound.example"},
            {"Origin": "http://elsewhere.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec_Fetch_Site": "cross-site"},
        ):
            assert page.ask("/live", **headers).status == page.ask("/hold", {}, **headers).status == 403
        assert page.ask("/teach", {"label": "a"}, Content_Type="text/plain").status == 403
        assert "frame-ancestors 'none'" in page.ask("/").headers["Content-Security-Policy"]
    assert not Path("taught").exists()


def test_on_the_network_everything_needs_the_token_which_outlasts_a_restart(serve, capfd):
    with serve("--web-host", "127.0.0.1") as page:
        for path in (
            "/",
            "/live",
            "/state",
            "/download",
            "/shot?name=a",
            "/live?token=%C3%A9",
            "/status",
            "/setup",
            "/saved?count=1",
            "/photo?name=a",
        ):
            assert page.ask(path, token=False).status == 403
        for path in ("/hold", "/save", "/teach", "/delete", "/undo", "/imagenet", "/setup", "/forget"):
            assert page.ask(path, {}, token=False).status == 403
        assert page.ask("/").status == 200 and page.ask("/", Host="rebound.example").status == 403
    said, token = capfd.readouterr().err, page.address.partition("token=")[2]
    assert page.address in said and "█" in said and len(token) >= 20
    assert stat.S_IMODE(Path(os.environ["XDG_CONFIG_HOME"], "smobilenet/web-token").stat().st_mode) == 0o600
    assert all(token.encode() not in path.read_bytes() for path in Path("logs").rglob("*.*"))
    with serve("--web-host", "127.0.0.1") as again:
        assert again.address.endswith(token)


def test_a_port_in_use_is_explained(cli, models, colours):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cli("camera", "--source", colours, "--web", "--web-port", taken.getsockname()[1]).refused(
            "--web-port"
        )


def test_nothing_is_encoded_for_nobody_or_for_a_viewer_that_stalls(serve, monkeypatch):
    encoded, described = [], view.described
    monkeypatch.setattr(view, "described", lambda *arguments: encoded.append(1) or described(*arguments))
    with serve("--log", "a.csv") as page, socket.create_connection(("127.0.0.1", page.port)) as stalled:
        stalled.sendall(b"GET /live HTTP/1.1\r\nHost: localhost\r\n\r\nGET /live HTTP/1.1\r\nHo")
        assert stalled.recv(12) == b"HTTP/1.1 200"
        count, seconds = len(encoded), len(rows("a.csv"))
        eventually(lambda: len(rows("a.csv")) > seconds + 1)
        assert len(encoded) == count and int(rows("a.csv")[-1]["frames"]) > 0
        assert eventually(lambda: page.json("/live")["frame"]["heat"]) and len(encoded) > count


def test_a_silent_camera_shows_no_old_picture_and_gives_no_shot(serve):
    with serve() as page:
        page.scene.draw = lambda _: None
        eventually(lambda: page.json("/live")["frame"] is None)
        assert page.ask("/teach", {"label": "a"}).status == 400


def test_the_saved_photo_is_the_one_that_was_held(serve):
    with serve() as page:
        page.says("red")
        held = page.json("/hold", {})["held"]
        page.scene.draw = lambda _: stripes()
        page.says("unknown")
        page.json("/save", {"held": held, "note": "=cmd|' /C calc'!A0, é"})
        page.json("/save", {})
        archive = zipfile.ZipFile(io.BytesIO(page.ask("/download").content))
    first, second = csv.DictReader(io.StringIO(archive.read("answers.csv").decode("utf-8-sig")))
    assert (first["label"], first["note"], second["label"]) == ("red", "'=cmd|' /C calc'!A0, é", "unknown")
    assert set(archive.namelist()) == {first["file"], second["file"], "answers.csv"}


def test_a_taught_class_is_known_at_once_and_after_a_restart_and_can_be_trained(cli, serve, models):
    deployed = (models / "smobilenet.tflite").read_bytes()
    with serve() as page:
        page.teach("red", 3)
        page.scene.draw = lambda number: stripes(seed=number)
        page.says("unknown")
        page.teach(AWKWARD)
        page.says(AWKWARD)
        page.scene.draw = lambda _: tinted(BLUE, [0, *BLUE])
        page.says("blue")
    for damage in (
        lambda: None,
        lambda: Path("taught/colours/taught.json").write_text('{"format_version": 1'),
    ):
        damage()
        stripes().save("s.png")
        assert (
            AWKWARD
            in cli(
                "camera", "--engine", "smobilenet.tflite", "--source", "s.png", "--no-log"
            ).err.splitlines()[-1]
        )
    assert (models / "smobilenet.tflite").read_bytes() == deployed
    assert cli("train", "taught", "--out", "full", "--size", 32, "--epochs", 0, "--json").json["classes"] == [
        AWKWARD,
        "red",
    ]


def test_delete_undo_and_correct(serve):
    with serve() as page:
        page.scene.draw = lambda number: stripes(seed=number)
        page.says("unknown")
        page.teach("zebra")
        page.says("zebra")
        shots = [name for name, _ in page.json("/state")["shots"]]
        assert page.ask(f"/shot?name={quote(shots[0])}").content.startswith(b"\xff\xd8")
        page.json("/delete", {"shots": [*shots, "../../smobilenet.pt"]})
        page.says("unknown")
        page.json("/undo", {})
        page.says("zebra")
        page.json("/undo", {})
        page.says("unknown")
        assert page.ask("/undo", {}).status == 400 and Path("smobilenet.pt").exists()

        page.scene.draw = lambda _: tinted(RED, [0, *RED])
        page.says("red")
        assert (
            page.json("/teach", {"label": " Blue ", "held": page.json("/hold", {})["held"]})["label"]
            == "blue"
        )
        page.says("blue")


def test_on_pretrained_a_correction_changes_that_answer_alone_and_outlasts_a_restart(serve):
    def of_stripes():
        page.scene.draw = lambda _: stripes()
        return eventually(lambda: page.json("/live")["frame"]["top"][0][0] == best)

    engine = PRETRAINED_FOLDER / "smobilenet.tflite"
    with Classifier(engine) as plain:
        best = plain.classify(stripes()).label
    with serve(engine=engine) as page:
        assert (
            page.json("/teach", {"label": "Banana", "held": page.json("/hold", {})["held"]})["label"]
            == "banana"
        )
        page.says("banana")
        assert of_stripes()
    with serve(engine=engine) as page:
        page.says("banana")
        assert of_stripes() and page.json("/state")["class_count"] == 1000


def test_on_pretrained_ones_own_classes_are_a_choice_that_can_be_taken_back(serve, capfd):
    def has_classes(count):
        return eventually(lambda: page.json("/state")["class_count"] == count)

    with serve(engine="pretrained") as page:
        assert page.ask("/imagenet", {"keep": False}).status == 400
        page.teach("wall", 2)
        assert page.says("wall") and has_classes(1001)
        page.json("/imagenet", {"keep": False})
        page.scene.draw = lambda _: stripes()
        assert page.says("unknown") and has_classes(1) and "ImageNet" not in page.json("/state")["model"]
        page.json("/undo", {})
        assert has_classes(1001)
        page.json("/imagenet", {"keep": False})
        assert has_classes(1) and "without ImageNet's" in capfd.readouterr().err
    with serve(engine="pretrained") as page:
        assert has_classes(1)
        page.json("/imagenet", {"keep": True})
        assert has_classes(1001)
        page.json("/imagenet", {"keep": False})
        page.json("/delete", {"shots": [name for name, _ in page.json("/state")["shots"]]})
        assert has_classes(1000)
        page.teach("zebra crossing", 1)
        assert has_classes(1001)


def test_a_held_picture_is_saved_and_taught_once(serve):
    with serve() as page:
        body = {"held": page.json("/hold", {})["held"], "label": "blue"}
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda path: page.json(path, body), ["/save", "/teach"] * 2))
        state = page.json("/state")
        assert state["saved"] == len(state["shots"]) == 1


def test_two_holds_at_once_are_two_steps(serve):
    with serve() as page:
        for label in "ab" * 4:
            page.json("/teach", {"label": label, "step": label})
            time.sleep(0.05)
        page.json("/undo", {})
        assert {label for _, label in page.json("/state")["shots"]} == {"a"}
        page.json("/undo", {})
        assert page.json("/state")["shots"] == [] and not page.json("/state")["undo"]


def test_undoing_a_deletion_embeds_nothing_again(serve, monkeypatch):
    with serve() as page:
        page.scene.draw = lambda number: stripes(seed=number)
        page.says("unknown")
        page.teach("zebra")
        page.teach("other", 1)
        eventually(lambda: not page.json("/live")["learning"])
        page.json("/delete", {"shots": [name for name, _ in page.json("/state")["shots"]]})
        page.says("unknown")
        monkeypatch.delattr("edge.tasks.shots.store.preprocess")
        page.json("/undo", {})
        eventually(lambda: page.json("/state")["class_count"] == 4)


@pytest.mark.parametrize("wired", ["red", "unknown"])
def test_a_model_that_cannot_fire_the_triggers_is_not_swapped_in(serve, capfd, wired):
    with serve("--only", wired, "--snapshots", "seen") as page:
        shutil.copy(PRETRAINED_FOLDER / "smobilenet.tflite", ".")
        eventually(lambda: f"is refused. It cannot say {wired!r}" in capfd.readouterr().err)
        assert page.says("red") and page.json("/state")["class_count"] == 2


def test_a_file_from_teach_keeps_what_the_page_taught(cli, serve):
    write_classes(Path("more"), {"grey": (120, 120, 120)}, 5)
    assert cli("teach", "smobilenet.tflite", "more", "--out", "new.tflite").status == 0
    with serve("--only", "zebra", "--snapshots", "seen") as page:
        page.scene.draw = lambda number: stripes(seed=number)
        page.says("unknown")
        page.teach("zebra")
        shutil.copy("new.tflite", "smobilenet.tflite")
        eventually(lambda: page.json("/state")["class_count"] == 4)
        page.says("zebra")
        page.json("/undo", {})
        page.says("unknown")


def test_bad_requests_get_a_reason(serve):
    with serve() as page:
        for body in (
            {"label": ""},
            {"label": "a\nb"},
            {"label": "x" * 300},
            {"label": "Unknown"},
            {"label": 1},
            [1],
        ):
            assert page.ask("/teach", body).status == 400
        for path in ("/shot?name=../../smobilenet.pt", "/photo?name=../smobilenet.pt", "/live?after=x"):
            assert page.ask(path).status == 400
        assert page.ask("/forget", {"name": "../smobilenet.pt"}).status == 400
        assert page.ask("/save", {"held": "gone"}).status == 400 and page.ask("/static/no.js").status == 404


def test_no_json_causes_a_server_error(serve):
    nested = [b"[" * depth + b"]" * depth for depth in (900, 200_000)]
    paths = ("setup", "hold", "save", "teach", "delete", "undo", "history/delete", "review/confirm")
    huge = {"action": "threshold", "key": "ood", "value": 10**400}
    with serve("--collect", "--max-fps", 2) as page:
        for path in paths:
            for body in (*nested, b'{"a":' * 100_000 + b"1" + b"}" * 100_000, b"\xff", b"null"):
                assert page.ask(f"/{path}", body).status == 400
        assert page.ask("/setup", huge).status == page.ask("/hold", {"region": "\ud800"}).status == 400


def test_a_replaced_model_is_closed(serve, retrained, monkeypatch):
    closed, close = [], Model.close
    monkeypatch.setattr(Model, "close", lambda model: (closed.append(model.name), close(model)))
    with serve("--threads", 1) as page:
        page.says("red")
        first = eventually(lambda: page.json("/live")["rows"])[-1]["model"]
        closed.clear()
        shutil.copy(retrained / "smobilenet.tflite", ".")
        eventually(lambda: first in closed)


def test_a_replaced_model_is_checked_and_then_swapped_in(serve, retrained, capfd):
    def model():
        return page.json("/live")["rows"][-1:] and page.json("/live")["rows"][-1]["model"]

    with serve() as page:
        page.scene.draw = lambda number: stripes(seed=number)
        page.says("unknown")
        page.teach("zebra")
        first = eventually(lambda: "taught" in (name := model()) and name)
        Path("smobilenet.tflite").write_bytes((retrained / "smobilenet.tflite").read_bytes()[:-999])
        eventually(lambda: "is kept" in capfd.readouterr().err)
        time.sleep(0.1)
        assert model() == first
        shutil.copy(retrained / "smobilenet.tflite", ".")
        eventually(lambda: model() != first)
        page.says("zebra")
