"""Calibrating out-of-distribution detection for a trained network, and estimating what it rejects."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from edge.data import Sample
from edge.tasks.classify.few_shot.fit import shows_grey
from edge.tasks.classify.ood import KnownPhotos, Rejection, is_grey, left_out_rejected
from training.data.augment import greyed
from training.data.dataset import Dataset
from training.data.outliers import draw_outlier
from training.data.sampling import at_most
from training.tasks.classify.classifier import head_of
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.evaluation import embed, embed_inputs
from training.tasks.classify.tunable import Tunable

MOST_PHOTOS, MOST_LEFT_OUT_PHOTOS, OUTLIERS = 1000, 400, 200
LEAST_UNRELATED = 20
# Exemplars also cover another day's lighting, with this photometric strength.
EXEMPLAR_STRENGTH = 2.0
# Grey is learned if a class has this many grey photos, and this share. A few old prints do not teach it.
GREY_PHOTOS, GREY_SHARE = 5, 0.06
# Or if --grey has brought the top-1 in grey to this share of that in colour, counted from chance.
GREY_LEARNED = 0.8


class Calibration(NamedTuple):
    rejection: Rejection
    # How much farther than the training photos the validation photos lie, and the share that is unknown.
    shift: float
    val_unknown: float
    # With --grey.
    val_grey_top1: float | None


class Calibrator:
    """Several networks are calibrated on one data set, so what they have in common is made only once."""

    def __init__(
        self,
        data: Dataset,
        fine_tuned: bool = True,
        unrelated: Sequence[Sample] = (),
        small: bool = False,
    ) -> None:
        """Without fine-tuning, all the networks give the same embeddings.

        Real photos that are `unrelated` to the classes may hold the threshold lower than drawn ones do.
        A cascade's `small` input gets a lower one.
        """
        self._unrelated = (
            unrelated[:: len(unrelated) // OUTLIERS + 1] if len(unrelated) >= LEAST_UNRELATED else ()
        )
        self._data, self._fine_tuned, self._small = data, fine_tuned, small
        self._outlier = cache(self._draw_outlier)
        self._outlier_embeddings: np.ndarray | None = None

    def estimate_left_out(self, model: Tunable) -> float:
        """Call this before fine-tuning, after which the network knows every class."""
        data, sample = self._data, self._sample(self._data.train, MOST_LEFT_OUT_PHOTOS)
        embeddings, targets = embed(model, data, sample).numpy(), class_numbers(sample, data.labels)
        return left_out_rejected(embeddings, targets, self._outliers(model))

    def calibrate(self, model: Tunable) -> Calibration:
        """For a network that has not been trained on the validation photos."""
        data = self._data
        known, val = self._known(model, data.train), self._sample(data.val)
        unseen = embed(model, data, val).numpy()
        shift = known.shift_for(unseen)
        truth, grey_top1 = class_numbers(val, data.labels), None
        names_grey = teach_grey((p.target, data.inputs.plain(p.path)) for p in self._sample(data.learned))
        if data.inputs.grey_share:
            rngs = np.random.default_rng
            in_grey = embed_inputs(model, lambda n: greyed(data.inputs.plain(val[n].path), rngs(n)), len(val))
            weight, bias, *_ = head_of(model)
            top1, grey_top1 = (
                float(((each @ weight.T + bias).argmax(1) == truth).mean())
                for each in (unseen, in_grey.numpy())
            )
            chance = 1 / len(data.labels)
            names_grey |= grey_top1 - chance >= GREY_LEARNED * (top1 - chance) > 0
        rejection = replace(self._rejection(model, known, shift), colour_only=not names_grey)
        far = rejection.rejects(unseen, truth)
        grey = np.array([rejection.colour_only and is_grey(data.inputs.plain(photo.path)) for photo in val])
        return Calibration(rejection, shift, float((far | grey).mean()), grey_top1)

    def recalibrate(self, model: Tunable, earlier: Calibration, learned: list[Sample]) -> Rejection:
        """For that network after the second stage, when no photo is unseen any more."""
        if not self._data.set_aside:
            return earlier.rejection
        rejection = self._rejection(model, self._known(model, learned), earlier.shift)
        return replace(rejection, colour_only=earlier.rejection.colour_only)

    def _sample(self, photos: list[Sample], most: int = MOST_PHOTOS) -> list[Sample]:
        """In order, with each group's photos together."""
        numbers = at_most(photos, max(3, math.ceil(most / len(self._data.labels))), seed=0)
        return sorted((photos[n] for n in numbers), key=lambda photo: (photo.group, photo.path))

    def _known(self, model: Tunable, photos: list[Sample]) -> KnownPhotos:
        data, sample = self._data, self._sample(photos)

        def augmented(n: int) -> np.ndarray:
            return data.inputs.augmented(sample[n].path, np.random.default_rng(n), EXEMPLAR_STRENGTH)

        pairs = np.stack([embed(model, data, sample), embed_inputs(model, augmented, len(sample))], axis=1)
        return KnownPhotos(pairs, class_numbers(sample, data.labels), len(data.labels))

    def _draw_outlier(self, number: int) -> np.ndarray:
        train, augmented = self._data.train, self._data.inputs.augmented
        rng = np.random.default_rng(number)
        return draw_outlier(lambda rng: augmented(train[rng.integers(len(train))].path, rng), rng)

    def _outliers(self, model: Tunable) -> np.ndarray:
        if self._fine_tuned or self._outlier_embeddings is None:
            self._outlier_embeddings = embed_inputs(model, self._outlier, OUTLIERS).numpy()
        return self._outlier_embeddings

    def _rejection(self, model: Tunable, known: KnownPhotos, shift: float) -> Rejection:
        real = [embed(model, self._data, self._unrelated).numpy()] if self._unrelated else []
        rejections = (
            known.rejection(shift, outliers, self._small) for outliers in (self._outliers(model), *real)
        )
        return min(rejections, key=lambda each: each.thresholds[0])


def teach_grey(photos: Iterable[tuple[str, np.ndarray]]) -> bool:
    """Whether enough of these inputs are grey. Each comes with its class."""
    counts = Counter((label, shows_grey(pixels)) for label, pixels in photos)
    grey = [(count, count + counts[label, False]) for (label, is_so), count in counts.items() if is_so]
    return any(count >= max(min(GREY_PHOTOS, size / 2), GREY_SHARE * size) for count, size in grey)
