"""Scaling a decoded frame's YUV planes to a model's input, with no full-size picture in between."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from edge.core.frame import BgrFrame, Box, LazyFrame, Turn
from edge.imaging.opencv import import_opencv
from edge.imaging.turning import turned
from edge.sources.decoder import import_pyav

# FFmpeg's number for levels from 0 to 255, where video usually has 16 to 235.
FULL_RANGE = 2
# The planar 8-bit formats, with how many pixels across and down share one chroma sample.
SUBSAMPLING = {
    f"yuv{jpeg}{name}p": steps
    for name, steps in {"420": (2, 2), "422": (2, 1), "444": (1, 1)}.items()
    for jpeg in ("", "j")
}
# The weights of red and blue in luma, by FFmpeg's number for a matrix. It takes 2, unspecified, for BT.601.
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), **dict.fromkeys((2, 5, 6), (0.299, 0.114))}
# A part is converted in whole blocks, which keep its chroma in place and suit FFmpeg's vector code.
BLOCK_PX = 16
# What the boards' decoders take.
HARDWARE_FORMATS = ("yuv420p", "yuvj420p")


def is_plain_yuv(frame: Any) -> bool:
    # FFmpeg would scale an interlaced frame's two fields apart, and keep the comb between them.
    return (
        frame.format.name in SUBSAMPLING and frame.colorspace in LUMA_WEIGHTS and not frame.interlaced_frame
    )


class Conversions(Protocol):
    def reformat(self, frame: Any, width: int, height: int, pixel_format: str) -> Any: ...

    def to_bgr(self, frame: Any) -> np.ndarray: ...


class YuvFrame(LazyFrame):
    """The part `box` of a PyAV frame, as it looks after `turn`."""

    def __init__(self, frame: Any, converter: Conversions, turn: Turn, box: Box | None = None) -> None:
        self._frame, self._converter, self._turn = frame, converter, turn
        self._box = box or (0, 0, frame.width, frame.height)

    @property
    def size(self) -> tuple[int, int]:
        left, top, right, bottom = self._box
        return self._turn.size((right - left, bottom - top))

    def whole(self) -> BgrFrame:
        frame, (left, top, right, bottom) = self._frame, self._box
        x, y = (side // BLOCK_PX * BLOCK_PX for side in (left, top))
        ends = (math.ceil(side / BLOCK_PX) * BLOCK_PX for side in (right, bottom))
        end_x, end_y = map(min, ends, (frame.width, frame.height))
        if (x, y, end_x, end_y) != (0, 0, frame.width, frame.height):
            frame = copied(frame, (x, y, end_x, end_y))
            frame.colorspace, frame.color_range = self._frame.colorspace, self._frame.color_range
        kept = BgrFrame(self._converter.to_bgr(frame)).part((left - x, top - y, right - x, bottom - y))
        return BgrFrame(turned(kept.pixels, self._turn))

    def part(self, box: Box) -> YuvFrame:
        (x, y), (left, top, right, bottom) = self._box[:2], self._turn.undo(box, self.size)
        return YuvFrame(self._frame, self._converter, self._turn, (x + left, y + top, x + right, y + bottom))

    def turned(self, turn: Turn) -> YuvFrame:
        return YuvFrame(self._frame, self._converter, self._turn.then(turn), self._box)

    def shrunk(self, size: tuple[int, int]) -> np.ndarray:
        cv2, frame = import_opencv(), self._frame
        if self._box != (0, 0, frame.width, frame.height):
            frame = copied(frame, self._box)
        # FFmpeg's default filter is Pillow's bilinear one. Its step to RGB is slower than ours, and too dark.
        jpeg = frame.format.name.startswith("yuvj")
        small = self._converter.reformat(frame, *self._turn.size(size), "yuvj444p" if jpeg else "yuv444p")
        matrix = _to_rgb(self._frame.colorspace, jpeg or self._frame.color_range == FULL_RANGE)
        return turned(cv2.transform(cv2.merge(planes(small)), matrix), self._turn)


def copied(frame: Any, box: Box) -> Any:
    """A new PyAV frame of that part. It has no colour tags."""
    (left, top, right, bottom), name = box, frame.format.name
    copy, steps = import_pyav().VideoFrame(right - left, bottom - top, name), SUBSAMPLING[name]
    for source, target, (across, down) in zip(planes(frame), planes(copy), [(1, 1), steps, steps]):
        target[:] = source[top // down :, left // across :][: target.shape[0], : target.shape[1]]
    return copy


def planes(frame: Any) -> list[np.ndarray]:
    return [np.frombuffer(plane, "u1").reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]


@lru_cache(maxsize=None)
def _to_rgb(colorspace: int, full_range: bool) -> np.ndarray:
    """The 3x4 matrix from Y, U, V and 1."""
    red, blue = LUMA_WEIGHTS[colorspace]
    luma = np.array([red, 1 - red - blue, blue])
    from_rgb = np.stack([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
    matrix = np.linalg.inv(from_rgb) * (1 if full_range else 255 / np.array([219, 224, 224]))
    return np.column_stack([matrix, -matrix @ (0 if full_range else 16, 128, 128)])
