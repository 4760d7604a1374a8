"""What the sources that read through OpenCV share."""

from __future__ import annotations

import os
import time
from types import ModuleType
from typing import Any

from PIL import Image

from edge.errors import require
from edge.sources import Frame, NoFrameYet, Wanted, always

DEFAULT_FPS = 30.0


def import_opencv() -> ModuleType:
    # We explain failures ourselves; their messages would bury ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    return require(
        "cv2",
        "On a board run `sudo apt install python3-opencv`; on a PC, `pip install opencv-python-headless`.",
    )


def stated_fps(capture: Any) -> float:
    fps = capture.get(import_opencv().CAP_PROP_FPS)
    return fps if 0 < fps < 1000 else DEFAULT_FPS


def read_frame(capture: Any, wanted: Wanted = always) -> Frame | None:
    if not capture.grab():
        return None
    if not wanted():
        raise NoFrameYet
    captured_s = time.perf_counter()
    decoded, bgr = capture.retrieve()
    if not decoded or bgr is None or not bgr.size:
        return None
    # OpenCV's frames are blue first. Pillow swaps the channels in the copy that it makes anyway.
    picture = Image.frombuffer("RGB", bgr.shape[1::-1], bgr, "raw", "BGR", 0, 1)
    return Frame(picture, captured_s)
