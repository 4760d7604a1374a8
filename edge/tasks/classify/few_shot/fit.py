"""From a model's metadata and the embeddings of some shots, to the metadata of the taught model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge.core.errors import UserError
from edge.core.metadata import FORMAT_VERSION, ModelMetadata
from edge.core.pretrained import imagenet_names
from edge.tasks.classify.ood import (
    GREY_LEVELS,
    Rejection,
    choose_exemplars,
    exemplars_a_class,
    is_grey,
    out_of_fold,
    threshold,
)
from edge.tasks.classify.postprocess import Head

# The right class's logit is fitted to lie this far above the rest, about as training leaves it.
MARGIN = 5.0
# Of the mean squared distance of the embeddings from their centre.
RIDGE = 0.5
INSISTING_ROUNDS = 4
MOST_SHOTS, MOST_EXEMPLARS_A_CLASS = 1000, 40
# Shots of one take lie far closer together than the thing will when it is next held up.
LEAST_THRESHOLD = 0.15
NOT_TEACHABLE = (
    "This model was not made by smobilenet, so it gives no embedding, which few-shot learning needs. "
    "Teach `pretrained`, or a model from `smobilenet train`."
)


def is_imagenet(metadata: ModelMetadata) -> bool:
    return metadata.labels == list(imagenet_names().values())


def keeps_its_classes(metadata: ModelMetadata) -> bool:
    """False for ImageNet's, which `taught` replaces. Raises UserError if it cannot be taught."""
    if metadata.foreign:
        raise UserError(NOT_TEACHABLE)
    if is_imagenet(metadata):
        return False
    if not (metadata.head and metadata.rejection):
        raise UserError("This model holds no exemplars of its classes. Run `smobilenet convert` again first.")
    return True


def shows_grey(pixels: np.ndarray) -> bool:
    """More lenient than for a frame, so that a drab scene is never taken for a night camera's."""
    return is_grey(pixels, 2 * GREY_LEVELS)


def taught(
    metadata: ModelMetadata, embeddings: np.ndarray, names: Sequence[str], grey: bool = False
) -> ModelMetadata:
    """`names` has each shot's class, and `grey` is whether any `shows_grey`.

    Shots of one take should come one after another.
    """
    if keeps_its_classes(metadata):
        assert metadata.head and metadata.rejection
        labels, head = metadata.labels, Head.from_stored(metadata.head)
        known = Rejection.from_stored(metadata.rejection)
    else:
        nothing = np.zeros((0, embeddings.shape[1]), np.float32)
        labels, head = [], Head(nothing, np.zeros(0), [])
        known = Rejection(nothing, np.zeros(0, int), np.zeros(0), colour_only=True)
    known = replace(known, colour_only=known.colour_only and not grey)
    labels, targets, chosen = targets_of(labels, names)
    embeddings, targets = embeddings[chosen], targets[chosen]
    weight, bias = _refit(head, known, embeddings, targets, len(labels))
    return replace(
        metadata,
        labels=labels,
        head=Head(weight, bias, sorted({*head.taught, *names})).to_stored(),
        rejection=_widened(known, embeddings, targets, len(labels)).to_stored(),
        # Nothing tells how sure of the shots the small input would be.
        cascade=None,
        format_version=FORMAT_VERSION,
    )


def targets_of(labels: list[str], names: Sequence[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The labels with the new names, each shot's class, and the shots that count."""
    labels = labels + sorted(set(names) - set(labels))
    number = {label: index for index, label in enumerate(labels)}
    targets = np.array([number[name] for name in names])
    return labels, targets, _at_most(targets, max(1, MOST_SHOTS // len(set(names))))


def _at_most(targets: np.ndarray, each: int) -> np.ndarray:
    """Spread evenly over each class, and always with its newest."""
    members = (np.flatnonzero(targets == target) for target in np.unique(targets))
    return np.concatenate(
        [its[np.linspace(-1, -len(its), min(each, len(its))).astype(int)[::-1]] for its in members]
    )


def _refit(
    head: Head, known: Rejection, shots: np.ndarray, targets: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression of the least change to the head that names the shots, and still the exemplars."""
    old, kept = len(head.bias), len(known.classes)
    weight, bias = np.zeros((classes, shots.shape[1])), np.zeros(classes)
    points = np.concatenate([known.exemplars, shots]).astype(float)
    each = np.concatenate([known.classes, targets])
    wanted = MARGIN * np.eye(classes)[each]
    if old:
        # Only the differences between logits matter, so the old classes' are made to sum to 0 throughout.
        weight[:old], bias[:old] = head.weight - head.weight.mean(axis=0), head.bias - head.bias.mean()
        wanted -= wanted[:, :old].mean(axis=1, keepdims=True)
    now = points @ weight.T + bias
    # Among the old classes, an exemplar stays as it is, and so does a shot of a new class.
    stays = (np.arange(len(points)) < kept) | (each >= old)
    wanted[stays, :old] = now[stays, :old]
    shares = 1 / np.bincount(each)[each]
    shares /= shares.mean()
    for _ in range(INSISTING_ROUNDS):
        change, offset = _ridge(points, wanted - now, shares)
        # A correction must take effect, even where the exemplars around it say otherwise.
        ignored = ~stays & ((now + points @ change.T + offset).argmax(axis=1) != each)
        if not ignored.any():
            break
        shares[ignored] *= 4
    return weight + change, bias + offset


def _ridge(points: np.ndarray, wanted: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre, level = (np.average(values, axis=0, weights=shares) for values in (points, wanted))
    centred = points - centre
    gram = centred @ centred.T
    gram += np.diag((RIDGE * gram.diagonal().mean() + 1e-6) / shares)
    weight = np.linalg.solve(gram, wanted - level).T @ centred
    return weight, level - weight @ centre


def _widened(known: Rejection, shots: np.ndarray, targets: np.ndarray, classes: int) -> Rejection:
    """With exemplars of the shots. A new class gets a threshold from its own; an old one keeps its."""
    each = min(MOST_EXEMPLARS_A_CLASS, max(exemplars_a_class(classes), 4))
    exemplars, their_classes = choose_exemplars(shots, targets, each)
    distances = out_of_fold(shots, targets, each, known.exemplars)
    new = [
        max(threshold(distances[targets == t]), LEAST_THRESHOLD)
        for t in range(len(known.thresholds), classes)
    ]
    return replace(
        known,
        exemplars=np.concatenate([known.exemplars, exemplars]),
        classes=np.concatenate([known.classes, their_classes]),
        thresholds=np.concatenate([known.thresholds, new]),
    )
