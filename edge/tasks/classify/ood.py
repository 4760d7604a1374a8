"""Out-of-distribution detection, by how far a picture's embedding lies from the training photos'.

The OOD score is the distance to the exemplars' span, which works better than that to the nearest exemplar.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edge.util.packing import pack, unpack

MOST_EXEMPLARS = 120
KNOWN_SHARE = 0.95
# One day's photos of a fixed scene lie far closer together than another day's will. So the threshold is
# raised to this much of the distance beyond which this share of out-of-distribution samples lie.
OUTLIER_MARGIN, OUTLIER_SHARE = 0.9, 0.95
# But by no more than another day's light explains, so that a new thing in a plain scene is still unknown.
MOST_RAISE = 0.2
LEAST_THRESHOLD = 0.05
# A cascade's small input tells unrelated things apart less well, and its doubt only costs a second run.
SMALL_KNOWN_SHARE, SMALL_OUTLIER_MARGIN = 0.85, 0.8
FOLDS, RIDGE = 5, 0.05
# So few unseen photos are only half believed when they ask for a tighter threshold.
DOUBTED_PHOTOS = 20
# In a grey picture, the channels differ by no more levels than this, but for a clock or a logo laid over it.
GREY_LEVELS, OVERLAY_SHARE = 4, 0.05


def is_grey(pixels: np.ndarray, levels: int = GREY_LEVELS) -> bool:
    """Of a model's input."""
    step = max(1, len(pixels) // 20)
    red, green, blue = pixels[step // 2 :: step, step // 2 :: step].reshape(-1, 3).T.astype(np.int16)
    coloured = np.maximum(abs(red - green), abs(blue - green)) > levels
    return bool(np.count_nonzero(coloured) <= OVERLAY_SHARE * len(coloured))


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
    # The model learned from colour pictures alone, so it names no grey one.
    colour_only: bool = False

    @staticmethod
    def from_stored(stored: dict[str, Any]) -> Rejection:
        classes, thresholds = np.array(stored["classes"]), np.array(stored["thresholds"])
        return Rejection(unpack(stored["exemplars"]), classes, thresholds, stored.get("colour_only", False))

    def to_stored(self) -> dict[str, Any]:
        return {
            "exemplars": pack(self.exemplars),
            "classes": self.classes.tolist(),
            "thresholds": self.thresholds.astype(float).round(5).tolist(),
            "colour_only": self.colour_only,
        }

    def shifted(self, by: float) -> Rejection:
        return replace(self, thresholds=np.maximum(self.thresholds + by, LEAST_THRESHOLD))

    def rejects(self, embeddings: np.ndarray, best: np.ndarray) -> np.ndarray:
        return Span(self.exemplars).distances(embeddings) > self.thresholds[best]

    def rejected_share(self, embeddings: np.ndarray, best: np.ndarray) -> float:
        return float(self.rejects(embeddings, best).mean())


def choose_exemplars(embeddings: np.ndarray, targets: np.ndarray, each: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `each` a class, and their classes. A photo has one embedding, or a row of several."""
    width = embeddings.shape[-1]
    means = [_cluster(embeddings[targets == t].reshape(-1, width), each) for t in np.unique(targets)]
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


def folds_of(targets: np.ndarray) -> np.ndarray:
    """Each photo's fold, which is a stretch of each class. A class's only photo has -1."""
    folds = np.full(len(targets), -1)
    for target in np.unique(targets):
        members = np.flatnonzero(targets == target)
        folds[members] = np.arange(len(members)) * FOLDS // len(members) if len(members) > 1 else -1
    return folds


def out_of_fold(embeddings: np.ndarray, targets: np.ndarray, each: int, *others: np.ndarray) -> np.ndarray:
    """Each photo's distance from `others` and exemplars chosen without it. NaN for a class's only photo.

    Photos of one burst should come one after another.
    Where a photo has several embeddings, the first is measured.
    """
    folds = folds_of(targets)
    distances = np.full(len(targets), np.nan)
    for fold in set(folds) - {-1}:
        held = folds == fold
        span = Span(np.concatenate([choose_exemplars(embeddings[~held], targets[~held], each)[0], *others]))
        distances[held] = span.distances(embeddings[held].reshape(held.sum(), -1)[:, : embeddings.shape[-1]])
    return distances


def threshold(distances: np.ndarray, share: float = KNOWN_SHARE) -> float:
    """What a further photo stays under with a chance of `share`, or the farthest of a few."""
    known = np.sort(distances[np.isfinite(distances)])
    return float(known[min(int(share * (len(known) + 1)), len(known) - 1)]) if len(known) else 0.0


class KnownPhotos:
    """The exemplars of a model's training photos, and how far from them such photos lie."""

    def __init__(self, embeddings: np.ndarray, targets: np.ndarray, classes: int) -> None:
        each, self._classes = exemplars_a_class(classes), classes
        self._exemplars = choose_exemplars(embeddings, targets, each)
        self._span, self._distances = Span(self._exemplars[0]), out_of_fold(embeddings, targets, each)

    def shift_for(self, unseen: np.ndarray) -> float:
        """How much farther photos lie that did not train the network."""
        farther = self._span.distances(unseen)
        if not np.isfinite(self._distances).any():
            return threshold(farther)
        # A few unseen photos place a mean well, and a 95th percentile badly.
        shift = float(farther.mean() - np.nanmean(self._distances))
        return max(shift, shift * len(farther) / (len(farther) + DOUBTED_PHOTOS))

    def rejection(self, shift: float, outliers: np.ndarray | None = None, small: bool = False) -> Rejection:
        limit = threshold(self._distances, SMALL_KNOWN_SHARE if small else KNOWN_SHARE) + shift
        if outliers is not None:
            nearest = float(np.quantile(self._span.distances(outliers), 1 - OUTLIER_SHARE))
            limit += min(
                max((SMALL_OUTLIER_MARGIN if small else OUTLIER_MARGIN) * nearest - limit, 0), MOST_RAISE
            )
        return Rejection(*self._exemplars, np.full(self._classes, max(limit, LEAST_THRESHOLD)))


def left_out_rejected(embeddings: np.ndarray, targets: np.ndarray, outliers: np.ndarray) -> float:
    """The share of a class's photos that would be unknown had it been left out, over up to five classes.

    It must be given the embeddings of a network that was not fine-tuned on these classes.
    """
    classes = np.unique(targets)
    shares = []
    for target in classes[:: -(-len(classes) // FOLDS)]:
        rest = targets != target
        rejection = KnownPhotos(embeddings[rest], targets[rest], len(classes) - 1).rejection(0, outliers)
        shares.append(rejection.rejected_share(embeddings[~rest], np.zeros((~rest).sum(), int)))
    return float(np.mean(shares))
