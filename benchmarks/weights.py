"""ImageNet weights beside their teacher: by input size, and on look-alike classes.

python -m benchmarks.weights IMAGENET_VAL
"""

from __future__ import annotations

import sys
from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np
from torch.nn import functional as F

from benchmarks import publish
from edge.core.pretrained import imagenet_names
from edge.data import Skipped
from edge.data.folders import find_photos
from edge.imaging.loading import load_picture
from edge.imaging.preprocessing import stretch
from edge.util.paired import paired_difference
from training.engine.device import choose_device
from training.models.baseline import pretrained_mobilenetv2
from training.models.network import Network
from training.models.pretrained import SHIPPED_WEIGHTS, shipped_network
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.evaluation import top_five

SIZES_PX = (160, 192, 224)
DOG_BREEDS = range(151, 269)


def look_alike_classes(teacher: Network) -> np.ndarray:
    """The quarter of the classes whose classifier weights lie nearest to another class's."""
    directions = F.normalize(teacher.classifier.weight.detach())
    nearest = (directions @ directions.T).fill_diagonal_(-1).max(1).values
    return nearest.topk(len(nearest) // 4).indices.cpu().numpy()


def main(folder: Path) -> None:
    device = choose_device()
    teacher = pretrained_mobilenetv2().to(device)
    networks = [teacher, *(shipped_network(stem).to(device) for stem in SHIPPED_WEIGHTS)]
    photos = find_photos(folder, Skipped())
    truth = class_numbers(photos, list(imagenet_names()))
    groups = {
        "all": np.ones(len(truth), bool),
        "look-alike": np.isin(truth, look_alike_classes(teacher)),
        "dog breeds": np.isin(truth, DOG_BREEDS),
    }
    figures = []
    for size_px in SIZES_PX:
        inputs = [stretch(load_picture(photo.path), size_px) for photo in photos]
        teachers, *right = (top_five(n, inputs.__getitem__, len(inputs))[:, 0] == truth for n in networks)
        for (name, members), (stem, its) in product(groups.items(), zip(SHIPPED_WEIGHTS, right)):
            ours, theirs = its[None, members], teachers[None, members]
            figures.append(
                {
                    "stem": stem,
                    "size_px": size_px,
                    "classes": name,
                    "photos": int(members.sum()),
                    "top1": ours.mean(),
                    "teacher_top1": theirs.mean(),
                    "share_of_teacher": ours.mean() / theirs.mean(),
                    "difference": asdict(paired_difference(ours, theirs)),
                }
            )
    publish("weights", figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
