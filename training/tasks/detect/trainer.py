"""Training a detector on augmented pictures."""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from edge.data import Sample
from edge.tasks.detect.decode import STRIDES
from edge.tasks.detect.metrics import Matches, mean_average_precision
from training.data.augment import greyed
from training.data.sampling import balanced_order
from training.engine import distributed
from training.engine.batches import pieces
from training.engine.loop import Row, TrainingSpec, learn
from training.engine.optimise import ScheduledOptimiser, muon_and_adam
from training.engine.resume import ResumeState
from training.models.detector import Detector
from training.models.network import normalise, run_layer
from training.tasks.detect.augment import Labelled, augment_boxes, mirrored
from training.tasks.detect.dataset import BoxDataset
from training.tasks.detect.evaluation import detect, matches_of
from training.tasks.detect.loss import detection_loss

# Of the history, and the validation pictures that each row is scored on.
ROWS, MEASURED_PICTURES = 5, 150
FIRST_TRAINED_STAGE = 3
# By default it trains on this many input pixels. A large set gets more, and a small one fewer samples.
DEFAULT_PIXELS, LEAST_EPOCHS, MOST_EPOCHS, ENOUGH_SAMPLES = 1.9e9, 3, 80, 6000
# The last steps see no mosaics, and the whole input size.
MOSAIC_SHARE, MOSAIC_UNTIL = 0.4, 0.85
# The pictures of a class that is rarer than this are repeated, as in LVIS's repeat factor sampling.
RARE_SHARE = 0.1
# Muon's step and Adam's rate. A run of fewer steps than these goes quicker, by the root of the ratio.
BACKBONE_RATES, NECK_RATES = (0.0014, 0.0007), (0.008, 0.004)
UNHURRIED_STEPS, MOST_HURRY = 1000, 3.5
# The second stage's steps and rates, as shares of the first's.
SECOND_STEPS, SECOND_RATES = 0.1, 0.25


@dataclass(frozen=True)
class Recipe:
    epochs: int | None = None
    batch: int = 16
    # The input's sides at the first step, as a share of the last's.
    first_scale: float = 1.0
    # Whether a mirror image is known to be of the same class.
    symmetric: bool = False

    def steps(self, data: BoxDataset) -> int:
        count, by_pixels = len(data.train), DEFAULT_PIXELS / math.prod(data.inputs.size)
        samples = max(min(by_pixels, max(MOST_EPOCHS * count, ENOUGH_SAMPLES)), LEAST_EPOCHS * count)
        return math.ceil((self.epochs * count if self.epochs else samples) / self.batch)


class _Objective(nn.Module):
    """Mirrored samples have class predictors of their own, which are dropped afterwards.

    So they teach the features and the boxes, and yet a left arrow is never called a right one.
    """

    def __init__(self, network: Detector, symmetric: bool) -> None:
        super().__init__()
        self.network = network
        self.mirror_classes = network.classes if symmetric else copy.deepcopy(network.classes)
        network.before(FIRST_TRAINED_STAGE).requires_grad_(False)

    def forward(self, pixels: Tensor, truth: Tensor, is_mirrored: Tensor) -> Tensor:
        network, frozen = self.network, self.network.before(FIRST_TRAINED_STAGE)
        stages = [torch.cat([frozen(piece) for piece in pieces(normalise(pixels))])] * FIRST_TRAINED_STAGE
        for stage in network.stages[FIRST_TRAINED_STAGE:]:
            stages.append(stage(stages[-1]))
        levels = network.neck.levels(stages, run_layer)
        classes = [
            plain(x) if plain is mirror else mirror(x).where(is_mirrored.view(-1, 1, 1, 1), plain(x))
            for plain, mirror, x in zip(network.classes, self.mirror_classes, levels)
        ]
        return detection_loss(classes, [boxes(x) for boxes, x in zip(network.boxes, levels)], truth)

    def optimiser(self, steps: int, pace: float) -> ScheduledOptimiser:
        network = self.network
        backbone_step, backbone_rate, neck_step, neck_rate = (
            pace * rate for rate in (*BACKBONE_RATES, *NECK_RATES)
        )
        predictors = nn.ModuleList([network.classes, network.boxes, self.mirror_classes]).parameters()
        optimisers = [
            *muon_and_adam(network.stages.parameters(), backbone_step, backbone_rate, lazy=True),
            *muon_and_adam(network.neck.parameters(), neck_step, neck_rate),
            torch.optim.Adam(predictors, neck_rate, fused=True),
        ]
        return ScheduledOptimiser(optimisers, steps)


class Trainer:
    """Trains `network` in place."""

    def __init__(self, network: Detector, data: BoxDataset, recipe: Recipe, seed: int) -> None:
        self.network, self.data, self.recipe, self.seed = network, data, recipe, seed
        self._objective = _Objective(network, recipe.symmetric)

    def fit(self, resume_state: ResumeState) -> list[Row]:
        """The first stage, which only scores the validation pictures. Gives the history."""
        data, rng = self.data, np.random.default_rng(self.seed)
        order = _order(data.train, self.recipe.steps(data) * self.recipe.batch, rng)
        measured = data.val[:: math.ceil(len(data.val) / MEASURED_PICTURES)]

        def measure() -> Row:
            matches = matches_of(detect(self.network, data, measured), data, measured)
            self.network.train()
            return {"val_map50": mean_average_precision(Matches.joined(matches))[0]}

        return self._train(order, measure, resume_state, second=False)

    def learn_set_aside(self, resume_state: ResumeState) -> None:
        """The second stage, after scoring. Every third sample is one of the held-out pictures."""
        data, rng = self.data, np.random.default_rng([self.seed, 1])
        if not data.set_aside:
            return
        count = math.ceil(SECOND_STEPS * self.recipe.steps(data)) * self.recipe.batch
        order = _order(data.train, count, rng)
        order[::3] = _order(data.val, len(order[::3]), rng)
        self._train(order, dict, resume_state, second=True)

    def _train(
        self, order: list[Sample], measure: Callable[[], Row], state: ResumeState, second: bool
    ) -> list[Row]:
        recipe, steps = self.recipe, len(order) // self.recipe.batch
        distributed.require_even_shares(recipe.batch)

        def batch(step: int) -> list[Tensor]:
            progress = 1.0 if second else step / steps / MOSAIC_UNTIL
            samples = [
                self._sample(order, step * recipe.batch + place, progress, [self.seed, second, step, place])
                for place in distributed.share(recipe.batch)
            ]
            pixels, boxes, is_mirrored = zip(*samples)
            truth = pad_sequence([torch.from_numpy(rows) for rows in boxes], batch_first=True)
            return [torch.from_numpy(np.stack(pixels)), truth, torch.tensor(is_mirrored)]

        self.network.train()
        spec = TrainingSpec("Adding the validation pictures" if second else "Training", batch, measure, ROWS)
        hurry = min(max(math.sqrt(UNHURRIED_STEPS / recipe.steps(self.data)), 1), MOST_HURRY)
        optimiser = self._objective.optimiser(steps, hurry * (SECOND_RATES if second else 1))
        history = learn(self._objective, optimiser, spec, state)
        self.network.eval()
        return history

    def _sample(
        self, order: list[Sample], number: int, progress: float, seed: list[int]
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """At a `progress` of 1, the mosaics end and the input has its whole size."""
        data, rng = self.data, np.random.default_rng(seed)
        scale = float(np.interp(progress, (0, 1), (self.recipe.first_scale, 1)))
        width, height = (max(1, round(side * scale / STRIDES[-1])) * STRIDES[-1] for side in data.inputs.size)

        def another() -> Labelled:
            return data.labelled(order[rng.integers(len(order))])

        others = another if progress < 1 and rng.random() < MOSAIC_SHARE else None
        pixels, boxes = augment_boxes(data.labelled(order[number]), others, (width, height), rng)
        pixels = greyed(pixels, rng) if rng.random() < data.inputs.grey_share else pixels
        is_mirrored = bool(rng.random() < 0.5)
        return *(mirrored(pixels, boxes) if is_mirrored else (pixels, boxes)), is_mirrored


def _order(samples: Sequence[Sample], count: int, rng: np.random.Generator) -> list[Sample]:
    """In shuffled passes."""
    pictures = Counter(label for sample in samples for label in {box.label for box in sample.boxes})
    repeats = {label: round(math.sqrt(RARE_SHARE * len(samples) / n)) for label, n in pictures.items()}
    pool = [sample for sample in samples for _ in range(max(1, repeats.get(sample.target, 1)))]
    return [pool[number] for number in balanced_order(np.zeros(len(pool)), count, rng)]
