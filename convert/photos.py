"""The photos that a conversion calibrates on, and the others that it is verified on."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.data import LabelledBox, Sample, Skipped, load_photos
from edge.data.fetched import labelled_only
from edge.imaging.loading import find_pictures
from edge.imaging.preprocessing import preprocess
from training.data.sampling import by_stratum
from training.engine.checkpoint import Checkpoint, photos_folder
from training.tasks import TASKS
from training.tasks.protocol import ConversionPhotos

CALIBRATION_PHOTOS = 120
# The validation photos' outputs are all kept, so there are fewer of them for a large input.
VALIDATION_PHOTOS, VALIDATION_PIXELS = (100, 500), 500 * 224 * 224


def choose_photos(checkpoint: Checkpoint, data: Sequence[Path]) -> ConversionPhotos:
    metadata = checkpoint.metadata
    train, val = _stored(checkpoint, labelled_only(data)) if checkpoint.split else _unlabelled(data)
    calibration = _inputs(_evenly(train, CALIBRATION_PHOTOS), metadata)
    most = np.clip(VALIDATION_PIXELS // (metadata.input.width * metadata.input.height), *VALIDATION_PHOTOS)
    validation = _inputs(_evenly(val, int(most)), metadata)
    if not calibration or not validation:
        raise UserError("Too few of the photos can be read. Name a folder of good ones with --data.")
    if checkpoint.split and (missing := TASKS[metadata.task].missing(metadata, calibration)):
        raise UserError(
            f"int8 is calibrated on all that the model knows, and there is no photo of {', '.join(missing)}. "
            "Name the training photos with --data."
        )
    return ConversionPhotos(calibration, validation)


def _stored(checkpoint: Checkpoint, data: Sequence[Path]) -> tuple[list[Sample], list[Sample]]:
    """The checkpoint's own split if its photos are there, else a split of what --data names."""
    roots = (
        [*data, *filter(Path.exists, checkpoint.data_roots[len(data) :])] if data else checkpoint.data_roots
    )
    folder, task = photos_folder(roots[0]), TASKS[checkpoint.metadata.task]
    train, val, model_labelled = (
        [
            Sample(folder / name, target, boxes=tuple(LabelledBox(*box) for box in boxes))
            for name, target, *boxes in checkpoint.split.get(role, [])
            if (folder / name).exists()
        ]
        for role in ("train", "val", "model_labelled")
    )
    if val and not task.missing(checkpoint.metadata, train):
        # If those can calibrate alone, all the user's labels verify, of which there may be very few.
        enough = len(model_labelled) >= CALIBRATION_PHOTOS and not task.missing(
            checkpoint.metadata, model_labelled
        )
        return (
            (model_labelled, train + val)
            if enough and checkpoint.learned_val
            else (train + model_labelled, val)
        )
    for gone in (root for root in roots if not root.exists() and not data):
        raise UserError(f"The training photos are no longer in {gone}. Name each set with --data.")
    found = task.dataset_for(checkpoint.metadata, roots, checkpoint.seed)
    return found.train, found.val


def _unlabelled(data: Sequence[Path]) -> tuple[list[Sample], list[Sample]]:
    if not data:
        raise UserError("ImageNet weights name no photos to calibrate on. Give varied ones with --data.")
    photos = [Sample(path, "") for root in data for path in find_pictures(root)]
    return photos[::2], photos[1::2]


def _evenly(photos: list[Sample], most: int) -> list[Sample]:
    """Up to `most` photos at random, from each stratum in turn; more if a stratum would be left out."""
    strata = by_stratum(photos[index] for index in np.random.default_rng(0).permutation(len(photos)))
    in_turn = [photo for turn in itertools.zip_longest(*strata.values()) for photo in turn if photo]
    return in_turn[: max(most, len(strata))]


def _inputs(photos: list[Sample], metadata: ModelMetadata) -> dict[Sample, np.ndarray]:
    loaded = load_photos(photos, Skipped(), metadata.grey_bits, lambda _, p: preprocess(p, metadata.input))
    return {photo: model_input.pixels for photo, model_input in loaded}
