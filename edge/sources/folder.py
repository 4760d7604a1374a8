"""A folder of pictures and videos, or one picture."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from edge.core.errors import UserError, say
from edge.core.frame import Frame, Picture
from edge.core.protocols import Wanted
from edge.imaging.loading import UnreadablePicture, is_picture, is_video, visible_files
from edge.sources import DEFAULT_FPS, NoFrameYet, always
from edge.sources.video import UnreadableVideo, VideoFile

# Under --realtime, pictures are a slide show.
SLIDE_S = 1.0


def find_recordings(path: Path) -> list[Path]:
    """The file itself, or the pictures and videos under a folder."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Name a picture, a video or a folder of them.")
    if not path.is_dir():
        return [path]
    if files := [file for file in visible_files(path) if is_picture(file) or is_video(file)]:
        return files
    raise UserError(f"{path} holds no pictures or videos. Name a folder with JPEG, PNG, HEIC or MP4 files.")


class Folder:
    """Each frame names its file, so that nothing is carried from one file into the next."""

    live = False

    def __init__(
        self,
        path: Path,
        repeat: bool,
        load: Callable[[Path], Picture],
        open_video: Callable[[Path], VideoFile],
    ) -> None:
        self.name, self._load = str(path), load
        self._paths, self._repeat, self._open_video = deque(find_recordings(path)), repeat, open_video
        self.continuous = any(map(is_video, self._paths))
        self.fps = DEFAULT_FPS if self.continuous else 1 / SLIDE_S
        self._video: VideoFile | None = None
        # `_shown` is whether the last file gave a frame: a damaged one gets no time of its own.
        self._started = self._shown = False

    @property
    def step_s(self) -> float:
        """From the frame before to the one that `wanted` is being asked about."""
        return self._video.step_s if self._video else SLIDE_S * self._shown

    def read(self, wanted: Wanted = always) -> Frame | None:
        while self._paths:
            path = self._paths[0]
            try:
                frame = self._from_video(path, wanted) if is_video(path) else self._picture(path, wanted)
            except (UnreadablePicture, UnreadableVideo) as error:
                say(f"Skipped {self._paths.popleft()}: {error.reason}")
                self._shown = False
                continue
            if frame:
                self._started = True
                return frame._replace(file=str(path))
        if not self._started:
            raise UserError(f"No picture or video in {self.name} can be read. Save them as JPEG, PNG or MP4.")
        return None

    def _picture(self, path: Path, wanted: Wanted) -> Frame:
        if not wanted():
            self._advance()
            raise NoFrameYet
        captured_s = time.perf_counter()
        picture = self._load(path)
        self._advance()
        return Frame(picture, captured_s)

    def _from_video(self, path: Path, wanted: Wanted) -> Frame | None:
        self._video = self._video or self._open_video(path)
        if (frame := self._video.read(wanted)) is None:
            self.close()
            self._advance()
        return frame

    def _advance(self) -> None:
        path, self._shown = self._paths.popleft(), True
        if self._repeat:
            self._paths.append(path)

    def close(self) -> None:
        if self._video:
            self._video.close()
        self._video = None
