"""Run-length encodings of an object's pixels: COCO's, and that of Label Studio's brush."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.imaging.loading import MOST_PIXELS


def runs_of(pixels: np.ndarray) -> dict[str, Any]:
    """As COCO has them: down the columns, and the first is of background."""
    edges = np.flatnonzero(np.diff(pixels.T.ravel(), prepend=False))
    return {"size": list(pixels.shape), "counts": np.diff([0, *edges, pixels.size]).tolist()}


def lengths_of(rle: Any) -> np.ndarray:
    counts, (height, width) = rle["counts"], rle["size"]
    lengths = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    if not 0 < lengths.sum() == height * width <= MOST_PIXELS or min(lengths.min(), height) < 0:
        raise ValueError("the run lengths do not add up to the size")
    return lengths


def pixels_of(rle: Any) -> np.ndarray:
    lengths, (height, width) = lengths_of(rle), rle["size"]
    return (np.arange(len(lengths)) % 2 == 1).repeat(lengths).reshape(int(width), int(height)).T


def _unpacked(text: str) -> list[int]:
    """Each character has five bits of a signed number, and a sixth that says whether more follow."""
    counts: list[int] = []
    number = shift = 0
    for bits in (ord(character) - 48 for character in text):
        number, shift = number | (bits & 31) << shift, shift + 5
        if not bits & 32:
            number -= (1 << shift) * bool(bits & 16)
            # From the fourth on, each is stored as its difference from the last of its kind.
            counts.append(number + (counts[-2] if len(counts) > 2 else 0))
            number = shift = 0
    return counts


def brush_pixels(stream: Sequence[int], width: int, height: int) -> np.ndarray:
    """A stream of bits gives RGBA bytes: their number, the widths of its fields, and then each run."""
    bits, at = (np.unpackbits(np.frombuffer(bytes(list(stream)), np.uint8)) + ord("0")).tobytes(), 0

    def take(count: int) -> int:
        nonlocal at
        at += count
        if at > len(bits):
            raise ValueError("the brush is cut off")
        return int(bits[at - count : at], 2)

    total, value_bits, length_bits = take(32), take(5) + 1, [take(4) + 1 for _ in range(4)]
    if not 0 < total == 4 * width * height <= 4 * MOST_PIXELS or value_bits != 8:
        raise ValueError(f"the brush has {total // 4:,} pixels, and its picture {width} x {height}")
    rgba = bytearray()
    while len(rgba) < total:
        repeats, length = take(1), take(length_bits[take(2)]) + 1
        rgba += bytes([take(8)]) * length if repeats else take(8 * length).to_bytes(length, "big")
    alpha = np.frombuffer(rgba, np.uint8)[3:total:4].reshape(height, width)
    return alpha > alpha.max() // 2
