"""Train on one day, run on another, review forty frames, train again, and score both models on other days.

python -m benchmarks.field_loop PARKING CLIP [--work DIR]

PARKING holds `frames.csv`, `frames/` and `spaces/`. Its publisher's labels stand in for the reviewer.
On CLIP, the CPU time of a frame is measured with and without --collect.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from PIL import Image

from benchmarks import command, publish, smobilenet
from benchmarks.regions import write_config
from benchmarks.review import page
from benchmarks.trained import WORK, trained
from edge.sinks.collect.record import read_records

TRAIN_DAY, RUN_DAY, SCORE_DAYS = "2013-02-22", "2013-04-15", ("2013-03-19", "2013-03-09")
REVIEWED, ROUNDS = 40, 3


def crops_of(day: str, root: Path, work: Path) -> Path:
    for crop in root.glob(f"spaces/*/*/{day}_*"):
        (work / day / crop.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(crop, work / day / crop.parent.name)
    return work / day


def collect_and_review(model: Path, root: Path, board: Path) -> dict[str, Any]:
    rows = csv.DictReader((root / "frames.csv").read_text().splitlines())
    spaces = [row for row in rows if row["frame"].startswith(RUN_DAY)]
    (board / "frames").mkdir(parents=True)
    for name in {row["frame"] for row in spaces}:
        shutil.copy(root / "frames" / name, board / "frames")
    config = write_config(
        spaces, Image.open(root / "frames" / spaces[0]["frame"]).size, board / "spaces.toml"
    )
    words = command("camera", "--engine", model, "--config", config, "--source", "frames", "--collect")
    subprocess.check_call(words, cwd=board, stdout=subprocess.DEVNULL)
    labels = {(row["frame"], row["space"]): row["label"] for row in spaces}
    records = read_records(board / "collected")
    truth = {each.name: labels[str(each.source_file), str(each.region)] for each in records}
    wrong = {each.name for each in records if each.suggested != truth[each.name]}
    with page(words, board) as ask:
        listed = ask("/review")
        groups = [[frame["id"] for frame in group["frames"]] for group in listed["groups"]]
        first = set([name for group in groups for name in group][:REVIEWED])
        reviewed = list(filter(None, ([name for name in group if name in first] for group in groups)))
        for group in reviewed:
            for label in sorted({truth[name] for name in group}):
                ask("/review/confirm", {"frames": [n for n in group if truth[n] == label], "label": label})
    return {
        "crops": len(spaces),
        "collected": {"frames": len(records), "wrong": len(wrong)},
        "reviewed": {"frames": len(first), "wrong": len(wrong & first)},
    }


def gain(new: Path, old: Path, crops: Path) -> dict[str, Any]:
    against = smobilenet("evaluate", new, crops, "--against", old)["against"]
    return {key: value for key, value in against.items() if key not in ("model", "changed")}


def cost(engine: str, clip: Path) -> dict[str, Any]:
    """The whole process's CPU time, so it includes the start and the collector's own thread."""
    times: dict[str, list[float]] = {"without_ms": [], "with_ms": []}
    for key in [*times] * ROUNDS:
        with tempfile.TemporaryDirectory() as folder:
            options, before = ["--collect", folder] * (key == "with_ms"), os.times()
            run = smobilenet(
                "camera", "--engine", engine, "--source", clip, "--threads", 1, "--no-log", *options
            )
            times[key].append(1000 * (sum(os.times()[2:4]) - sum(before[2:4])) / run["frames"])
            kept = len(read_records(Path(folder)))
    return {"frames": run["frames"], "kept": kept, **{key: median(its) for key, its in times.items()}}


def main(root: Path, clip: Path, work: Path) -> None:
    data, board, fetched = crops_of(TRAIN_DAY, root, work), work / "board", work / "fetched"
    old = trained(data, work / "old") / "smobilenet.tflite"
    if not (work / "review.json").exists():
        shutil.rmtree(board, ignore_errors=True)
        (work / "review.json").write_text(json.dumps(collect_and_review(old, root, board)))
    smobilenet("fetch", "--folder", board, "--out", fetched)
    new = trained([data, fetched], work / "new") / "smobilenet.tflite"
    figures = {
        **json.loads((work / "review.json").read_text()),
        "days": {day: gain(new, old, crops_of(day, root, work)) for day in SCORE_DAYS},
        "cost": {engine: cost(engine, clip) for engine in ("pretrained", "pretrained-detector")},
    }
    publish("field_loop", figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parking", type=Path)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--work", type=Path, default=WORK, help="where trained models are kept and reused")
    arguments = parser.parse_args()
    main(arguments.parking, arguments.clip, arguments.work.absolute() / "field-loop")
