"""Which class each waiting frame is likely to be, by semi-supervised learning on the model's embeddings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Mapping, Optional

import numpy as np

from edge.core.protocols import Example
from edge.sinks.collect.record import Record
from edge.sinks.collect.signature import unit

# For each frame by name, what is left of a class's chance once a person has not given it that class.
Doubts = Mapping[str, Mapping[Optional[str], float]]
RIDGE, SHARPNESS, ROUNDS = 1.0, 9.0, 8
# How much a guess counts beside a label.
GUESS_WEIGHT = 0.7
# The score of "none of these": for a frame of one of the model's own classes, and for any other.
FAMILIAR, STRANGE = -0.6, -0.1
MOST_EXAMPLES = 300


def chances(
    records: Sequence[Record], examples: Sequence[Example], doubts: Doubts
) -> tuple[list[str | None], np.ndarray]:
    """The classes, of which the first is None for any other, and each frame's probability of each.

    It is kernel ridge regression with self-training. In each round a frame is scored from the examples and
    from the guesses for all the other frames, so that like frames come to agree.
    """
    own, examples = {each.label for each in examples if each.digest is None}, _newest(examples)
    known = [each.label for each in examples]
    classes = list(dict.fromkeys([None, *known]))
    given = np.eye(len(classes))[[classes.index(label) for label in known]]
    start = np.zeros((len(records), len(classes)))
    start[:, 0] = [FAMILIAR if r.suggested in own and r.reason != "unknown" else STRANGE for r in records]
    left = np.array([[doubts.get(r.name, {}).get(label, 1.0) for label in classes] for r in records])

    def probabilities(scores: np.ndarray) -> np.ndarray:
        odds = np.exp(SHARPNESS * (scores + start)) * left
        return odds / odds.sum(axis=1, keepdims=True)

    count = len(examples)
    kernel = _kernel([each.embedding for each in examples] + [each.embedding for each in records])
    weights = np.linalg.inv(kernel[:count, :count] + RIDGE * np.eye(count)) @ given
    guesses = probabilities(kernel[count:, :count] @ weights)
    inverse = np.linalg.inv(kernel + np.diag([RIDGE] * count + [RIDGE / GUESS_WEIGHT] * len(records)))[count:]
    for _ in range(ROUNDS):
        # The closed form of leaving one out.
        misfit = inverse @ np.concatenate([given, guesses]) / inverse[:, count:].diagonal()[:, None]
        guesses = probabilities(guesses - misfit)
    return classes, guesses


def _newest(examples: Sequence[Example]) -> list[Example]:
    labels = dict.fromkeys(each.label for each in examples)
    most = max(1, MOST_EXAMPLES // max(1, len(labels)))
    return [each for label in labels for each in [e for e in examples if e.label == label][-most:]]


def _kernel(embeddings: Sequence[np.ndarray | None]) -> np.ndarray:
    """Cosines about the centre. The square root keeps a few strong features from deciding alone."""
    points = np.array(embeddings, np.float32)
    points = unit(np.sign(points) * np.sqrt(np.abs(points)))
    points = unit(points - points.mean(axis=0))
    return points @ points.T
