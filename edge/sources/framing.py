"""--rotate, --flip and --crop, in that order."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from typing import NamedTuple

from edge.core.frame import BgrFrame, Frame, LazyFrame, Picture, Turn
from edge.core.protocols import Source, Wanted
from edge.imaging.preprocessing import as_frame
from edge.imaging.turning import turned
from edge.sources import always

FLIPS = {"horizontal": Turn(flip_x=True), "vertical": Turn(flip_y=True)}
ROTATIONS = {
    0: Turn(),
    90: Turn(True, True, False),
    180: Turn(False, True, True),
    270: Turn(True, False, True),
}


class Crop(NamedTuple):
    """As shares of the picture, so that it means the same at any frame size."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    def __str__(self) -> str:
        return ",".join(f"{share:g}" for share in self)


def parse_crop(text: str) -> Crop:
    try:
        left, top, right, bottom = map(float, text.split(","))
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return Crop(left, top, right, bottom)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(
        f"{text} is not LEFT,TOP,RIGHT,BOTTOM as shares from 0 to 1; the middle is 0.25,0.25,0.75,0.75"
    )


@dataclass(frozen=True)
class Framing:
    # Clockwise, in degrees.
    rotate: int = 0
    flip: str | None = None
    crop: Crop | None = None

    @property
    def kept_share(self) -> float:
        """Of the side that the crop cuts most."""
        left, top, right, bottom = self.crop or Crop()
        return min(right - left, bottom - top)

    def apply(self, picture: Picture) -> BgrFrame | LazyFrame:
        turn = ROTATIONS[self.rotate].then(FLIPS[self.flip] if self.flip else Turn())
        size = turn.size(picture.size)
        left, top, right, bottom = (int(share * side) for share, side in zip(self.crop or Crop(), size * 2))
        box = turn.undo((left, top, max(right, left + 1), max(bottom, top + 1)), size)
        part = as_frame(picture).part(box)
        return part.turned(turn) if isinstance(part, LazyFrame) else BgrFrame(turned(part.pixels, turn))


class Framed:
    def __init__(self, source: Source, framing: Framing) -> None:
        self._source, self._framing = source, framing
        self.name, self.fps = source.name, source.fps
        self.live, self.continuous = source.live, source.continuous

    def read(self, wanted: Wanted = always) -> Frame | None:
        frame = self._source.read(wanted)
        return frame and frame._replace(picture=self._framing.apply(frame.picture))

    def close(self) -> None:
        self._source.close()
