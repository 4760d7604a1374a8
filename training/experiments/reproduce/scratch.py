"""One network, trained from random weights."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge.core.errors import UserError
from training.engine import distributed
from training.engine.batches import augmented_batch
from training.engine.loop import Row, TrainingSpec, learn
from training.engine.optimise import nesterov
from training.engine.resume import ResumeState
from training.experiments.reproduce.photos import Split
from training.experiments.reproduce.protocols import Protocol
from training.models.network import Network, normalise
from training.tasks.classify.evaluation import top_five


@dataclass(frozen=True)
class Run:
    network: Network
    # One row an epoch. Its test scores choose nothing: the last epoch's network is the result.
    history: list[Row]
    # For each test photo, whether the best class is right, and whether one of the best five is.
    top1: np.ndarray
    top5: np.ndarray


class _Objective(nn.Module):
    def __init__(self, network: Network, targets: Tensor, smoothing: float) -> None:
        super().__init__()
        self.network, self.targets, self.smoothing = network, targets, smoothing

    def forward(self, pixels: Tensor, photos: Tensor) -> Tensor:
        logits = self.network(normalise(pixels))
        return F.cross_entropy(logits, self.targets[photos], label_smoothing=self.smoothing)


def train_from_scratch(
    arch: str,
    train: Split,
    test: Split,
    protocol: Protocol,
    seed: int,
    device: torch.device,
    progress_file: Path,
) -> Run:
    distributed.require_even_shares(protocol.batch)
    steps_an_epoch = len(train) // protocol.batch
    if not steps_an_epoch:
        raise UserError(
            f"{len(train)} photos do not fill a batch of {protocol.batch}. Give a smaller --batch."
        )
    torch.manual_seed(seed)
    network = Network(arch, len(train.labels)).to(device)
    objective = _Objective(network, torch.from_numpy(train.targets).to(device), protocol.label_smoothing)

    @lru_cache(maxsize=2)
    def order(epoch: int) -> np.ndarray:
        return np.random.default_rng([seed, epoch]).permutation(len(train))

    def batch(step: int) -> tuple[Tensor, Tensor]:
        epoch, number = divmod(step, steps_an_epoch)
        numbers = order(epoch)[number * protocol.batch :][: protocol.batch]
        return augmented_batch(train.augmented, numbers, seed, step)

    def hits() -> tuple[np.ndarray, np.ndarray]:
        right = top_five(network, test.plain, len(test)) == test.targets[:, None]
        return right[:, 0], right.any(axis=1)

    def measure() -> Row:
        top1, top5 = hits()
        return {"test_top1": float(top1.mean()), "test_top5": float(top5.mean())}

    job = {**asdict(protocol), "photos": train.fingerprint, "processes": distributed.size()}
    steps = protocol.epochs * steps_an_epoch
    optimiser = nesterov(network.parameters(), steps, protocol.rate, protocol.weight_decay)
    spec = TrainingSpec(f"{arch}, seed {seed}", batch, measure, rows=protocol.epochs)
    history = learn(objective, optimiser, spec, ResumeState(progress_file, job, resume=True))
    top1, top5 = hits()
    return Run(network.cpu().eval(), history, top1, top5)
