"""What compression and a sensor's noise do to good photos, which must not be taken for a defect."""

from __future__ import annotations

import contextlib
import io
from pathlib import Path
from typing import Sequence, Tuple

import numpy as np
from PIL import Image

from edge.core.metadata import ModelMetadata
from edge.core.protocols import RunModel
from edge.imaging.loading import UnreadablePicture, load_picture
from edge.imaging.preprocessing import as_jpeg, preprocess
from edge.tasks.anomaly.memory import FEATURES

COPIES = 16
# The noise's standard deviation in levels, and then the JPEG quality.
DEGRADATIONS = ((0, 60), (0, 75), (4, None), (2, 80))
# Larger photos are shrunk to this first. The input is smaller still.
MOST_PX = 640
# The numbers of some of the photos, each with the features of a degraded copy.
Copies = Sequence[Tuple[int, np.ndarray]]


def degraded_copies(paths: Sequence[Path], metadata: ModelMetadata, run: RunModel) -> Copies:
    """Noisy or compressed ones, of evenly spaced photos."""
    copies = []
    for copy in range(COPIES if paths else 0):
        number = copy * len(paths) // COPIES
        # The page may have deleted it since.
        with contextlib.suppress(FileNotFoundError, UnreadablePicture):
            picture = _degraded(load_picture(paths[number], metadata.grey_bits), copy)
            copies.append((number, run(preprocess(picture, metadata.input).pixels)[FEATURES]))
    return copies


def _degraded(picture: Image.Image, copy: int) -> Image.Image:
    noise, quality = DEGRADATIONS[copy % len(DEGRADATIONS)]
    picture.thumbnail((MOST_PX, MOST_PX))
    pixels = np.asarray(picture)
    noisy = (pixels + np.random.RandomState(copy).normal(0.5, noise, pixels.shape)).clip(0, 255)
    picture = Image.fromarray(noisy.astype(np.uint8))
    return Image.open(io.BytesIO(as_jpeg(picture, quality))) if quality else picture
