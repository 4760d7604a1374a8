"""What the student is asked about: the user's photos, blends of them, and things unlike any of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from training.augment import vary
from training.data import Dataset

# From random numbers to a varied view of one of the photos.
RandomView = Callable[[np.random.Generator], np.ndarray]


def alone(view: RandomView, rng: np.random.Generator) -> np.ndarray:
    return view(rng)


def blend(view: RandomView, rng: np.random.Generator) -> np.ndarray:
    first, second, share = view(rng), view(rng), np.float32(rng.uniform(0, 0.5))
    return (first + share * (second.astype(np.float32) - first) + 0.5).astype(np.uint8)


def stranger(view: RandomView, rng: np.random.Generator) -> np.ndarray:
    """Plain, striped and photographic shapes heaped on each other, in colours that no photo had.

    A student that is asked only about the user's photos learns to see everything as one of them.
    """
    textures = [_recoloured(view(rng), rng) for _ in range(2)]
    size_px = len(textures[0])
    picture = Image.fromarray(textures[0] if rng.random() < 0.4 else _wash(size_px, rng))
    for radius in np.sort(np.exp(rng.uniform(math.log(0.04), math.log(0.6), rng.integers(2, 14))))[::-1]:
        kind = rng.random()
        fill = textures[1] if kind < 0.3 else _stripes(size_px, rng) if kind < 0.45 else _wash(size_px, rng)
        picture.paste(Image.fromarray(fill), mask=_shape(size_px, radius, rng))
    return np.asarray(picture)


def _colours(count: int, rng: np.random.Generator) -> np.ndarray:
    """Mostly dull, as those of rooms and streets are."""
    return (rng.uniform(0, 255, (count, 1)) + rng.normal(0, rng.uniform(0, 60), (count, 3))).clip(0, 255)


def _recoloured(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    grey = np.rot90(pixels[:, :, rng.integers(3)], int(rng.integers(4)))
    stops = _colours(int(rng.integers(2, 5)), rng)
    table = [np.interp(np.arange(256), np.linspace(0, 255, len(stops)), channel) for channel in stops.T]
    return np.stack(table, axis=1).astype(np.uint8)[grey]


def _wash(size_px: int, rng: np.random.Generator) -> np.ndarray:
    corners = (_colours(1, rng) + rng.normal(0, 25, (3, 3, 1))).clip(0, 255).astype(np.uint8)
    return np.asarray(Image.fromarray(corners).resize((size_px, size_px), Image.Resampling.BILINEAR))


def _stripes(size_px: int, rng: np.random.Generator) -> np.ndarray:
    across, down = rng.normal(0, 10, 2)[:, None] * np.linspace(0, 1, size_px)
    return _colours(2, rng).astype(np.uint8)[((across + down[:, None]) % 1 < rng.uniform(0.1, 0.9)) * 1]


def _shape(size_px: int, radius: float, rng: np.random.Generator) -> Image.Image:
    corners, turn = rng.choice([3, 4, 4, 4, 24, 24]), rng.normal(0, 0.4)
    angles = (np.arange(corners) + 0.5) * 2 * math.pi / corners
    outline = radius * (np.cos(angles) * rng.uniform(0.3, 1.5) + 1j * np.sin(angles) * rng.uniform(0.3, 1.5))
    points = (outline * np.exp(1j * turn) + complex(*rng.random(2))) * 2 * size_px
    mask = Image.new("L", (2 * size_px, 2 * size_px))
    ImageDraw.Draw(mask).polygon([(point.real, point.imag) for point in points], fill=255)
    return mask.reduce(2)


KINDS = (alone, alone, blend, alone, alone, blend, alone, stranger)


class Questions:
    """Numbered pictures, each the same scene at any size. Only the teacher labels them, so they may be
    mirrored and blended even where that would change the class."""

    def __init__(self, data: Dataset, seed: int) -> None:
        self._data, self._seed = data, seed
        self._by_class: dict[str, list[Path]] = {}
        for photo in data.train:
            self._by_class.setdefault(photo.label, []).append(photo.path)

    def picture(self, number: int, size_px: int) -> np.ndarray:
        def view(rng: np.random.Generator) -> np.ndarray:
            paths = self._by_class[self._data.labels[rng.integers(len(self._by_class))]]
            pixels = vary(self._data.inputs.source(paths[rng.integers(len(paths))]), size_px, rng)
            return pixels[:, ::-1] if rng.random() < 0.5 else pixels

        return KINDS[number % len(KINDS)](view, np.random.default_rng([self._seed, number]))

    def batch(self, numbers: Iterable[int], size_px: int) -> Tensor:
        return torch.from_numpy(np.stack([self.picture(number, size_px) for number in numbers]))

    def unasked_stranger(self, number: int, size_px: int) -> np.ndarray:
        return self.picture((2**32 + number) * len(KINDS) + KINDS.index(stranger), size_px)
