"""What was stored for the detector of VOC's classes goes on with that of COCO's."""

import contextlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from edge.core.counts import Counts, Line, Parked, Zones
from edge.core.pretrained import COCO_CLASSES, VOC_TO_COCO
from edge.core.renamed import VOC_DETECTOR, renamed_in
from edge.sinks.collect import collector
from edge.sinks.collect.record import read_records
from edge.sinks.totals import TotalsFile
from tests.edge.app.test_counting import crossed
from tests.edge.sinks.web.conftest import serve  # noqa: F401
from tests.fakes import detector
from tests.helpers import eventually

VOC = ["car", *VOC_TO_COCO]
OLD, NEW = (VOC, "motorbike", VOC_DETECTOR + "0" * 48), (COCO_CLASSES, "motorcycle", "1" * 64)
OWN = (VOC, "motorbike", "2" * 64)


@pytest.fixture
def camera(serve, monkeypatch):  # noqa: F811
    @contextlib.contextmanager
    def running(model):
        detector.install_one_class(monkeypatch, *model)
        with serve("--collect", "--threads", 1, engine="fake") as page:
            yield page

    monkeypatch.setattr(collector, "is_novel", lambda frame, earlier: not earlier and "1" in frame.said)
    return running


def drive(page, wanted):
    places = iter(np.arange(0.3, 0.75, 0.03))
    page.scene.draw = lambda _: detector.scene((0, detector.square(next(places, 2), 0.5)))
    eventually(lambda: crossed(page) == wanted)


def begin(page):
    """With edits, a collected frame and one crossing."""
    page.scene.draw = lambda _: detector.scene((0, detector.square(0.3, 0.5)))
    page.json("/setup", {"action": "zone", "kind": "line", "name": "gate", "xyxy": [0.5, 0, 0.5, 1]})
    page.json("/setup", {"action": "threshold", "key": "min_score", "value": 0.6})
    eventually(lambda: page.json("/state")["to_review"] and page.json("/live")["frame"]["crossings"])
    drive(page, {"motorbike": 1})


def boxed(page):
    """What Review calls the frame, and what its download does."""
    with zipfile.ZipFile(io.BytesIO(page.ask("/photos").content)) as photos:
        coco = json.loads(photos.read("unreviewed/_annotations.coco.json"))
    names, (group,) = (
        {each["id"]: each["name"] for each in coco["categories"]},
        page.json("/review")["groups"],
    )
    return group["title"], group["frames"][0]["said"], names[coco["annotations"][0]["category_id"]]


def test_totals_history_frames_and_edits_go_on_under_the_new_names(camera, cli):
    with camera(OLD) as page:
        begin(page)
    with camera(NEW) as page:
        assert crossed(page) == {"motorcycle": 1} and page.json("/setup")["thresholds"]["min_score"] == 0.6
        assert boxed(page) == ("motorcycle", "1 motorcycle", "motorcycle")
        drive(page, {"motorcycle": 2})
    with camera(NEW) as page:
        assert crossed(page) == {"motorcycle": 2} and page.json("/history")["labels"] == ["motorcycle"]
        asked, both = "?day=all&label=motorcycle&region=gate", {"gate": {"right": {"motorcycle": 2}}}
        assert [each["label"] for each in page.json(f"/history/events{asked}")["events"]] == [
            "motorcycle"
        ] * 2
        assert page.json(f"/history/day{asked}")["crossings"] == both
        assert b"motorbike" not in page.ask("/history/events.csv?day=all").content
    assert cli("report", *Path("logs").glob("*.csv"), "--json").json["crossings"] == both
    refusal = cli("camera", "--engine", "fake", "--gpio", "17=motorbike@gate").err
    assert "That class is now called 'motorcycle'" in refusal


def test_a_users_model_with_vocs_names_keeps_them_whatever_ran_in_between(camera):
    with camera(OWN) as page:
        begin(page)
    with camera(NEW) as page:
        assert boxed(page)[0] == "motorbike"
    with camera(OWN) as page:
        assert crossed(page)["motorbike"] == 1 and "motorbike" in page.json("/history")["labels"]
        assert boxed(page) == ("motorbike", "1 motorbike", "motorbike")
    assert [each.classes for each in read_records(Path("collected"))] == [VOC]


def test_parked_objects_and_lines_that_are_away_follow_and_nothing_counts_twice():
    def opened(zones, labels):
        return contextlib.closing(TotalsFile(Path("totals.json"), "view", zones, renamed=renamed_in(labels)))

    def count(file, zones, totals, parked):
        counts = Counts(zones, [], {}, {}, totals, [], parked, file.retired)
        file.result(type("Result", (), {"counts": counts}))

    gate, sofa = Zones((Line("gate", (0, 0, 1, 1)),)), Parked("sofa", (0, 0, 1, 1), [])
    with opened(gate, VOC) as file:
        count(file, gate, {("gate", "left", "sofa"): 3, ("gate", "left", "couch"): 1}, [sofa])
    for _ in range(2):
        with opened(Zones(), COCO_CLASSES) as file:
            assert file.retired == {("line gate=0,0,1,1", "left", "couch"): 4}
            assert [each.label for each in file.parked] == ["couch"]
            count(file, Zones(), file.totals, file.parked)
    with opened(gate, [*VOC, "couch"]) as file:
        assert file.totals == {("gate", "left", "sofa"): 3, ("gate", "left", "couch"): 1}
