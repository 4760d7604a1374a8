"""The two stages of training: one that only scores the validation pictures, and one that learns them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from edge.data import Sample
from training.data.dataset import Dataset
from training.engine import distributed
from training.engine.loop import Row, TrainingSpec, learn
from training.engine.optimise import ScheduledOptimiser, muon_and_adam
from training.engine.resume import ResumeState
from training.models.network import Backbone

# Of the history, and the validation pictures that each row is scored on.
ROWS, MEASURED_PICTURES = 5, 150
# Muon's step and Adam's rate. A run of fewer steps than these goes quicker, by the root of the ratio.
BACKBONE_RATES, NECK_RATES = (0.0014, 0.0007), (0.008, 0.004)
UNHURRIED_STEPS, MOST_HURRY = 1000, 3.5
# The second stage's steps and rates, as shares of the first's.
SECOND_STEPS, SECOND_RATES = 0.1, 0.25
# What a task draws for each sample before training starts, such as a picture.
Drawn = TypeVar("Drawn")
# The pixels, the truth, and whether they are mirrored.
Augmented = tuple[np.ndarray, np.ndarray, bool]


class Objective(nn.Module):
    """Takes a batch, and gives its loss."""

    def __init__(self, network: Backbone, neck: Sequence[nn.Module], predictors: Sequence[nn.Module]) -> None:
        super().__init__()
        self.network, self._neck, self._predictors = network, neck, predictors

    def optimiser(self, steps: int, pace: float) -> ScheduledOptimiser:
        backbone_step, backbone_rate, neck_step, neck_rate = (
            pace * rate for rate in (*BACKBONE_RATES, *NECK_RATES)
        )
        optimisers = [
            *muon_and_adam(self.network.stages.parameters(), backbone_step, backbone_rate, lazy=True),
            *muon_and_adam(nn.ModuleList(self._neck).parameters(), neck_step, neck_rate),
            torch.optim.Adam(nn.ModuleList(self._predictors).parameters(), neck_rate, fused=True),
        ]
        return ScheduledOptimiser(optimisers, steps)


class DenseTrainer(ABC, Generic[Drawn]):
    """Trains the objective's network in place."""

    def __init__(
        self, objective: Objective, data: Dataset, steps: int, batch: int, seed: int, rate: float = 1.0
    ) -> None:
        """`rate` scales the learning rates."""
        self._objective, self._data, self._steps = objective, data, steps
        self._batch, self._seed, self._rate = batch, seed, rate

    @abstractmethod
    def order(self, samples: Sequence[Sample], count: int, rng: np.random.Generator) -> list[Drawn]: ...

    @abstractmethod
    def sample(
        self, order: Sequence[Drawn], number: int, progress: float, rng: np.random.Generator
    ) -> Augmented:
        """For that place in `order`. `progress` goes from 0 to 1."""

    def collate(self, samples: Sequence[Augmented]) -> list[Tensor]:
        return [torch.from_numpy(np.stack(parts)) for parts in zip(*samples)]

    @abstractmethod
    def measure(self, samples: Sequence[Sample]) -> Row: ...

    def fit(self, resume_state: ResumeState) -> list[Row]:
        """The first stage. Gives the history."""
        data, rng = self._data, np.random.default_rng(self._seed)
        measured = data.val[:: math.ceil(len(data.val) / MEASURED_PICTURES)]

        def measure() -> Row:
            row = self.measure(measured)
            self._objective.network.train()
            return row

        return self._train(
            self.order(data.train, self._steps * self._batch, rng), measure, resume_state, False
        )

    def learn_set_aside(self, resume_state: ResumeState, some: Sequence[Sample] = ()) -> None:
        """The second stage, after scoring. Every third sample is a held-out picture, or one of `some`."""
        data, rng = self._data, np.random.default_rng([self._seed, 1])
        if not data.set_aside:
            return
        order = self.order(data.train, math.ceil(SECOND_STEPS * self._steps) * self._batch, rng)
        order[::3] = self.order(some or data.val, len(order[::3]), rng)
        self._train(order, dict, resume_state, second=True)

    def _train(
        self, order: list[Drawn], measure: Callable[[], Row], state: ResumeState, second: bool
    ) -> list[Row]:
        steps = len(order) // self._batch
        distributed.require_even_shares(self._batch)

        def batch(step: int) -> list[Tensor]:
            progress, samples = 1.0 if second else step / steps, []
            for place in distributed.share(self._batch):
                rng = np.random.default_rng([self._seed, second, step, place])
                samples.append(self.sample(order, step * self._batch + place, progress, rng))
            return self.collate(samples)

        self._objective.network.train()
        title = "Adding the validation pictures" if second else "Training"
        spec = TrainingSpec(title, batch, measure, ROWS, replayable=True)
        hurry = min(max(math.sqrt(UNHURRIED_STEPS / self._steps), 1), MOST_HURRY)
        optimiser = self._objective.optimiser(steps, self._rate * hurry * (SECOND_RATES if second else 1))
        history = learn(self._objective, optimiser, spec, state)
        self._objective.network.eval()
        return history
