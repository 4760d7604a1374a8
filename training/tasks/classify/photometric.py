"""How far augmentation may change the light, which can itself tell classes apart, as a lamp or fog does."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from edge.core.errors import say
from training.data.dataset import Dataset
from training.data.sampling import at_most
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.evaluation import top_five
from training.tasks.classify.tunable import Tunable

TRIED_PHOTOS, LEAST_A_CLASS = 200, 4
# As a share of the usual strength.
GENTLE = 0.2


def photometric_strength(model: Tunable, data: Dataset) -> float:
    """The classifier must already have been fitted to the photos without augmentation.

    Each class is brightened to the level of the next brighter one, to see if it is then taken for that.
    """
    each = max(LEAST_A_CLASS, TRIED_PHOTOS // len(data.labels))
    photos = [data.train[number] for number in at_most(data.train, each, seed=0)]
    targets = class_numbers(photos, data.labels)
    brightness = [data.inputs.plain(photo.path).mean() + 1 for photo in photos]
    levels = np.bincount(targets, brightness) / np.bincount(targets)
    order = levels.argsort()
    brighter = dict(pairwise(order))
    tried = [number for number, target in enumerate(targets) if target in brighter]

    def brightened(place: int) -> np.ndarray:
        photo, target = photos[tried[place]], targets[tried[place]]
        gain = levels[brighter[target]] / levels[target]
        return (data.inputs.plain(photo.path) * gain).clip(0, 255).astype(np.uint8)

    best = top_five(model, brightened, len(tried))[:, 0]
    for dim, bright in brighter.items():
        if (best[targets[tried] == dim] == bright).mean() > 0.5:
            names = f"{data.labels[dim]} from {data.labels[bright]}"
            say(f"Brightness tells {names}, so augmentation changes it only slightly.")
            return GENTLE
    return 1.0
