"""Telling a thing that the model never saw, by how far its embedding lies from the training photos'.

The distance is to the space that the exemplars span, which tells strangers better than the nearest one does.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edge.packing import pack, unpack

MOST_EXEMPLARS = 120
KNOWN_SHARE = 0.95
# Photos of one fixed scene lie so close that a passing cloud would otherwise make it unknown.
LEAST_THRESHOLD = 0.05
FOLDS, RIDGE = 5, 0.05
# So few unseen photos are only half believed when they ask for a tighter threshold.
DOUBTED_PHOTOS = 20


def directions(embeddings: np.ndarray) -> np.ndarray:
    return embeddings / np.maximum(np.linalg.norm(embeddings, axis=-1, keepdims=True), 1e-12)


class Span:
    def __init__(self, exemplars: np.ndarray) -> None:
        units = directions(exemplars)
        gram = units @ units.T + RIDGE * np.eye(len(units), dtype=np.float32)
        self._basis = np.linalg.inv(np.linalg.cholesky(gram)) @ units

    def distance(self, embedding: np.ndarray) -> float:
        """One less the cosine to the span."""
        # Not `@`: BLAS would wake threads, which then spin beside the model's.
        inside = np.einsum("ij,j", self._basis, embedding)
        return 1 - (float(inside.dot(inside)) / max(float(embedding.dot(embedding)), 1e-12)) ** 0.5

    def distances(self, embeddings: np.ndarray) -> np.ndarray:
        return 1 - np.linalg.norm(directions(embeddings) @ self._basis.T, axis=1)


@dataclass(frozen=True)
class Rejection:
    # Each is the mean of a few like photos' embeddings, and belongs to a class.
    exemplars: np.ndarray
    classes: np.ndarray
    # By the class that the model takes a picture for.
    thresholds: np.ndarray

    @staticmethod
    def from_record(stored: dict[str, Any]) -> Rejection:
        return Rejection(
            unpack(stored["exemplars"]), np.array(stored["classes"]), np.array(stored["thresholds"])
        )

    def to_record(self) -> dict[str, Any]:
        thresholds = self.thresholds.astype(float).round(5).tolist()
        return {"exemplars": pack(self.exemplars), "classes": self.classes.tolist(), "thresholds": thresholds}

    def shifted(self, by: float) -> Rejection:
        return replace(self, thresholds=np.maximum(self.thresholds + by, LEAST_THRESHOLD))

    def rejected_share(self, embeddings: np.ndarray, best: np.ndarray) -> float:
        return float((Span(self.exemplars).distances(embeddings) > self.thresholds[best]).mean())


def choose_exemplars(embeddings: np.ndarray, targets: np.ndarray, each: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `each` a class, and their classes."""
    means = [_cluster(embeddings[targets == target], each) for target in np.unique(targets)]
    return np.concatenate(means), np.repeat(np.unique(targets), [len(part) for part in means])


def _cluster(embeddings: np.ndarray, most: int) -> np.ndarray:
    if len(embeddings) <= most:
        return embeddings
    means = embeddings[np.linspace(0, len(embeddings) - 1, most).astype(int)]
    for _ in range(8):
        nearest = (embeddings @ directions(means).T).argmax(axis=1)
        members = (np.unique(nearest)[:, None] == nearest).astype(np.float32)
        means = members @ embeddings / members.sum(axis=1, keepdims=True)
    return means


def exemplars_a_class(classes: int) -> int:
    return max(1, MOST_EXEMPLARS // classes)


def out_of_fold(embeddings: np.ndarray, targets: np.ndarray, each: int, *others: np.ndarray) -> np.ndarray:
    """Each photo's distance from `others` and exemplars chosen without it. NaN for a class's only photo.

    A fold is a stretch of each class, so photos of one burst should come one after another.
    """
    folds = np.full(len(targets), -1)
    for target in np.unique(targets):
        members = np.flatnonzero(targets == target)
        folds[members] = np.arange(len(members)) * FOLDS // len(members) if len(members) > 1 else -1
    distances = np.full(len(targets), np.nan)
    for fold in set(folds) - {-1}:
        held = folds == fold
        span = Span(np.concatenate([choose_exemplars(embeddings[~held], targets[~held], each)[0], *others]))
        distances[held] = span.distances(embeddings[held])
    return distances


def threshold(distances: np.ndarray) -> float:
    """What a further photo stays under with a chance of KNOWN_SHARE, or the farthest of a few."""
    known = np.sort(distances[np.isfinite(distances)])
    return float(known[min(int(KNOWN_SHARE * (len(known) + 1)), len(known) - 1)]) if len(known) else 0.0


def fit_rejection(embeddings: np.ndarray, targets: np.ndarray, unseen: np.ndarray, classes: int) -> Rejection:
    """`unseen` are embeddings of photos that did not train the network, and so may lie otherwise."""
    each = exemplars_a_class(classes)
    exemplars, their_classes = choose_exemplars(embeddings, targets, each)
    distances, farther = out_of_fold(embeddings, targets, each), Span(exemplars).distances(unseen)
    limit = threshold(farther)
    if np.isfinite(distances).any():
        # A few unseen photos place a mean well, and a 95th percentile badly.
        shift = farther.mean() - np.nanmean(distances)
        limit = threshold(distances) + max(shift, shift * len(farther) / (len(farther) + DOUBTED_PHOTOS))
    return Rejection(exemplars, their_classes, np.full(classes, max(limit, LEAST_THRESHOLD)))


def left_out_rejected(embeddings: np.ndarray, targets: np.ndarray) -> float:
    """The share of a class's photos that would be unknown had it been left out, over up to five classes.

    It must be given the embeddings of a network that was not fine-tuned on these classes.
    """
    classes = np.unique(targets)
    shares = []
    for target in classes[:: -(-len(classes) // FOLDS)]:
        rest, each = targets != target, exemplars_a_class(len(classes) - 1)
        limit = max(threshold(out_of_fold(embeddings[rest], targets[rest], each)), LEAST_THRESHOLD)
        span = Span(choose_exemplars(embeddings[rest], targets[rest], each)[0])
        shares.append((span.distances(embeddings[~rest]) > limit).mean())
    return float(np.mean(shares))
