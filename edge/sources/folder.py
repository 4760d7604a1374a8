"""A folder of pictures, or one picture."""

from __future__ import annotations

import time
from collections import deque
from pathlib import Path

from edge.core.errors import UserError, say
from edge.core.frame import Frame
from edge.core.protocols import Wanted
from edge.imaging.loading import MAX_INPUT_PX, UnreadablePicture, find_pictures, load_picture
from edge.sources import NoFrameYet, always


class PictureFolder:
    live = False
    continuous = False
    # Under --realtime, a slide show.
    fps = step_s = 1.0

    def __init__(
        self, path: Path, repeat: bool = False, grey_bits: int | None = None, least_px: int = 0
    ) -> None:
        self.name, self._grey_bits, self._least_px = str(path), grey_bits, max(least_px, MAX_INPUT_PX)
        self._paths, self._repeat = deque(find_pictures(path)), repeat
        self._started = False

    def read(self, wanted: Wanted = always) -> Frame | None:
        if self._paths and not wanted():
            self._advance()
            raise NoFrameYet
        while self._paths:
            captured_s, path = time.perf_counter(), self._paths[0]
            try:
                picture = load_picture(path, self._grey_bits, self._least_px)
            except UnreadablePicture as error:
                say(f"Skipped {self._paths.popleft()}: {error.reason}")
            else:
                self._started = True
                self._advance()
                return Frame(picture, captured_s, file=str(path))
        if not self._started:
            raise UserError(f"No picture in {self.name} can be read. Save them again as JPEG or PNG.")
        return None

    def _advance(self) -> None:
        path = self._paths.popleft()
        if self._repeat:
            self._paths.append(path)

    def close(self) -> None:
        pass
