"""From a decoded frame to the picture that a player shows: upright, and in sRGB's colours."""

from __future__ import annotations

import threading
from collections import defaultdict
from functools import lru_cache
from typing import Any, Callable

import numpy as np
from PIL import Image

from edge.core.frame import BgrFrame, Picture, Turn
from edge.imaging.loading import upright_rgb
from edge.imaging.opencv import import_opencv
from edge.imaging.turning import turned
from edge.sources.decoder import import_pyav, pyav_version
from edge.sources.yuv import FULL_RANGE, YuvFrame, is_plain_yuv

Scale = Callable[[Image.Image], Image.Image]
# FFmpeg's numbers for primaries and two transfer functions.
BT2020_PRIMARIES, PQ, HLG = 9, 16, 18
# From ITU-R BT.2408: how bright a white page is in HDR video.
WHITE_NITS = 203
# As shares of that white. Above the knee, highlights are squeezed into what is left.
KNEE = 0.6
# From ITU-R BT.2087, with blue first.
BT2020_TO_BT709 = np.array(
    [[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]], np.float32
)


class Converter:
    """For the frames of one video."""

    def __init__(self, codec: Any, first_frame: Any, least_px: int, scale: Scale = upright_rgb) -> None:
        """`scale` is applied to 16-bit grey frames, which often use only their lower bits."""
        self._codec, self._least_px, self._scale = codec, least_px, scale
        av = import_pyav()
        # Now, or the first frame would wait for it.
        import_opencv()
        # One for each pair of sizes, as each takes long to set up. The page's thread uses them too.
        self._reformatters: dict[object, Any] = defaultdict(av.video.reformatter.VideoReformatter)
        self._lock = threading.Lock()
        # From PyAV 17 it would wake a thread on every core, for each frame.
        self._options = {"threads": 1} if pyav_version(av) >= (17,) else {}
        self._turn = _upright_turn(first_frame)

    def __call__(self, frame: Any) -> Picture:
        hdr = self._codec.color_trc in (PQ, HLG)
        if is_plain_yuv(frame) and not hdr:
            return YuvFrame(frame, self, self._turn)
        if frame.format.name.startswith("gray16"):
            return self._scale(Image.fromarray(turned(frame.to_ndarray(), self._turn)))
        pixels = self.to_bgr(frame)
        if hdr:
            pixels = _tone_mapped(pixels, self._codec.color_trc, self._codec.color_primaries)
        return BgrFrame(turned(pixels, self._turn))

    def to_bgr(self, frame: Any) -> np.ndarray:
        # Only 8-bit frames have a quick conversion, so deeper ones are shrunk first.
        factor = 1
        if _is_deep(frame.format.name):
            factor = max(1, min(frame.width, frame.height) // self._least_px)
        return self.reformat(
            frame,
            frame.width // factor,
            frame.height // factor,
            "bgr24",
            # PyAV 12 heeds the frame's matrix and range only if they differ from those asked for.
            dst_colorspace="ITU601",
            src_color_range=FULL_RANGE if frame.color_range == FULL_RANGE else None,
            interpolation="AREA",
        ).to_ndarray()

    def reformat(self, frame: Any, width: int, height: int, pixel_format: str, **options: Any) -> Any:
        with self._lock:
            reformatter = self._reformatters[frame.width, frame.height, width, height, pixel_format]
            return reformatter.reformat(frame, width, height, pixel_format, **options, **self._options)


@lru_cache(maxsize=None)
def _is_deep(pixel_format: str) -> bool:
    return import_pyav().VideoFormat(pixel_format).components[0].bits > 8


def _upright_turn(frame: Any) -> Turn:
    """The display matrix moves the pixel at (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, c, d = (1, 0, 0, 1) if matrix is None else np.frombuffer(matrix, "i4")[[0, 1, 3, 4]].tolist()
    return Turn(True, c < 0, b < 0) if abs(b) > abs(a) else Turn(False, a < 0, d < 0)


def _tone_mapped(pixels: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    cv2 = import_opencv()
    light = cv2.LUT(pixels, _tone_curve(transfer))
    if primaries == BT2020_PRIMARIES:
        cv2.transform(light, BT2020_TO_BT709, light)
        cv2.threshold(light, 0, 0, cv2.THRESH_TOZERO, light)
    return cv2.convertScaleAbs(cv2.sqrt(light, light))


@lru_cache(maxsize=None)
def _tone_curve(transfer: int) -> np.ndarray:
    """From an HDR signal (ITU-R BT.2100) to the square of its sRGB value.

    The square is near enough to linear light for changing primaries, and its root is quick.
    """
    signal = np.linspace(0, 1, 256)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        # A display raises the luminance to this power. Each colour alone is quicker, and a little more vivid.
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    light = nits / WHITE_NITS
    light = np.minimum(light, KNEE) + (1 - KNEE) * np.tanh(np.maximum(light - KNEE, 0) / (1 - KNEE))
    srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return ((255 * srgb) ** 2).astype(np.float32)
