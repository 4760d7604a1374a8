"""The shipped detector against YOLO26n on every runtime, timed in turn on one thread.

bench/venv/bin/python -m benchmarks.rivals.yolo PHOTOS [CONVERTED_DETECTOR]

Ours is timed with its decoding and NMS, on the busiest of the photos. The rival is timed without its
final selection of boxes, and with untrained weights, which take the same time as trained ones.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks import publish
from benchmarks.rivals.timing import Runs, our_models, rival_runs, timed, with_statistics
from benchmarks.trained import WORK
from edge.core.pretrained import DETECTOR_FOLDER
from edge.core.results import Thresholds
from edge.imaging.loading import find_pictures, load_picture
from edge.imaging.preprocessing import preprocess, stretch
from edge.runtime.model_file import read_metadata
from training.models.network import normalise

os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(WORK.absolute()))
RIVAL, DEFAULT_SIZE = "YOLO26n", (640, 640)
PHOTOS, CALIBRATION_PHOTOS = 50, 4


@torch.no_grad()
def yolo(pictures: Sequence[np.ndarray], classes: int) -> nn.Module:
    from ultralytics.nn.tasks import DetectionModel

    network = DetectionModel("yolo26n.yaml", nc=classes, verbose=False)
    with_statistics(network, pictures)
    head = network.fuse(verbose=False).model[-1]
    head.export, head.postprocess = True, nn.Identity()
    # Makes its grid of cells, which the exports then take as a constant.
    network(normalise(torch.tensor(pictures[0][None])))
    return network


def main(folder: Path, detector: Path = DETECTOR_FOLDER) -> None:
    photos = [load_picture(path) for path in find_pictures(folder)[:PHOTOS]]
    metadata = read_metadata(detector / "smobilenet.tflite")
    runs: Runs = {}
    size, inputs = (
        (metadata.input.width, metadata.input.height),
        [preprocess(p, metadata.input) for p in photos],
    )
    for model in our_models(detector):
        busiest = max(
            inputs, key=lambda each: len(model.predict_from(each, Thresholds()).printed()[0]["detections"])
        )
        runs["S-MobileNet", size, model.runtime] = partial(model.predict_from, busiest, Thresholds())
    for its_size in (size, DEFAULT_SIZE):
        pictures = [stretch(photo, *its_size) for photo in photos[:CALIBRATION_PHOTOS]]
        files = WORK / "yolo26n-{}x{}".format(*its_size)
        runs |= rival_runs(RIVAL, partial(yolo, pictures, len(metadata.labels)), pictures, files)
    publish("yolo", timed(runs), ("ultralytics", "openvino", "ncnn"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
