"""The rejection data of a trained network, and what it costs."""

from __future__ import annotations

import math

import numpy as np

from edge.datasets import Photo
from edge.unknown import Rejection, fit_rejection, left_out_rejected
from training.data import Dataset, at_most, class_numbers
from training.trainer import embed
from training.tunable import Tunable

MOST_PHOTOS, MOST_LEFT_OUT_PHOTOS = 1500, 400


def _sample(photos: list[Photo], classes: int, most: int) -> list[Photo]:
    """In order, with each group's photos together."""
    chosen = [photos[number] for number in at_most(photos, max(3, math.ceil(most / classes)), seed=0)]
    return sorted(chosen, key=lambda photo: (photo.group, photo.path))


def _embedded(model: Tunable, data: Dataset, photos: list[Photo], most: int) -> tuple[np.ndarray, np.ndarray]:
    sample = _sample(photos, len(data.labels), most)
    return embed(model, data, sample).numpy(), class_numbers(sample, data.labels)


def rejection_of(model: Tunable, data: Dataset) -> tuple[Rejection, float]:
    """With the share of the validation photos that it calls unknown."""
    unseen, their_targets = _embedded(model, data, data.val, MOST_PHOTOS)
    rejection = fit_rejection(*_embedded(model, data, data.train, MOST_PHOTOS), unseen, len(data.labels))
    return rejection, rejection.rejected_share(unseen, their_targets)


def estimate_left_out(model: Tunable, data: Dataset) -> float:
    """To be asked before fine-tuning, after which the network knows every class."""
    return left_out_rejected(*_embedded(model, data, data.train, MOST_LEFT_OUT_PHOTOS))
