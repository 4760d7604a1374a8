"""What detectors score with the default settings, and what int8 costs them.

python -m benchmarks.detection VOC2007_TEST WILDLIFE BCCD

The trained models are kept in bench/, so an interrupted run resumes.
"""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks import publish, smobilenet
from benchmarks.trained import WORK, trained
from edge.core.pretrained import DETECTOR_FOLDER
from edge.imaging.loading import load_picture
from edge.runtime.model_file import read_metadata
from edge.util.files import sha256
from training.tasks.detect.pretrained import DETECTOR_WEIGHTS


def scored(name: str, int8: Path, exact: Path, data: Path) -> dict[str, Any]:
    kept = WORK / f"scores-{sha256(int8.read_bytes())[:8]}-{data.name}.json"
    if not kept.exists():
        kept.write_text(json.dumps([smobilenet("evaluate", file, data) for file in (int8, exact)]))
    (scores, unrounded), spec = json.loads(kept.read_text()), read_metadata(int8).input
    figures = {key: scores[key] for key in ("count", "map50", "map50_95", "precision", "recall", "per_class")}
    return {"data": name, "input": [spec.width, spec.height], **figures, "float_map50": unrounded["map50"]}


def after_training(name: str, root: Path, split: str = "") -> dict[str, Any]:
    """Without a `split`, it is scored on the set's test pictures."""
    out = trained(root, WORK / f"{root.name}-{sha256(DETECTOR_WEIGHTS.read_bytes())[:8]}")
    printed = json.loads((out / "train.json").read_text())
    row = scored(name, out / "smobilenet.tflite", out / "smobilenet.onnx", root / split)
    return {**row, "train_seconds": printed["seconds"], "threads": printed["threads"]}


def in_grey(root: Path) -> Path:
    def copy(source: str, target: str) -> None:
        if source.endswith(".jpg"):
            load_picture(Path(source)).convert("L").save(target, quality=95)
        else:
            shutil.copy(source, target)

    if not (folder := WORK / f"{root.name}-grey").exists():
        Path(shutil.copytree(root, WORK / "greying", copy_function=copy, dirs_exist_ok=True)).rename(folder)
    return folder


def shipped(name: str, data: Path) -> dict[str, Any]:
    return scored(name, DETECTOR_FOLDER / "smobilenet.tflite", DETECTOR_FOLDER / "smobilenet.fp16.onnx", data)


def main(voc_test: Path, wildlife: Path, bccd: Path) -> None:
    sets = ("wildlife valid", wildlife, "valid"), ("BCCD test", bccd, "")
    WORK.mkdir(exist_ok=True)
    figures = {
        "shipped": shipped("VOC2007 test", voc_test),
        "shipped_grey": shipped("VOC2007 test in grey", in_grey(voc_test)),
        "trained": [after_training(*each) for each in sets],
    }
    publish("detection", figures)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
