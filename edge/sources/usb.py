"""A USB camera, or a laptop's own."""

from __future__ import annotations

import io
import math
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edge.core.protocols import Source
from edge.imaging.cutting import FRAME_MARGIN
from edge.imaging.opencv import import_opencv
from edge.imaging.preprocessing import as_bgr
from edge.sources.opencv import Connection, connected
from edge.sources.reconnecting import Reconnecting
from edge.system.board import ROOT, read_system_number

FRAME_SIZE_PX = (640, 480)
LARGER_SIZES_PX = ((800, 600), (960, 720), (1280, 960), (1600, 1200), (2048, 1536), (2592, 1944))
# What to check, by sys.platform.
PERMISSIONS = {
    "darwin": "allow your terminal to use it, in System Settings > Privacy & Security > Camera",
    "win32": "let desktop apps use it, in Settings > Privacy & security > Camera",
}


def camera_indices(root: Path = ROOT) -> list[int]:
    """Cameras worth trying: on Linux, without webcams' metadata nodes and a Pi's codec nodes."""
    indices = []
    for node in root.glob("sys/class/video4linux/video*"):
        on_usb = "/usb" in str(node.resolve()) or "/virtual/" in str(node.resolve())
        if on_usb and read_system_number(node / "index") in (0, None):
            indices.append(int(node.name[len("video") :]))
    return sorted(indices)


def usb_camera(device: int | str | None, least_px: int) -> Source:
    """With no `device`, the first that gives frames."""

    def connect() -> Connection | None:
        devices: list[Any] = [device] if device is not None else camera_indices() or _unlisted()
        return next(filter(None, (_connect(each, least_px) for each in devices)), None)

    if sys.platform == "darwin":
        # macOS asks for the user's permission only from the main thread, and we connect on another.
        import_opencv().VideoCapture(device or 0).release()
    permission = PERMISSIONS.get(sys.platform, "check that you are in group `video`")
    return Reconnecting(
        connect,
        f"{'No camera' if device is None else f'No camera at {device}'} gives frames. Plug one in, close "
        f"programs that use it, and {permission}; or name a video file or a picture folder with --source.",
    )


def _unlisted() -> list[int]:
    """Where sysfs lists no cameras, as on macOS or in a container, the first may still open."""
    return [] if any(ROOT.glob("sys/class/video4linux/video*")) else [0]


def _connect(device: int | str, least_px: int) -> Connection | None:
    cv2, on_v4l2 = import_opencv(), sys.platform == "linux"
    capture = cv2.VideoCapture(device, cv2.CAP_V4L2 if on_v4l2 else cv2.CAP_ANY)
    mjpeg = cv2.VideoWriter_fourcc(*"MJPG")
    decode = None
    if capture.isOpened():
        # Uncompressed frames would fill USB 2 and lower the rate.
        capture.set(cv2.CAP_PROP_FOURCC, mjpeg)
        _ask_for(capture, FRAME_SIZE_PX)
        if least_px > FRAME_MARGIN * FRAME_SIZE_PX[1]:
            _enlarge(capture, least_px)
        if on_v4l2 and capture.get(cv2.CAP_PROP_FOURCC) == mjpeg and capture.set(cv2.CAP_PROP_CONVERT_RGB, 0):
            decode = partial(_decode_jpeg, least_px=least_px)
    return connected(capture, f"camera {device}", decode)


def _ask_for(capture: Any, size: tuple[float, float]) -> tuple[float, float]:
    """Gives the nearest size that the camera has."""
    cv2 = import_opencv()
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    return capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)


def _enlarge(capture: Any, least_px: int) -> None:
    """Only to a size of the same shape, as another would show another view, and move every region."""
    best = _ask_for(capture, FRAME_SIZE_PX)
    for size in LARGER_SIZES_PX:
        if best[1] < least_px:
            width, height = _ask_for(capture, size)
            if height > best[1] and math.isclose(width * best[1], height * best[0], rel_tol=0.01):
                best = width, height
    _ask_for(capture, best)


def _decode_jpeg(jpeg: np.ndarray, least_px: int) -> np.ndarray | None:
    """By Pillow: OpenCV lets libjpeg print "Corrupt JPEG data" for the padding in many webcams' frames."""
    try:
        with Image.open(io.BytesIO(jpeg.tobytes())) as opened:
            # JPEG decodes faster at a half, a quarter or an eighth of its size, and shrinks without aliasing.
            opened.draft("RGB", (least_px, least_px))
            image = opened if opened.mode == "RGB" else opened.convert("RGB")
            return as_bgr(image).pixels
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None
