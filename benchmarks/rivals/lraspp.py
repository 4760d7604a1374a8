"""A segmenter against torchvision's LR-ASPP MobileNetV3 on every runtime, timed in turn on one thread.

bench/venv/bin/python -m benchmarks.rivals.lraspp PHOTOS CONVERTED_SEGMENTER

Ours is timed with its decoding. The rival is timed with untrained weights and no decoding, both as
torchvision builds it and without its last step, which enlarges the logits from a stride of 8.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torchvision.models.segmentation import lraspp_mobilenet_v3_large

from benchmarks import publish
from benchmarks.rivals.timing import Runs, our_models, rival_runs, timed, with_statistics
from benchmarks.trained import WORK
from edge.core.frame import ModelInput
from edge.core.results import Thresholds
from edge.imaging.loading import find_pictures, load_picture
from edge.imaging.preprocessing import preprocess
from edge.runtime.model import Model

CALIBRATION_PHOTOS = 4


class LrAspp(nn.Module):
    def __init__(self, classes: int, whole: bool) -> None:
        super().__init__()
        self.network = lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=classes)
        self.whole = whole

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x)["out"] if self.whole else self.network.classifier(self.network.backbone(x))


def lraspp(classes: int, whole: bool, pictures: Sequence[np.ndarray]) -> nn.Module:
    return with_statistics(LrAspp(classes, whole), pictures)


def whole_mask(model: Model, model_input: ModelInput) -> np.ndarray | None:
    return model.predict_from(model_input, Thresholds()).mask()


def main(folder: Path, segmenter: Path) -> None:
    models = our_models(segmenter)
    spec, classes = models[0].metadata.input, len(models[0].metadata.labels)
    inputs = [preprocess(load_picture(path), spec) for path in find_pictures(folder)[:CALIBRATION_PHOTOS]]
    pictures, size = [each.pixels for each in inputs], (spec.width, spec.height)
    runs: Runs = {}
    for model in models:
        runs["S-MobileNet", size, model.runtime] = partial(model.predict_from, inputs[0], Thresholds())
        runs["S-MobileNet, with the whole mask", size, model.runtime] = partial(whole_mask, model, inputs[0])
    for name, whole in (("LR-ASPP", True), ("LR-ASPP, stopped at stride 8", False)):
        files = WORK / f"lraspp-{spec.width}x{spec.height}-{classes}{'-whole' * whole}"
        runs |= rival_runs(name, partial(lraspp, classes, whole, pictures), pictures, files)
    publish("lraspp", timed(runs, time.process_time), ("torchvision", "openvino", "ncnn"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
