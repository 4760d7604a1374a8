"""Training a detector on augmented pictures."""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from edge.data import Sample
from edge.tasks.detect.metrics import Matches, mean_average_precision
from training.data.augment import greyed
from training.data.sampling import balanced_order
from training.engine.frozen import FIRST_TRAINED_STAGE, stage_maps
from training.engine.loop import Row
from training.models.detector import Detector
from training.models.network import device_of, run_layer
from training.tasks.dense.input_size import in_steps
from training.tasks.dense.trainer import Augmented, DenseTrainer, Objective
from training.tasks.detect.augment import Labelled, augment_boxes, mirrored
from training.tasks.detect.dataset import BoxDataset
from training.tasks.detect.evaluation import detect, matches_of
from training.tasks.detect.loss import detection_loss

# By default it trains on this many input pixels. A large set gets more, and a small one fewer samples.
DEFAULT_PIXELS, LEAST_EPOCHS, MOST_EPOCHS, ENOUGH_SAMPLES = 1.9e9, 3, 80, 6000
# The last steps see no mosaics, and the whole input size.
MOSAIC_UNTIL = 0.85


@dataclass(frozen=True)
class Recipe:
    epochs: int | None = None
    batch: int = 16
    # The input's sides at the first step, as a share of the last's.
    first_scale: float = 1.0
    # Whether a mirror image is known to be of the same class.
    symmetric: bool = False
    # The pictures of a class that is rarer than this are repeated, as in LVIS's repeat factor sampling.
    rare_share: float = 0.1
    # Whether each folder of pictures is drawn equally often, whatever its size.
    even_folders: bool = False
    # The learning rates, as a share of the usual ones.
    rate: float = 1.0
    mosaic_share: float = 0.4
    # The backbone's stages before this one are frozen.
    first_stage: int = FIRST_TRAINED_STAGE
    least_threshold: float = 0.0

    def steps(self, data: BoxDataset) -> int:
        count, by_pixels = len(data.train), DEFAULT_PIXELS / math.prod(data.inputs.size)
        samples = max(min(by_pixels, max(MOST_EPOCHS * count, ENOUGH_SAMPLES)), LEAST_EPOCHS * count)
        return math.ceil((self.epochs * count if self.epochs else samples) / self.batch)


class _Objective(Objective):
    """Mirrored samples have class predictors of their own, which are dropped afterwards.

    So they teach the features and the boxes, and yet a left arrow is never called a right one.
    """

    network: Detector

    def __init__(self, network: Detector, recipe: Recipe) -> None:
        mirror_classes = network.classes if recipe.symmetric else copy.deepcopy(network.classes)
        super().__init__(network, [network.paths()], [network.classes, network.boxes, mirror_classes])
        self.mirror_classes, self.first_stage = mirror_classes, recipe.first_stage
        network.before(self.first_stage).requires_grad_(False)

    def forward(self, pixels: Tensor, truth: Tensor, is_mirrored: Tensor) -> Tensor:
        network = self.network
        levels = network.levels(stage_maps(network, pixels, self.first_stage), run_layer)
        classes = [
            plain(x) if plain is mirror else mirror(x).where(is_mirrored.view(-1, 1, 1, 1), plain(x))
            for plain, mirror, x in zip(network.classes, self.mirror_classes, levels)
        ]
        return detection_loss(classes, [boxes(x) for boxes, x in zip(network.boxes, levels)], truth)


class Trainer(DenseTrainer[Sample]):
    def __init__(self, network: Detector, data: BoxDataset, recipe: Recipe, seed: int) -> None:
        objective = _Objective(network, recipe)
        super().__init__(objective, data, recipe.steps(data), recipe.batch, seed, recipe.rate)
        self.network, self.data, self.recipe = network, data, recipe

    def order(self, samples: Sequence[Sample], count: int, rng: np.random.Generator) -> list[Sample]:
        """In shuffled passes."""
        pictures = Counter(label for sample in samples for label in {box.label for box in sample.boxes})
        rare = self.recipe.rare_share * len(samples)
        repeats = {label: round(math.sqrt(rare / n)) for label, n in pictures.items()}
        pool = [sample for sample in samples for _ in range(max(1, repeats.get(sample.target, 1)))]
        strata = np.array([str(sample.path.parent) * self.recipe.even_folders for sample in pool])
        return [pool[number] for number in balanced_order(strata, count, rng)]

    def measure(self, samples: Sequence[Sample]) -> Row:
        found = detect(self.network, self.data, samples)
        matches = matches_of(found, (sample.boxes for sample in samples), self.data.labels)
        return {"val_map50": mean_average_precision(Matches.joined(matches))[0]}

    def collate(self, samples: Sequence[Augmented]) -> list[Tensor]:
        pixels, boxes, is_mirrored = zip(*samples)
        truth = np.concatenate([np.insert(rows, 0, picture, 1) for picture, rows in enumerate(boxes)])
        if device_of(self.network).type == "cuda":
            # Each new shape needs a CUDA graph of its own, and rows of zeros cost no loss.
            truth = np.pad(truth, ((0, 2 ** len(truth).bit_length() - len(truth)), (0, 0)))
        return [torch.from_numpy(np.stack(pixels)), torch.from_numpy(truth), torch.tensor(is_mirrored)]

    def sample(
        self, order: Sequence[Sample], number: int, progress: float, rng: np.random.Generator
    ) -> Augmented:
        # At 1, the mosaics end and the input has its whole size.
        progress /= MOSAIC_UNTIL
        data, scale = self.data, float(np.interp(progress, (0, 1), (self.recipe.first_scale, 1)))
        size = in_steps(*(side * scale for side in data.inputs.size))

        def another() -> Labelled:
            return data.labelled(order[int(rng.integers(len(order)))])

        others = another if progress < 1 and rng.random() < self.recipe.mosaic_share else None
        pixels, boxes = augment_boxes(data.labelled(order[number]), others, size, rng)
        pixels = greyed(pixels, rng) if rng.random() < data.inputs.grey_share else pixels
        is_mirrored = bool(rng.random() < 0.5)
        return *(mirrored(pixels, boxes) if is_mirrored else (pixels, boxes)), is_mirrored
