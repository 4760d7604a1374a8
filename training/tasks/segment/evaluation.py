"""Running a segmenter over labelled pictures, and choosing from them the limit of each class."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from edge.data import Sample
from edge.tasks.segment.decode import OUTPUT, shares_of, upsampled
from edge.tasks.segment.metrics import Scores, Tally
from training.engine import distributed
from training.engine.batches import plain_batches
from training.models.network import device_of
from training.models.segmenter import Segmenter
from training.tasks.segment.dataset import MaskDataset

# Where few pictures lack a class, its limit is at least half of what it covers in a sparse one, up to this.
SPARSE_SHARE, MOST_GUESSED_LIMIT = 0.1, 0.01


class Validation(NamedTuple):
    scores: Scores
    limits: list[float]
    # With a row for each picture.
    tally: Tally


def validate(network: Segmenter, data: MaskDataset, false_alarms: float) -> Validation:
    tally = tallied(network, data, data.val, data.truth)
    limits = [choose_limit(*tally.with_and_without(n), false_alarms) for n in range(len(data.labels))]
    return Validation(Scores.of(tally, data.labels, limits), limits, tally)


@torch.no_grad()
def logits_of(network: Segmenter, data: MaskDataset, samples: Sequence[Sample]) -> Iterator[np.ndarray]:
    batches = plain_batches(
        lambda n: data.inputs.plain(samples[n].path), range(len(samples)), device_of(network)
    )
    for batch in batches:
        yield from network.eval().outputs(batch)[OUTPUT].movedim(1, -1).cpu().numpy()


def tallied(
    network: Segmenter, data: MaskDataset, samples: Sequence[Sample], truth: Callable[[Sample], np.ndarray]
) -> Tally:
    """The pictures are shared among the ranks."""
    mine = [samples[number] for number in distributed.share(len(samples))]
    tallies = [
        tally_of(logits, truth(sample)) for logits, sample in zip(logits_of(network, data, mine), mine)
    ]
    return Tally.joined([tally for part in distributed.gather(tallies) for tally in part])


def mask_of(logits: np.ndarray, like: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At the size of another, and with each class's share."""
    shares = shares_of(logits.argmax(-1), logits.shape[-1])
    return upsampled(logits, shares, (like.shape[1], like.shape[0])), shares


def tally_of(logits: np.ndarray, truth: np.ndarray) -> Tally:
    mask, shares = mask_of(logits, truth)
    return Tally.of(mask, truth, shares)


def choose_limit(shown: np.ndarray, lacking: np.ndarray, false_alarms: float) -> float:
    """From a class's shares in the pictures with it and without. A new one without passes it that seldom."""
    rank = math.ceil((len(lacking) + 1) * (1 - false_alarms) - 1e-9)
    if rank <= len(lacking):
        return float(np.sort(lacking)[max(rank, 1) - 1])
    guess = min(np.quantile(shown, SPARSE_SHARE) / 2, MOST_GUESSED_LIMIT) if len(shown) else 0
    return float(max(guess, lacking.max(initial=0)))
