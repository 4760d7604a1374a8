"""A video as photos: some of its frames, kept in the cache."""

from __future__ import annotations

import math
from pathlib import Path

from edge.datasets import Skipped
from edge.errors import say
from edge.files import cached_copy
from edge.pictures import upright_rgb
from edge.preprocess import BlueFirst, as_image
from edge.sources.opencv import open_video, stated_fps

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".3gp", ".wmv"}
MOST_FRAMES, MOST_A_SECOND = 120, 10


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def frames_of(video: Path, skipped: Skipped) -> list[Path]:
    frames = sorted(cached_copy(video, "frames", _extract).iterdir())
    if not frames:
        skipped.add(video, "OpenCV cannot read this video; save it as MP4 (H.264)")
    return frames


def _extract(video: Path, folder: Path) -> None:
    say(f"Taking frames from {video}")
    # Counted by reading, as the stated length is often wrong or missing.
    capture = open_video(video)
    count = sum(1 for _ in iter(capture.grab, False))
    capture.release()
    capture = open_video(video)
    step = max(1, math.ceil(count / MOST_FRAMES), round(stated_fps(capture) / MOST_A_SECOND))
    for number in range(count):
        if capture.grab() and number % step == 0 and (pixels := capture.retrieve()[1]) is not None:
            picture = upright_rgb(as_image(BlueFirst(pixels)))
            picture.save(folder / f"{video.stem[:50]}-{number:07}.jpg", quality=95, subsampling=0)
    capture.release()
