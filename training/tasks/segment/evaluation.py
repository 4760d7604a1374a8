"""Running a segmenter over labelled pictures."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge.data import Sample
from edge.tasks.segment.decode import OUTPUT, shares_of, upsampled
from edge.tasks.segment.metrics import Scores, Tally
from training.engine import distributed
from training.engine.torch_backend import each_outputs
from training.models.segmenter import Segmenter
from training.tasks.segment.dataset import MaskDataset
from training.tasks.segment.limits import Limit


class Validation(NamedTuple):
    scores: Scores
    limits: list[Limit]
    # The rate that was asked for.
    false_alarms: float


def logits_of(network: Segmenter, data: MaskDataset, samples: Sequence[Sample]) -> Iterator[np.ndarray]:
    return (maps[OUTPUT] for maps in each_outputs(network, data.loader(samples), range(len(samples))))


def tallied(
    network: Segmenter, data: MaskDataset, samples: Sequence[Sample], truth: Callable[[Sample], np.ndarray]
) -> Tally:
    """The pictures are shared among the ranks."""
    mine = [samples[number] for number in distributed.share(len(samples))]
    tallies = map(tally_of, logits_of(network, data, mine), map(truth, mine))
    return Tally.joined(distributed.concatenated(tallies))


def mask_of(logits: np.ndarray, like: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At the size of another, and with each class's share."""
    shares = shares_of(logits.argmax(-1), logits.shape[-1])
    return upsampled(logits, shares, (like.shape[1], like.shape[0])), shares


def tally_of(logits: np.ndarray, truth: np.ndarray) -> Tally:
    mask, shares = mask_of(logits, truth)
    return Tally.of(mask, truth, shares)
