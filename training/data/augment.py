"""Augmentation: a photo as another camera would have seen it, in other lighting.

There is no mirroring and no change of hue, as either can be what tells two classes apart.
"""

from __future__ import annotations

import math

import numpy as np
from PIL import Image

from edge.imaging.opencv import import_opencv

WHOLE_PICTURE_SHARE = 0.25
# Width over height of the frames that a crop may take: a portrait phone photo to a wide camera.
FRAME_SHAPES = (3 / 4, 16 / 9)
SMALLEST_ZOOM = 0.65


def augment(
    picture: Image.Image, size: tuple[int, int], rng: np.random.Generator, photometric_strength: float = 1.0
) -> np.ndarray:
    """`size` is the width and height of the result. The same random numbers give the same crop at any."""
    if rng.random() < WHOLE_PICTURE_SHARE:
        width, height = float(picture.width), float(picture.height)
    else:
        shape = math.exp(rng.uniform(*np.log(FRAME_SHAPES)))
        # From a frame that lies inside the picture to one that holds it all and reaches past it.
        inside, around = sorted((picture.height, picture.width / shape))
        height = rng.uniform(inside * SMALLEST_ZOOM, around)
        width = height * shape
    left, right, before_x, after_x = _place(picture.width, width, size[0], rng)
    top, bottom, before_y, after_y = _place(picture.height, height, size[1], rng)
    seen_px = (size[0] - before_x - after_x, size[1] - before_y - after_y)
    seen = picture.resize(seen_px, Image.Resampling.BILINEAR, (left, top, right, bottom))
    padding = ((before_y, after_y), (before_x, after_x), (0, 0))
    return photometric(np.pad(np.asarray(seen), padding, mode="edge"), rng, photometric_strength)


def _place(
    length: int, frame: float, size_px: int, rng: np.random.Generator
) -> tuple[float, float, int, int]:
    """Along one axis: where the crop starts and ends, and the input pixels to fill on each side."""
    if frame <= length:
        start = rng.uniform(0, length - frame)
        return start, min(length, start + frame), 0, 0
    spare = size_px - max(1, round(size_px * length / frame))
    before = int(rng.random() * (spare + 1))
    return 0, length, before, spare - before


def photometric(pixels: np.ndarray, rng: np.random.Generator, strength: float) -> np.ndarray:
    """Another exposure, contrast and, slightly, white balance."""
    gains = np.exp(strength * (rng.uniform(-0.35, 0.3) + rng.uniform(-0.04, 0.04, 3)))
    levels = (np.arange(256) / 255) ** math.exp(strength * rng.uniform(-0.2, 0.2))
    table = (255 * gains * levels[:, None, None]).clip(0, 255).round().astype(np.uint8)
    return import_opencv().LUT(pixels, table)


def greyed(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In a random mix of the channels, as an infrared camera sees colours as other greys than we do."""
    return import_opencv().transform(pixels, np.tile(rng.dirichlet((3, 4, 1.5)), (3, 1)))


def resized(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Several times as quick as Pillow, and a little sharper or softer by the scale, as cameras are too."""
    cv2 = import_opencv()
    if pixels.shape[1] > 1.5 * size[0] and pixels.shape[0] > 1.5 * size[1]:
        pixels = cv2.resize(resized(pixels, (2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, size)


def random_box(
    picture: Image.Image, zoom: float, rng: np.random.Generator
) -> tuple[float, float, float, float]:
    """Somewhere in the picture, nearly square, and with `zoom` squared of its area where that fits."""
    side = zoom * math.sqrt(picture.width * picture.height)
    stretch = math.exp(rng.uniform(-0.15, 0.15))
    width, height = min(picture.width, side * stretch), min(picture.height, side / stretch)
    left, top = rng.uniform(0, picture.width - width), rng.uniform(0, picture.height - height)
    return left, top, min(picture.width, left + width), min(picture.height, top + height)
