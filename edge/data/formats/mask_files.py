"""Reading a mask's file as runs of equal values, which are far fewer than its pixels."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from edge.imaging.loading import FULL_SIZE, ORIENTATION_TAG, UPRIGHT_TURNS, reading

GREY, PALETTE, COLOUR = "grey", "palette", "colour"
# Times a grey level, it gives that grey as 0xRRGGBB.
GREY_AS_COLOUR = 0x010101
# In a flat area, a run is at least this long and the row below repeats it.
FLAT_PX = 3


class Runs(NamedTuple):
    # Grey levels, places in the palette, or colours as 0xRRGGBB.
    values: np.ndarray
    lengths: np.ndarray
    flat: np.ndarray
    shape: tuple[int, ...]
    kind: str
    # As 0xRRGGBB.
    palette: np.ndarray
    lossy: bool

    def colours(self) -> np.ndarray:
        if self.kind == GREY:
            return self.values.clip(0, 255) * GREY_AS_COLOUR
        return self.palette[self.values] if self.kind == PALETTE else self.values

    def looks_drawn(self) -> bool:
        """Unlike a photo, it is mostly of a few values, and much of it is flat."""
        areas = np.sort(np.bincount(np.unique(self.values, return_inverse=True)[1], self.lengths))
        few, flat = areas.sum() * np.array((0.5, 0.2) if self.lossy else (0.8, 0.4))
        return bool(areas[-24:].sum() > few and self.lengths[self.flat].sum() > flat)

    def looks_like_mask(self) -> bool:
        """Stricter: a product on a plain ground looks drawn too, but has many colours."""
        return self.looks_drawn() and (self.kind != COLOUR or len(np.unique(self.values)) <= 256)


def read_runs(path: Path) -> Runs:
    """Upright. Raises UnreadablePicture."""
    with reading(path, FULL_SIZE) as image:
        image.load()
        lossy = image.format in ("JPEG", "MPO")
        turn = UPRIGHT_TURNS.get(image.getexif().get(ORIENTATION_TAG, 1))
        pixels, kind, palette = _pixels(image if turn is None else image.transpose(turn))
    line, width = pixels.ravel(), pixels.shape[1]
    starts = np.concatenate([[0], np.flatnonzero(line[1:] != line[:-1]) + 1])
    values, lengths = line[starts], np.diff(starts, append=len(line))
    below = line[np.minimum(starts + np.minimum(lengths, width) // 2 + width, len(line) - 1)]
    flat = (lengths >= FLAT_PX) & (below == values)
    return Runs(values.astype(np.int64), lengths, flat, pixels.shape, kind, palette, lossy)


def _pixels(image: Image.Image) -> tuple[np.ndarray, str, np.ndarray]:
    palette = np.zeros(256, np.int64)
    if image.mode == "P":
        given = _packed(np.array(image.getpalette(), np.int64).reshape(-1, 3))
        palette[: len(given)] = given
        # A GIF, or a PNG that was made smaller, keeps grey levels in its palette.
        if palette.any() and not (palette % GREY_AS_COLOUR).any():
            return (palette // GREY_AS_COLOUR).astype(np.uint8)[np.asarray(image)], GREY, palette
        return np.asarray(image), PALETTE if palette.any() else GREY, palette
    if len(image.getbands()) == 1:
        pixels = np.asarray(image.convert("L") if image.mode == "1" else image)
        return np.nan_to_num(pixels).round() if image.mode == "F" else pixels, GREY, palette
    rgba = np.asarray(image.convert("RGBA"))
    colours, alpha = _packed(rgba), rgba[..., 3]
    if alpha.min() < 255:
        # Drawn on a see-through layer. One that is drawn in black has its shape only there.
        if not colours[alpha > 0].any():
            return alpha, GREY, palette
        colours[alpha < max(1, alpha.max() / 2)] = 0
    return (colours, COLOUR, palette) if (colours % GREY_AS_COLOUR).any() else (colours & 255, GREY, palette)


def _packed(rgb: np.ndarray) -> np.ndarray:
    return rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]


def channels(colours: np.ndarray) -> np.ndarray:
    return np.asarray(colours)[..., None] >> np.array([16, 8, 0]) & 255
