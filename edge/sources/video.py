"""A video file."""

from __future__ import annotations

from pathlib import Path

from edge.errors import UserError
from edge.opencv import import_opencv
from edge.sources import Frame, Wanted, always
from edge.sources.opencv import read_frame, stated_fps


class VideoFile:
    live = False
    continuous = True

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        # An absolute path, so that FFmpeg cannot take a name such as "12:30.mp4" for a protocol.
        location, cv2 = str(path.resolve()), import_opencv()
        trial = cv2.VideoCapture(location)
        readable = read_frame(trial) is not None
        trial.release()
        if not readable:
            raise UserError(
                f"{path} is not a video that OpenCV can read. Save it as MP4 (H.264) or AVI (MJPEG)."
            )
        self._capture = cv2.VideoCapture(location)
        self.fps = stated_fps(self._capture)

    def read(self, wanted: Wanted = always) -> Frame | None:
        return read_frame(self._capture, wanted)

    def close(self) -> None:
        self._capture.release()
