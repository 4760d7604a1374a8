"""Training a segmenter on crops, of which half are taken around rare classes."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from edge.data import Sample
from training.data.augment import greyed, photometric
from training.data.sampling import balanced_order
from training.engine.frozen import stage_maps
from training.engine.loop import Row
from training.models.network import run_layer
from training.models.segmenter import FINE_STAGE, Segmenter
from training.tasks.dense.input_size import in_steps
from training.tasks.dense.trainer import Augmented, DenseTrainer, Objective
from training.tasks.segment.augment import STRETCH, SURFACE_STRETCH, crop
from training.tasks.segment.dataset import MaskDataset
from training.tasks.segment.evaluation import tallied
from training.tasks.segment.loss import segmentation_loss

# By default it trains on this many pixels. A large set gets more, and one with few marked pictures fewer.
DEFAULT_PIXELS, LEAST_EPOCHS, MOST_EPOCHS, ENOUGH_SAMPLES = 1.3e9, 2, 200, 3000
# A crop's sides, as a share of the input's, unless that is too small to show much.
CROP_SHARE, LEAST_CROP_PX = 0.55, 128
RARE_SHARE = 0.5
# Where one class covers this much, the pictures are of a surface with a few marks, which has no up or down.
SURFACE_SHARE = 0.95
# With more classes, the loss is taken at every second pixel, which halves the time of a step.
FEW_CLASSES = 4

# A picture, and the class around which its crop is taken.
Drawn = tuple[Sample, int | None]


def crop_size(data: MaskDataset) -> tuple[int, int]:
    return in_steps(*(max(CROP_SHARE * side, min(side, LEAST_CROP_PX)) for side in data.inputs.size))


def epochs_of(data: MaskDataset, given: int | None) -> float:
    """An epoch has as many pixels as the training pictures have at the input's size."""
    count, by_pixels = len(data.train), DEFAULT_PIXELS / math.prod(data.inputs.size)
    marked = sum(bool(sample.target) for sample in data.train)
    return given or max(min(by_pixels, max(MOST_EPOCHS * marked, ENOUGH_SAMPLES)) / count, LEAST_EPOCHS)


class _Objective(Objective):
    """Mirrored samples have a predictor of their own, so that a left lane is never called a right one."""

    network: Segmenter

    def __init__(self, network: Segmenter) -> None:
        mirror_classes = copy.deepcopy(network.classes)
        super().__init__(network, [network.neck, network.fine], [network.classes, mirror_classes])
        self.mirror_classes = mirror_classes
        network.before(FINE_STAGE + 1).requires_grad_(False)

    def forward(self, pixels: Tensor, truth: Tensor, is_mirrored: Tensor) -> Tensor:
        x = self.network.features(stage_maps(self.network, pixels, FINE_STAGE + 1), run_layer)
        logits = self.mirror_classes(x).where(is_mirrored.view(-1, 1, 1, 1), self.network.classes(x))
        return segmentation_loss(logits, truth)


class Trainer(DenseTrainer[Drawn]):
    def __init__(self, network: Segmenter, data: MaskDataset, epochs: float, batch: int, seed: int) -> None:
        self.network, self.data, self._size = network, data, crop_size(data)
        crops = epochs * len(data.train) * math.prod(data.inputs.size) / math.prod(self._size)
        self._shares = {sample: self._class_shares(sample) for sample in data.learned}
        # Each class starts about as likely as it is common, tempered as the sampling tempers it.
        common = np.mean([self._shares[sample] for sample in data.train], axis=0)
        self._is_surface = common.max() > SURFACE_SHARE
        network.classes.norm.bias.data.copy_(torch.from_numpy(np.log(common + 1e-6) / 2))
        super().__init__(_Objective(network), data, math.ceil(crops / batch), batch, seed)

    def _class_shares(self, sample: Sample) -> np.ndarray:
        mask, classes = self.data.labelled(sample)[1], len(self.data.labels)
        return np.bincount(mask.ravel(), minlength=classes)[:classes] / mask.size

    def order(self, samples: Sequence[Sample], count: int, rng: np.random.Generator) -> list[Drawn]:
        """A class is drawn by the inverse root of its share, and then one of its pictures."""
        shares = np.array([self._shares[sample] for sample in samples])
        order: list[Drawn] = [(samples[n], None) for n in balanced_order(np.zeros(len(samples)), count, rng)]
        if len(shown := np.flatnonzero(shares.any(0))):
            weights, pictures = shares.mean(0)[shown] ** -0.5, [np.flatnonzero(its) for its in shares.T]
            places = np.flatnonzero(rng.random(count) < RARE_SHARE)
            for place, number in zip(places, rng.choice(shown, len(places), p=weights / weights.sum())):
                order[place] = samples[rng.choice(pictures[number])], int(number)
        return order

    def measure(self, samples: Sequence[Sample]) -> Row:
        return {
            "val_miou": tallied(self.network, self.data, samples, lambda s: self.data.labelled(s)[1]).miou()
        }

    def sample(
        self, order: Sequence[Drawn], number: int, progress: float, rng: np.random.Generator
    ) -> Augmented:
        (sample, around), inputs = order[number], self.data.inputs
        stretch = SURFACE_STRETCH if self._is_surface else STRETCH
        pixels, mask = crop(self.data.labelled(sample), around, inputs.size, self._size, rng, stretch)
        pixels = photometric(pixels, rng, 1.0)
        pixels = greyed(pixels, rng) if rng.random() < inputs.grey_share else pixels
        if is_mirrored := bool(rng.random() < 0.5):
            pixels, mask = pixels[:, ::-1], mask[:, ::-1]
        if self._is_surface and rng.random() < 0.5:
            pixels, mask, is_mirrored = pixels[::-1], mask[::-1], True
        if len(self.data.labels) > FEW_CLASSES:
            mask = mask[rng.integers(2) :: 2, rng.integers(2) :: 2]
        return pixels, mask, is_mirrored
