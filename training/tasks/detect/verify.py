"""Comparing a converted detector's boxes and mAP with its checkpoint's."""

from __future__ import annotations

from collections.abc import Sequence

from edge.data import LabelledBox
from edge.runtime.model import Model
from edge.tasks.detect.decode import decode_for_map
from edge.tasks.detect.detections import Detections
from edge.tasks.detect.metrics import Matches, mean_average_precision
from training.tasks.detect.evaluation import IN_SHARES, matches_of, shown
from training.tasks.protocol import ConversionPhotos, Outputs, Verdict
from training.tasks.verify import bootstrapped


class DetectorReference:
    def __init__(self, checkpoint: Model, wanted: Outputs, photos: ConversionPhotos) -> None:
        self._labels, self._thresholds = checkpoint.metadata.labels, checkpoint.metadata.thresholds or []
        self._truth = [sample.boxes for sample in photos.validation]
        found = _decoded(wanted)
        self._matches = matches_of(found, self._truth, self._labels)
        self._own_map = _map(self._matches)
        self._own_boxes = [
            [LabelledBox(self._labels[n], *box) for n, box in zip(its.class_id, its.xyxy)]
            for its in shown(found, self._thresholds)
        ]

    def compare(self, got: Outputs, fault: str | None) -> Verdict:
        found = _decoded(got)
        matches = matches_of(found, self._truth, self._labels)
        (now, strict_now), (was, strict_was) = _map(matches), self._own_map
        same = Matches.joined(matches_of(shown(found, self._thresholds), self._own_boxes, self._labels))
        either = len(same.found) + len(same.class_id) - same.found.sum()
        figures: dict[str, float | None] = {
            "map50": now,
            "checkpoint_map50": was,
            "map50_95": strict_now,
            "checkpoint_map50_95": strict_was,
            "agreement": float(same.found.sum() / either) if either else None,
        }
        return bootstrapped(figures, fault, "mAP50", lambda its: _map(its)[0], self._matches, matches)


def _decoded(maps: Outputs) -> list[Detections]:
    return [decode_for_map(dict(zip(maps, one)), IN_SHARES) for one in zip(*maps.values())]


def _map(matches: Sequence[Matches]) -> tuple[float, float]:
    return mean_average_precision(Matches.joined(matches))
