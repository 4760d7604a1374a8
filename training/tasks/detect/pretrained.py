"""The detector that training starts from."""

from __future__ import annotations

from collections.abc import Sequence

import safetensors.torch
import torch

from edge.core.pretrained import COCO_CLASSES, DETECTOR_FOLDER, VOC_TO_COCO
from edge.data.names import class_key
from training.models.detector import Detector
from training.models.network import whole_layout
from training.models.pretrained import shipped, shipped_network

DETECTOR_WEIGHTS = DETECTOR_FOLDER / "smobilenet.safetensors"


def _untrained(classes: int) -> Detector:
    return Detector("smobilenet", classes, whole_layout("smobilenet", stem="fused"))


def from_imagenet(classes: int) -> Detector:
    detector = _untrained(classes)
    detector.load_state_dict(shipped_network("fused").state_dict(), strict=False)
    return detector


def from_coco(labels: Sequence[str]) -> Detector:
    """A class that the shipped detector knows starts as that. Any other starts as the mean of them all."""
    weights, detector = shipped(DETECTOR_WEIGHTS, safetensors.torch.load), _untrained(len(labels))
    known = {class_key(label): number for number, label in enumerate(COCO_CLASSES)}
    known |= {voc: known[class_key(coco)] for voc, coco in VOC_TO_COCO.items()}
    rows = [known.get(class_key(label), len(COCO_CLASSES)) for label in labels]
    for name, values in weights.items():
        if name.startswith("classes.") and values.dim():
            weights[name] = torch.cat([values, values.float().mean(0, keepdim=True)])[rows]
    detector.load_state_dict(weights)
    return detector
