"""Filling pages, which ask for one of BLOCKS with `<!-- figures: NAME -->` and `<!-- end -->`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import RESULTS
from benchmarks.tables import accuracy, anomalies, detection, field_loop, live, speed
from benchmarks.tables.cells import Rows
from edge.util.table import markdown

ROOT = RESULTS.resolve().parents[1]
BLOCK = re.compile(r"^(<!-- figures: (\S+) -->\n).*?^(<!-- end -->)", re.DOTALL | re.MULTILINE)
# By the file of results that they show.
TABLES: dict[str, list[Callable[[Any], Rows]]] = {
    "unknown": [
        accuracy.headline_accuracy,
        accuracy.accuracy,
        accuracy.unknown,
        accuracy.grey,
        accuracy.left_out,
        accuracy.teaching,
    ],
    "defaults": [speed.training_time, accuracy.quantisation],
    "speed": [speed.headline_speed, speed.speed],
    "loop": [live.loop, live.loop_streams],
    "regions": [live.regions_accuracy, live.regions_speed],
    "anomalies": [anomalies.anomaly_accuracy, anomalies.anomaly_speed],
    "history": [live.history_loop, live.history_page],
    "field_loop": [field_loop.reviewing, field_loop.retraining, field_loop.collecting],
    "counting": [detection.counting],
    "detection": [detection.detectors, detection.voc_classes],
    **{
        table.__name__: [table]
        for table in (accuracy.tuning, accuracy.weights, speed.layers, speed.commands, detection.yolo)
    },
    **{table.__name__: [table] for table in (live.motion, live.page, live.reader, live.soak, live.kills)},
}


def pages() -> list[Path]:
    return [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("edge/pretrained/**/MODEL_CARD.md")]


def _block(source: str, table: Callable[[Any], Rows], results: Path) -> str:
    result = json.loads((results / f"{source}.json").read_text())
    # `reproduce` writes its figures at the top level, and describes its own hardware.
    figures = result.get("figures", result)
    hardware = (
        result.get("hardware") or f"{result['cores']} core{'s' * (result['cores'] > 1)} of {result['cpu']}"
    )
    return f"{markdown(table(figures))}\n\nMeasured on {hardware}.\n"


BLOCKS = {table.__name__: partial(_block, source, table) for source, its in TABLES.items() for table in its}
BLOCKS |= {name: partial(_block, name, accuracy.cifar) for name in ("cifar10", "cifar100")}
BLOCKS |= {
    f"{table.__name__}_{data}": partial(_block, f"rivals-{data}", table)
    for data in ("flowers", "beans")
    for table in (speed.rivals, speed.leads)
}


def filled(text: str, results: Path = RESULTS) -> str:
    def fill(match: re.Match[str]) -> str:
        return match[1] + BLOCKS[match[2]](results) + match[3]

    return BLOCK.sub(fill, text)
