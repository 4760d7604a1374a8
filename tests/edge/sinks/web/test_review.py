import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from edge.sinks.collect import collector
from edge.sinks.collect.record import read_records
from tests.edge.sinks.collect.test_collector import scene
from tests.helpers import BLUE, eventually, plate, squares, stripes, tinted


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr(collector, "LOOK_EVERY_S", 0.05)


def show(page, picture):
    """Gives the frame that is collected of it."""

    def frames():
        groups = page.json("/review")["groups"]
        return {frame["id"]: {**group, **frame} for group in groups for frame in group["frames"]}

    earlier = eventually(frames) if not list(Path("collected").glob("*.json")) else frames()
    page.scene.draw = lambda _: picture
    return eventually(lambda: [frame for name, frame in frames().items() if name not in earlier])[0]


def test_without_collect_there_is_nothing_to_review(serve):
    with serve("--web-host", "127.0.0.1") as page:
        assert page.json("/review")["collecting"] is False and "to_review" not in page.json("/state")
        assert b"--collect" in page.ask("/review/discard", {"frames": []}).content
        for path, body in (("/review", None), ("/review/picture", None), ("/review/confirm", {"frames": []})):
            assert page.ask(path, body, token=False).status == 403
            assert page.ask(path, body, Origin="http://elsewhere.example").status == 403


def test_relabelling_teaches_at_once_and_once_only_and_is_undone_in_turn(serve):
    with serve("--collect") as page:
        blue, strange = show(page, tinted(BLUE, [0, *BLUE])), show(page, stripes())
        assert (blue["suggested"], strange["reason"]) == ("blue", "unknown")
        assert page.json("/state")["shots"] == [] and page.json("/state")["to_review"] == 3
        assert Image.open(io.BytesIO(page.ask(f"/review/picture?id={blue['id']}").content)).size == (96, 72)
        request = {"frames": [strange["id"], blue["id"], strange["id"], "../gone"], "label": "<b>zebra"}
        with ThreadPoolExecutor() as pool:
            replies = pool.map(lambda _: page.json("/review/confirm", request)["done"], range(3))
        assert sorted(replies) == [0, 0, 2] and page.says("<b>zebra")
        late = page.json("/review/discard", request)
        assert (late["done"], late["waiting"]) == (0, 1) and "2 frames as <b>zebra" in late["notice"]
        page.teach("later", 1)
        (red,) = page.json("/review")["groups"][0]["frames"]
        page.json("/review/discard", {"frames": [red["id"]]})
        for waiting, shots in ((1, 3), (1, 2), (3, 0)):
            page.json("/undo", {})
            state = page.json("/state")
            assert (state["to_review"], len(state["shots"])) == (waiting, shots)
        assert not state["undo"] and page.says("unknown")
        page.json("/review/confirm", {"frames": [blue["id"], red["id"]]})
        assert sorted(label for _, label in page.json("/state")["shots"]) == ["blue", "red"]
    assert [path.stem for path in Path("collected").glob("*.jpg")] == [strange["id"]]


def test_with_the_cap_full_undo_brings_back_every_labelled_frame(serve, monkeypatch):
    def waiting():
        return {frame["id"] for group in page.json("/review")["groups"] for frame in group["frames"]}

    def flood():
        """Until several times the cap has been collected."""
        page.scene.draw = scene
        # Once the last is refused, all the others have been stored.
        novel.extend([False, *[True] * 12])
        eventually(lambda: not novel)

    novel = [True]
    monkeypatch.setattr(collector, "BURST", 1000)
    monkeypatch.setattr(collector, "is_novel", lambda *_: bool(novel) and novel.pop())
    with serve("--collect", "--cap", 0.06) as page:
        eventually(waiting)
        flood()
        page.json("/review/confirm", {"frames": list(waiting()), "label": "blue"})
        labelled = {path.read_bytes() for path in Path("taught").rglob("*.jpg")}
        flood()
        page.json("/undo", {})
        flood()
        assert labelled and page.json("/state")["shots"] == []
    assert labelled <= {path.read_bytes() for path in Path("collected").glob("*.jpg")}


def test_one_history_undoes_and_redoes_every_kind_of_change_in_turn(serve):
    def seen():
        state = page.json("/state")
        return [state["shots"], state["saved"], state["to_review"], page.json("/setup")["thresholds"]["ood"]]

    with serve("--collect") as page:
        frame = show(page, stripes())["id"]
        page.json("/save", {})
        states = [seen()]
        for path, body in (
            ("/teach", {"label": "blue"}),
            ("/setup", {"action": "threshold", "key": "ood", "value": 1.01}),
            ("/review/confirm", {"frames": [frame], "label": "zebra"}),
            ("/forget", {"name": page.json("/saved?count=1")["photos"][0]["name"]}),
            ("/move", {"shots": ["colours/blue/00001.jpg"], "label": "Zebra"}),
            ("/review/return", {"shots": ["colours/zebra/00001.jpg"]}),
        ):
            page.json(path, body)
            states.append(seen())
            assert states[-1] != states[-2]
        for path, wanted in (("/undo", states[-2::-1]), ("/redo", states[1:])):
            for state in wanted:
                page.json(path, {})
                assert seen() == state


def test_a_bad_request_changes_nothing(serve):
    with serve("--collect") as page:
        frames = [show(page, stripes())["id"]]
        for body in ({}, {"frames": frames[0]}, {"frames": [[]]}, {"frames": frames, "label": "unknown"}):
            assert page.ask("/review/confirm", body).status == 400
        assert page.ask("/review/picture?id=../smobilenet").status == 404
        state = page.json("/state")
        assert (state["to_review"], state["shots"], state["undo"]) == (2, [], None)


def test_an_anomaly_model_learns_that_one_is_fine_and_keeps_a_defect(serve, inspector):
    with serve("--collect", engine=inspector / "smobilenet.tflite") as page:
        stained = show(page, plate(100, stain=True))
        listed = page.json("/review")
        assert (stained["suggested"], listed["labels"]) == ("defect", ["good", "defect"])
        assert page.ask("/review/confirm", {"frames": [stained["id"]], "label": "dent"}).status == 400
        page.json("/review/confirm", {"frames": [stained["id"]]})
        assert page.json("/state")["shots"] == [] and read_records(Path("collected"))[-1].label == "defect"
        page.json("/undo", {})
        page.json("/review/confirm", {"frames": [stained["id"]], "label": "good"})
        assert page.says("good") and page.json("/state")["shots"][0][1] == "fine"
        page.json("/review/return", {"shots": [page.json("/state")["shots"][0][0]]})
        (group,) = [each for each in page.json("/review")["groups"] if each["refused"]]
        assert page.says("defect") and group["suggested"] is None


@pytest.mark.parametrize("model", ["detector", "segmenter"])
def test_boxes_and_masks_are_shown_and_confirmed_as_they_are(serve, request, model):
    with serve("--collect", engine=request.getfixturevalue(model) / "smobilenet.tflite") as page:
        frame = show(page, squares(1)[0])
        assert frame["suggested"] is None and page.json("/review")["labels"] == []
        pictures = [page.ask(f"/review/picture?id={frame['id']}&full=1{q}") for q in ("", "&plain=1")]
        assert pictures[0].content != pictures[1].content
        assert page.ask("/review/confirm", {"frames": [frame["id"]], "label": "red"}).status == 400
        assert page.json("/review/confirm", {"frames": [frame["id"]]})["done"] == 1
        assert page.json("/state")["undo"]
    assert Path("collected", f"{frame['id']}.jpg").exists()
    with serve("--collect", engine=request.getfixturevalue(model) / "smobilenet.tflite") as page:
        assert [each["id"] for each in page.json("/review?confirmed=5")["confirmed"]] == [frame["id"]]
        page.json("/review/return", {"frames": [frame["id"]]})
        (group,) = [each for each in page.json("/review")["groups"] if each["refused"]]
        assert [each["id"] for each in group["frames"]] == [frame["id"]]
