"""Grey pictures of over 8 bits. Cameras put 8 to 16 bits in a 16-bit file, and seldom say how many."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from edge.core.errors import UserError, say
from edge.util.files import as_given

# White is 2**bits - 1, so that floats from 0 to 1 have one bit. Only floats have under 8.
DEPTHS = (1, 2, 4, 8, 10, 12, 14, 16, 20, 24, 32)
LEAST_HOT_PIXELS, HOT_SHARE = 4, 1e-4
# A glint covers less of its picture than this. Highlights in more of a set's pictures are its subject.
GLINT_SHARE, COMMON_SHARE = 0.05, 0.1
# One camera's dim pictures may need this many bits fewer than its bright ones.
MOST_BITS_APART = 2
# A picture of a scene spreads over more of its own range than this, where a dark frame is flat.
SCENE_SPREAD, SPREAD_PIXELS = 1 / 8, 10_000
MOST_MEASURED_PX = 2048
BITS_PER_SAMPLE, MAX_SAMPLE_VALUE, SAMPLE_FORMAT = 258, 281, 339
NEAREST = 0  # Image.Resampling.NEAREST, a name that Pillow before 9.1 lacks.


class Depth(NamedTuple):
    """The bits of one picture: as its file states, and as it needs without hot pixels, and without glints."""

    stated: int | None
    highlights: int
    bulk: int
    is_flat: bool


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def depth_of(image: Image.Image) -> Depth:
    """Loads the picture, after which Pillow no longer knows its header."""
    of_pgm, significant = _pgm_bits(image), _png_significant_bits(image)
    width, height = (min(side, MOST_MEASURED_PX) for side in image.size)
    values = _values(image.resize((width, height), NEAREST), image).ravel()
    hot = min(max(LEAST_HOT_PIXELS, int(values.size * HOT_SHARE)), values.size // 16)
    ranks = [values.size - 1 - count for count in (hot, max(hot, int(values.size * GLINT_SHARE)))]
    least = 1 if image.mode == "F" else 8
    highlights, bulk = (
        next((bits for bits in DEPTHS if bits >= least and level < 2**bits), DEPTHS[-1])
        for level in np.partition(values, ranks)[ranks].tolist()
    )
    stated = of_pgm or significant or _tiff_bits(image)
    # PNG asks that the bits be scaled up to 16, which leaves a pattern in the lowest. Not all writers do so.
    if significant and np.mean(values % 2 ** (16 - significant) <= (values >> significant) + 1) > 0.99:
        stated = 16
    spread = np.ptp(np.percentile(values[:: 1 + values.size // SPREAD_PIXELS], [5, 95]))
    is_flat = bool(spread < SCENE_SPREAD * 2**highlights)
    # Some writers state 8 bits whatever they hold.
    return Depth(stated if stated and bulk <= stated + stated % 2 else None, highlights, bulk, is_flat)


def common_bits(depths: Sequence[Depth]) -> int | None:
    """The scale of one camera's pictures."""
    silent = [depth for depth in depths if depth.stated is None]
    if not silent:
        return max((depth.stated for depth in depths if depth.stated), default=None)
    highlights = sorted((depth.highlights for depth in silent), reverse=True)
    common = highlights[min(max(1, int(len(silent) * COMMON_SHARE)), len(silent) - 1)]
    return max(common, *(depth.bulk for depth in silent))


def refuse_two_scales(depths: Mapping[Path, Depth], bits: int) -> None:
    """A shallower camera's pictures would be black. Flat ones in a folder of their own are a dark class."""
    # Floats from 0 to 1 keep their own scale.
    scaled = {path: depth for path, depth in depths.items() if not depth.stated and depth.highlights > 1}
    dark = {path for path, depth in scaled.items() if depth.highlights < bits - MOST_BITS_APART}
    bright_folders = {path.parent for path in scaled.keys() - dark}
    if not (black := sorted(p for p in dark if not scaled[p].is_flat or p.parent in bright_folders)):
        return
    fault = (
        f"{len(black):,} of the {len(depths):,} 16-bit grey photos would look black: {as_given(black[0])} "
        f"uses {scaled[black[0]].highlights} bits, and others {bits}."
    )
    if len(black) >= max(2, COMMON_SHARE * len(depths)):
        raise UserError(f"{fault} Save those again on the others' scale, or all with 8 bits.")
    say(f"Warning: {fault}")


def bits_for(image: Image.Image, grey_bits: int | None) -> int:
    """What its file states; else `grey_bits`, if it can be a picture of that camera; else a guess."""
    depth = depth_of(image)
    if depth.stated:
        return depth.stated
    if image.mode == "F" and depth.highlights == 1:
        # In a set of counts, this is a picture that was saved from 0 to 1, unless it is a dark one.
        return grey_bits if grey_bits and (grey_bits < 8 or not np.any(_values(image, image) % 1)) else 1
    if grey_bits and (grey_bits >= 8 or image.mode == "F"):
        return grey_bits
    # Few steps, so that a picture's content seldom changes its exposure. A 16-bit one this dark is black.
    steps = (12, 16) if image.mode.startswith("I;16") else (8, 12, 16, 24, 32)
    return next(bits for bits in steps if bits >= depth.highlights)


def eight_bits(part: Image.Image, whole: Image.Image, bits: int) -> Image.Image:
    """Pillow's own conversion clips at 255."""
    values = _values(part, whole)
    values = (values * (255 / (2**bits - 1))).round() if bits < 8 else values // 2 ** (bits - 8)
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def _values(part: Image.Image, whole: Image.Image) -> np.ndarray:
    values = np.asarray(part)
    if part.mode == "F":
        return np.nan_to_num(values).clip(0, 2.0**32)
    # Pillow holds a TIFF's unsigned 32 bits as signed ones.
    unsigned = part.mode == "I" and whole.format == "TIFF" and _tag(whole, SAMPLE_FORMAT) in (None, 1)
    return values.astype(np.uint32) if unsigned else values.clip(0, None)


def _header(image: Image.Image) -> bytes:
    file, tiles = getattr(image, "fp", None), getattr(image, "tile", None)
    if not file or not tiles:
        return b""
    file.seek(0)
    return file.read(tiles[0][2])


def _pgm_bits(image: Image.Image) -> int | None:
    found = re.search(rb"(\d+)\s$", _header(image)) if image.format == "PPM" else None
    if not found or not 255 < int(found[1]) < 65535:
        return None
    # Today's Pillow stretches the maxval to 65,535. Pillow 7 reads the values raw.
    return int(found[1]).bit_length() if getattr(image, "tile", [])[0][0] == "raw" else 16


def _png_significant_bits(image: Image.Image) -> int | None:
    """The sBIT chunk, which Pillow passes over."""
    found = re.search(b"\0\0\0\1sBIT([\x08-\x0f])", _header(image)) if image.format == "PNG" else None
    return ord(found[1]) if found else None


def _tiff_bits(image: Image.Image) -> int | None:
    if _tag(image, BITS_PER_SAMPLE) == 12:
        return 12
    # Any other value is only that of this picture's brightest pixel.
    return {2**bits - 1: bits for bits in range(8, 16)}.get(_tag(image, MAX_SAMPLE_VALUE) or 0)


def _tag(image: Image.Image, number: int) -> int | None:
    value = getattr(image, "tag_v2", {}).get(number)
    return value[0] if isinstance(value, tuple) else value
