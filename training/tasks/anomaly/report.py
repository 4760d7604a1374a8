"""An anomaly model's training report, with the maps of the photos that matter most."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np
from PIL import ImageOps

from edge.core.frame import Frame
from edge.data import Sample
from edge.pipeline.result import Item, Result
from edge.report.chart import Line, chart, legend
from edge.report.markup import box, figure, table, tag
from edge.sinks.overlay import draw_result
from edge.tasks.anomaly.evaluation import rows
from edge.tasks.anomaly.learning import Learned
from edge.tasks.anomaly.memory import GOOD
from edge.tasks.anomaly.prediction import Inspection
from edge.util.table import aligned
from training.data.dataset import Dataset
from training.tasks.report import Report, gallery

SHOWN_PHOTOS, PICTURE_SIZE = 6, (440, 330)
RATES = (0.01, 0.02, 0.05, 0.1, 0.2)


def training_report(data: Dataset, learned: Learned, unseen: Collection[np.ndarray]) -> Report:
    """`unseen` has the features of the good validation photos."""
    findings, scores = learned.findings(), rows(learned.figures)
    if unseen:
        alarms = sum(learned.memory.map(features).max() > 1 for features in unseen)
        findings.append(f"It calls {alarms} of the {len(unseen)} unseen good validation photos defects.")
    text = aligned(scores) if learned.figures["defects"] else None
    return Report(
        data, learned.as_json(), text, scores, findings, learned.warnings(), _sections(data, learned)
    )


def _sections(data: Dataset, learned: Learned) -> Iterator[str]:
    scores, memory = learned.scores, learned.memory
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    good, defects = ([p for p in ranked if (p.target == GOOD) == kind] for kind in (True, False))
    found, missed = ([p for p in defects if (scores[p] > 1) == kind] for kind in (True, False))

    def spread(photos: list[Sample]) -> list[Sample]:
        return photos[:: max(1, len(photos) // SHOWN_PHOTOS)]

    def share_above(photos: list[Sample], score: float) -> float:
        return float(np.mean([scores[photo] > score for photo in photos]))

    kinds = {name: photos for name, photos in (("good", good), ("defects", defects)) if photos}
    steps = np.linspace(0, min(max(scores.values()), 3), 100).tolist()
    lines = [
        Line([(score, 100 * share_above(photos, score)) for score in steps]) for photos in kinds.values()
    ]
    thresholds = {rate: memory.threshold_for(rate) / memory.threshold for rate in RATES}
    trade = [
        [f"{rate:.0%}", f"{score:.2f}", f"{share_above(defects, score):.0%}" if defects else "-"]
        for rate, score in thresholds.items()
    ]
    yield tag("p", "Each good photo was scored by a model that had seen neither it nor its near-duplicates.")
    yield box(
        "charts", [box("chart", [chart("% of photos above a score", "score", lines), legend([*kinds])])]
    )
    yield tag("h2", "Other thresholds")
    yield tag("p", "Give --false-alarms to the camera to use one. It needs no new training.")
    yield table([["--false-alarms", "threshold", "defects found"], *trade])
    strange = "If one shows a defect, move it away and train again. If it is good, add more like it."
    for heading, photos, advice in (
        ("The strangest good photos", good, strange),
        ("Defects that it finds", spread(found), "Check that each mark lies on the defect."),
        ("Defects that it misses", spread(missed), "A larger --size finds smaller defects."),
    ):
        yield from gallery(heading, advice, "", (_picture(data, learned, p) for p in photos[:SHOWN_PHOTOS]))


def _picture(data: Dataset, learned: Learned, photo: Sample) -> str:
    source, seen = data.inputs.source(photo.path), Inspection(learned.maps[photo], 1, learned.scores[photo])
    picture = ImageOps.contain(source, PICTURE_SIZE)
    drawn = ImageOps.pad(
        draw_result(picture, Result.of(Item(Frame(picture, 0), seen))), PICTURE_SIZE, color="#eee"
    )
    return figure(drawn, seen.caption(), f"{photo.target}: {photo.path.name}")
