"""Filling pages, which ask for one of BLOCKS with `<!-- figures: NAME -->` and `<!-- end -->`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import RESULTS
from benchmarks.tables import (
    accuracy,
    anomalies,
    detection,
    faces,
    few_labels,
    field_loop,
    headline,
    live,
    segmentation,
    speed,
)
from benchmarks.tables.cells import Rows
from edge.util.table import markdown

ROOT = RESULTS.resolve().parents[1]
BLOCK = re.compile(r"^(<!-- figures: (\S+) -->\n).*?^(<!-- end -->)", re.DOTALL | re.MULTILINE)
# By the files of results that they show.
TABLES: dict[str, list[Callable[..., Rows]]] = {
    "unknown detection segmentation anomalies": [headline.headline_accuracy],
    "rivals-flowers yolo lraspp anomalies": [headline.headline_speed],
    "unknown": [accuracy.accuracy, accuracy.grey, accuracy.left_out, accuracy.teaching],
    "defaults": [speed.training_time],
    "loop": [live.loop, live.loop_streams],
    "few_labels": [few_labels.few_labels, few_labels.teacher_labels],
    "history field_loop regions page": [live.feature_costs],
    "anomalies": [anomalies.anomaly_accuracy, anomalies.anomaly_speed],
    "field_loop": [field_loop.retraining],
    "review": [field_loop.reviewing],
    "segmentation": [segmentation.segmenters, segmentation.camvid_classes, segmentation.tile_defects],
    "lraspp": [segmentation.lraspp],
    "same_file": [detection.same_file],
    "imx500": [detection.imx500],
    "faces": [faces.faces, faces.face_groups],
    "face_student": [faces.face_student],
    "cameras folders": [live.several],
    "naming": [detection.naming],
    "counting": [detection.counting],
    "tracking": [detection.tracking, detection.tracking_time],
    "detection": [detection.detectors, detection.voc_classes],
    **{table.__name__: [table] for table in (accuracy.weights, speed.commands, detection.yolo)},
    **{table.__name__: [table] for table in (live.soak, live.soak_cameras, live.kills)},
}


def pages() -> list[Path]:
    return [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("edge/pretrained/**/MODEL_CARD.md")]


def _hardware(result: dict[str, Any]) -> str:
    return result.get("hardware") or f"{result['cores']} core{'s' * (result['cores'] > 1)} of {result['cpu']}"


def _block(sources: str, table: Callable[..., Rows], results: Path) -> str:
    """The table takes the figures of each file that `sources` names."""
    read = [json.loads((results / f"{source}.json").read_text()) for source in sources.split()]
    # `reproduce` writes its figures at the top level, and describes its own hardware.
    rows = table(*(result.get("figures", result) for result in read))
    hardware = " and ".join(dict.fromkeys(map(_hardware, read)))
    # Results that an earlier release gave are marked with it, until a new run replaces their file.
    releases = [result["release"] for result in read if "release" in result]
    partly = "partly " * (len(releases) < len(read))
    release = f", {partly}with release {min(releases)}" if releases else ""
    return f"{markdown(rows)}\n\nMeasured on {hardware}{release}.\n"


BLOCKS = {table.__name__: partial(_block, source, table) for source, its in TABLES.items() for table in its}
BLOCKS |= {name: partial(_block, name, accuracy.cifar) for name in ("cifar10", "cifar100")}
for data in ("flowers", "beans", "birds"):
    BLOCKS[f"rivals_{data}"] = partial(_block, f"rivals-{data}", speed.rivals)


def filled(text: str, results: Path = RESULTS) -> str:
    def fill(match: re.Match[str]) -> str:
        return match[1] + BLOCKS[match[2]](results) + match[3]

    return BLOCK.sub(fill, text)
