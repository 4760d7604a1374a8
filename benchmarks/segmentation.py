"""What segmenters score with the default settings, and what int8 costs them.

python -m benchmarks.segmentation CAMVID TILES

The trained models are kept in bench/, so an interrupted run resumes.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from benchmarks import publish, smobilenet
from benchmarks.trained import WORK, trained
from edge.util.files import sha256
from training.tasks.detect.pretrained import DETECTOR_WEIGHTS

# By their numbers in the masks. Number 11 is void.
CAMVID_CLASSES = "sky building pole road pavement tree sign fence car pedestrian bicyclist"


def model_folder(root: Path) -> Path:
    return WORK / f"{root.name}-masks-{sha256(DETECTOR_WEIGHTS.read_bytes())[:8]}"


def after_training(name: str, root: Path, *options: object) -> dict[str, Any]:
    out = trained(root, model_folder(root), *options)
    printed = json.loads((out / "train.json").read_text())
    int8, exact = (smobilenet("evaluate", out / f"smobilenet.{kind}", root) for kind in ("tflite", "onnx"))
    return {
        "data": name,
        **{key: printed[key] for key in ("input", "val_miou", "cpu_seconds", "threads")},
        **{key: int8[key] for key in ("count", "miou", "pixel_accuracy", "per_class")},
        "float_miou": exact["miou"],
    }


def main(camvid: Path, tiles: Path) -> None:
    roads, defects = (
        after_training("CamVid test", camvid, "--ignore", 11),
        after_training("tiles test", tiles),
    )
    roads["per_class"] = dict(zip(CAMVID_CLASSES.split(), roads["per_class"].values()))
    publish("segmentation", [roads, defects])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
