"""The shipped detector against YOLO26n on every runtime, timed in turn on one thread.

bench/venv/bin/python -m benchmarks.rivals.yolo PHOTOS [CONVERTED_DETECTOR]

Ours is timed with its decoding and NMS, on the busiest of the photos. The rival is timed without its
final selection of boxes, and with untrained weights, which take the same time as trained ones.
"""

from __future__ import annotations

import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from benchmarks import publish
from benchmarks.rivals.export import export
from benchmarks.rivals.runtimes import RUNTIMES
from benchmarks.trained import WORK
from edge.core.pretrained import DETECTOR_FOLDER
from edge.core.results import Thresholds
from edge.imaging.loading import find_pictures, load_picture
from edge.imaging.preprocessing import preprocess, stretch
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.cpu import open_file
from edge.runtime.model_file import read_metadata
from training.models.network import normalise

os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(WORK.absolute()))
RIVAL, DEFAULT_SIZE = "YOLO26n", (640, 640)
PHOTOS, CALIBRATION_PHOTOS, ROUNDS, RUNS = 50, 4, 12, 3


@torch.no_grad()
def yolo(pictures: Sequence[np.ndarray], classes: int) -> nn.Module:
    from ultralytics.nn.tasks import DetectionModel

    network = DetectionModel("yolo26n.yaml", nc=classes, verbose=False)
    # Untrained statistics would shrink the activations to denormal numbers, which are slow.
    for norm in (module for module in network.modules() if isinstance(module, nn.BatchNorm2d)):
        norm.momentum = 1.0
    batch = normalise(torch.from_numpy(np.stack(pictures)))
    network.train()(batch)
    head = network.eval().fuse(verbose=False).model[-1]
    head.export, head.postprocess = True, nn.Identity()
    network(batch[:1])  # Makes its grid of cells, which the exports then take as a constant.
    return network


def rival_runs(
    photos: Sequence[Image.Image], size: tuple[int, int], classes: int
) -> dict[str, Callable[[], object]]:
    folder = WORK / "yolo26n-{}x{}".format(*size)
    pictures = [stretch(photo, *size) for photo in photos[:CALIBRATION_PHOTOS]]
    if not all((folder / file).exists() for file, _ in RUNTIMES.values()):
        export(yolo(pictures, classes), pictures, folder)
    backends = {runtime: backend(folder / file, 1) for runtime, (file, backend) in RUNTIMES.items()}
    return {runtime: partial(its.run, {"picture": pictures[0]}) for runtime, its in backends.items()}


def main(folder: Path, detector: Path = DETECTOR_FOLDER) -> None:
    photos = [load_picture(path) for path in find_pictures(folder)[:PHOTOS]]
    metadata = read_metadata(detector / "smobilenet.tflite")
    runs: dict[tuple[str, tuple[int, int], str], Callable[[], object]] = {}
    size, inputs = (
        (metadata.input.width, metadata.input.height),
        [preprocess(p, metadata.input) for p in photos],
    )
    for path in sorted((*detector.glob("*.tflite"), *detector.glob("*.onnx"))):
        model = open_file(path, RuntimeSettings(threads=1))
        busiest = max(
            inputs, key=lambda each: len(model.predict_from(each, Thresholds()).printed()[0]["detections"])
        )
        runs["S-MobileNet", size, model.runtime] = partial(model.predict_from, busiest, Thresholds())
    for its_size in (size, DEFAULT_SIZE):
        rival = rival_runs(photos, its_size, len(metadata.labels))
        runs |= {(RIVAL, its_size, runtime): run for runtime, run in rival.items()}
    times_ms: dict[object, list[float]] = {key: [] for key in runs}
    for _ in range(ROUNDS):
        for key, run in runs.items():
            run()
            for _ in range(RUNS):
                start_s = time.perf_counter()
                run()
                times_ms[key].append(1000 * (time.perf_counter() - start_s))
    rows = [
        {**dict(zip(("network", "input", "runtime"), key)), "ms": statistics.median(times_ms[key])}
        for key in runs
    ]
    publish("yolo", rows, ("ultralytics", "openvino", "ncnn"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
