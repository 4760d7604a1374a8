"""Good photos and photos of defects, at a size that keeps the part's shape."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.core.errors import UserError, say
from edge.core.metadata import InputSpec
from edge.data import Part, Skipped
from edge.tasks.anomaly.learning import to_learn_from
from edge.tasks.anomaly.memory import DEFECT, GOOD, LEAST_SIDE_PX
from edge.tasks.anomaly.photos import find_for_fitting
from edge.tasks.anomaly.shapes import are_mixed, aspects_of
from training.data.dataset import Dataset, read_samples, require_training_part
from training.data.duplicates import Duplicates
from training.tasks.dense.input_size import MOST_ASPECT, input_size, picture_sizes, usual_shape

# The side of a square with the input's area.
WANTED_PX = 320
# Of the input. Smaller marks are mostly missed.
SMALLEST_DEFECT_PX = 6
# The tallest and the widest photos, up to this share each, have no say in the input's shape.
ODD_SHARE = 0.1


def read_dataset(roots: Sequence[Path], size: tuple[int, int] | int | None) -> Dataset:
    """`size` is the input's, or its longer side. `val` has the user's own, and any defects among `train`."""
    skipped = Skipped()
    parts = find_for_fitting(roots, skipped)
    require_training_part(roots, parts)
    test = parts.pop("test", Part([], ""))
    size = size if isinstance(size, tuple) else _choose_size(parts["train"], size)
    parts = {role: Part(to_learn_from(p.photos, InputSpec(*size)), p.origin) for role, p in parts.items()}
    found, inputs = read_samples(parts, size, False, skipped)
    good = [photo for photo in found["train"] if photo.target == GOOD]
    val = [photo for photo in found["train"] if photo.target != GOOD] + found.get("val", [])
    say(f"Good:       {len(good)} photos from {parts['train'].origin}")
    if val:
        kinds = ", ".join(sorted({photo.target for photo in val})[:20])
        say(f"Checking:   {len(val)} photos ({kinds}), which are scored and never learned")
    if test.photos:
        say(f"Test:       {len(test.photos)} photos from {test.origin}, not used in training")
    return Dataset(good, val, skipped, inputs, test.photos, Duplicates([], []), [], False, [GOOD, DEFECT])


def _choose_size(part: Part, longer_px: int | None) -> tuple[int, int]:
    good = [photo for photo in part.photos if photo.target == GOOD]
    shape = usual_shape(*picture_sizes(good))
    if are_mixed(aspects := [*aspects_of(photo.path for photo in good).values()]):
        # They are padded, so the input holds the tall ones and the wide ones at one scale.
        tall, wide = np.quantile(aspects, (ODD_SHARE, 1 - ODD_SHARE)).clip(1 / MOST_ASPECT, MOST_ASPECT)
        shape = shape._replace(aspect=float(np.clip(1, tall, wide)))
    # Small photos are enlarged, as a defect must fill a good part of a cell.
    size = input_size(shape._replace(own_px=2 * shape.own_px), WANTED_PX, "the photos' shape", longer_px)
    if min(size) < LEAST_SIDE_PX:
        raise UserError(f"An anomaly model needs {LEAST_SIDE_PX} px on each side. Give a larger --size.")
    if (shrunk := shape.own_px / (size[0] * size[1]) ** 0.5) > 1.5:
        say(
            f"It will miss most defects under {SMALLEST_DEFECT_PX * shrunk:.0f} px of these photos. "
            "For smaller ones, crop to the part or give a larger --size."
        )
    return size
