"""A picture's size and orientation, without decoding its pixels."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from PIL import Image

from edge.core.frame import Turn
from edge.imaging.loading import ORIENTATION_TAG, UnreadablePicture, opened_picture

# For each EXIF orientation: whether to swap the axes, and then whether to mirror x and y.
TURNS = {
    2: (False, True, False), 3: (False, True, True), 4: (False, False, True),
    5: (True, False, False), 6: (True, True, False), 7: (True, True, True), 8: (True, False, True),
}  # fmt: skip


class Header(NamedTuple):
    stored: tuple[int, int]
    turn: Turn

    @property
    def upright(self) -> tuple[int, int]:
        return self.turn.size(self.stored)


def header_of(path: Path) -> Header | None:
    try:
        with opened_picture(path) as image:
            tiff = getattr(image, "tag_v2", None)
            # A PNG's own method would decode the pixels, and newer Pillows give a TIFF's upright size.
            tags = tiff or Image.Image.getexif(image)
            stored = (tiff[256], tiff[257]) if tiff else image.size
            return Header(stored, Turn(*TURNS.get(tags.get(ORIENTATION_TAG, 1), ())))
    except (OSError, ValueError, SyntaxError, RuntimeError, Image.DecompressionBombError, UnreadablePicture):
        return None
