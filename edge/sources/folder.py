"""A folder of pictures, or one picture."""

from __future__ import annotations

import time
from pathlib import Path

from edge.errors import UserError, say
from edge.pictures import UnreadablePicture, find_pictures, load_picture
from edge.sources import Frame, NoFrameYet, Wanted, always


class PictureFolder:
    live = False
    continuous = False
    # Under --realtime, a slide show.
    fps = 1.0

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._paths = iter(find_pictures(path))
        self._started = False

    def read(self, wanted: Wanted = always) -> Frame | None:
        for path in self._paths:
            if not wanted():
                raise NoFrameYet
            captured_s = time.perf_counter()
            try:
                picture = load_picture(path)
            except UnreadablePicture as error:
                say(f"Skipped {path}: {error.reason}")
            else:
                self._started = True
                return Frame(picture, captured_s)
        if not self._started:
            raise UserError(f"No picture in {self.name} can be read. Save them again as JPEG or PNG.")
        return None

    def close(self) -> None:
        pass
