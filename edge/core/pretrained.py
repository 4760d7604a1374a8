"""The shipped models: where they lie, and their classes."""

from __future__ import annotations

import json
from pathlib import Path

PRETRAINED = "pretrained"
PRETRAINED_FOLDER = Path(__file__).parents[1] / PRETRAINED
DETECTOR_FOLDER = PRETRAINED_FOLDER / "detector"
ANOMALY_FOLDER = PRETRAINED_FOLDER / "anomaly"
# By the names that stand for them wherever a model is named.
SHIPPED = {
    PRETRAINED: PRETRAINED_FOLDER,
    "pretrained-detector": DETECTOR_FOLDER,
    "pretrained-anomaly": ANOMALY_FOLDER,
}
# A classifier's default input size with each stem. The two take about the same time at these sizes.
STEM_SIZES_PX = {"fused": 192, "paper": 160}
VOC_CLASSES = (
    "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable",
    "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor",
)  # fmt: skip


def imagenet_names() -> dict[str, str]:
    """Class names by WordNet id, in the order of the model's outputs."""
    return json.loads((PRETRAINED_FOLDER / "imagenet.json").read_bytes())
