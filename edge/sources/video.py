"""A video file."""

from __future__ import annotations

from pathlib import Path

from edge.errors import UserError
from edge.sources import Frame, Wanted, always
from edge.sources.opencv import open_video, read_frame, stated_fps


class VideoFile:
    live = False
    continuous = True

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        trial = open_video(path)
        readable = read_frame(trial) is not None
        trial.release()
        if not readable:
            raise UserError(
                f"{path} is not a video that OpenCV can read. Save it as MP4 (H.264) or AVI (MJPEG)."
            )
        self._capture = open_video(path)
        self.fps = stated_fps(self._capture)

    def read(self, wanted: Wanted = always) -> Frame | None:
        return read_frame(self._capture, wanted)

    def close(self) -> None:
        self._capture.release()
