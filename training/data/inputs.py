"""A user's photos as training inputs, in bounded memory."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from PIL import Image

from edge.imaging.loading import load_picture
from edge.imaging.preprocessing import stretch
from training.data.augment import augment, greyed

# Pictures are kept this much larger than the input, so that crops of them stay sharp.
KEPT_SCALE = 1.4
KEPT_BYTES = 1_000_000_000


class Inputs:
    """The photos read first stay in memory, up to `most_bytes`. The rest are read again at each use."""

    def __init__(self, size: tuple[int, int], grey_bits: int | None = None, grey_share: float = 0.0) -> None:
        """`size` is the width and height. `grey_share` of the augmented samples lose their colour."""
        self.size, self.size_px, self.grey_bits, self.grey_share = size, max(size), grey_bits, grey_share
        self.most_bytes = KEPT_BYTES
        # Scales the photometric augmentation.
        self.strength = 1.0
        self._plain: dict[Path, np.ndarray] = {}
        self._sources: dict[Path, np.ndarray] = {}
        self._kept_bytes = 0

    def plain(self, path: Path) -> np.ndarray:
        """Exactly as the board would make it."""
        if path in self._plain:
            return self._plain[path]
        picture = load_picture(path, self.grey_bits)
        pixels = stretch(picture, *self.size)
        if self._has_room(pixels.nbytes):
            self._plain[path] = pixels
            self._as_source(path, picture)
        return pixels

    def augmented(self, path: Path, rng: np.random.Generator, strength: float | None = None) -> np.ndarray:
        pixels = augment(self.source(path), self.size, rng, strength or self.strength)
        return greyed(pixels, rng) if self.grey_share and rng.random() < self.grey_share else pixels

    def at_size(self, size_px: int) -> Inputs:
        """For a smaller square input, from the pictures that these have read."""
        return _Smaller(self, size_px)

    def source(self, path: Path) -> Image.Image:
        """Large enough for augmented samples of `size_px` or less."""
        return Image.fromarray(self.source_pixels(path))

    def source_pixels(self, path: Path) -> np.ndarray:
        if path in self._sources:
            return self._sources[path]
        return self._as_source(path, load_picture(path, self.grey_bits))

    def _as_source(self, path: Path, picture: Image.Image) -> np.ndarray:
        scale = max(side * KEPT_SCALE / own for side, own in zip(self.size, picture.size))
        picture.thumbnail((math.ceil(picture.width * scale), math.ceil(picture.height * scale)))
        pixels = np.asarray(picture)
        if path not in self._sources and self._has_room(pixels.nbytes):
            self._sources[path] = pixels
        return pixels

    def _has_room(self, count: int) -> bool:
        """If there is room for so many bytes, they are counted as kept."""
        room = self._kept_bytes < self.most_bytes
        self._kept_bytes += count * room
        return room


class _Smaller(Inputs):
    def __init__(self, larger: Inputs, size_px: int) -> None:
        super().__init__((size_px, size_px), larger.grey_bits, larger.grey_share)
        self._larger, self.strength = larger, larger.strength

    def plain(self, path: Path) -> np.ndarray:
        return stretch(self.source(path), *self.size)

    def source_pixels(self, path: Path) -> np.ndarray:
        return self._larger.source_pixels(path)
