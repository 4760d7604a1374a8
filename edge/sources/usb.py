"""A USB camera, or a laptop's own."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edge.board import ROOT, read_system_number
from edge.opencv import import_opencv
from edge.sources import Source
from edge.sources.opencv import Connection, connected
from edge.sources.reconnecting import Reconnecting

FRAME_SIZE_PX = (640, 480)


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

    return Reconnecting(
        connect,
        f"{'No camera' if device is None else f'No camera at {device}'} gives frames. Plug one in, close "
        "programs that use it, and check that you are in group `video`; or name a video file or a "
        "picture folder with --source.",
    )


def _unlisted() -> list[int]:
    """Where sysfs lists no cameras, as on macOS or in a container, the first may still open."""
    return [] if any(ROOT.glob("sys/class/video4linux/video*")) else [0]


def _connect(device: int | str, least_px: int) -> Connection | None:
    cv2, on_v4l2 = import_opencv(), sys.platform == "linux"
    capture, mjpeg = (
        cv2.VideoCapture(device, cv2.CAP_V4L2 if on_v4l2 else cv2.CAP_ANY),
        cv2.VideoWriter_fourcc(*"MJPG"),
    )
    decode = None
    if capture.isOpened():
        # Uncompressed frames would fill USB 2 and lower the rate.
        capture.set(cv2.CAP_PROP_FOURCC, mjpeg)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, FRAME_SIZE_PX[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, FRAME_SIZE_PX[1])
        if on_v4l2 and capture.get(cv2.CAP_PROP_FOURCC) == mjpeg and capture.set(cv2.CAP_PROP_CONVERT_RGB, 0):
            side = min(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
            decode = _jpeg_decoder(side / least_px)
    return connected(capture, f"camera {device}", decode)


def _jpeg_decoder(spare: float) -> Callable[[Any], Any]:
    """JPEG decodes faster at a half, a quarter or an eighth of its size, and shrinks without aliasing."""
    cv2 = import_opencv()
    reduced = [getattr(cv2, f"IMREAD_REDUCED_COLOR_{factor}") for factor in (8, 4, 2) if factor <= spare]
    mode = reduced[0] if reduced else cv2.IMREAD_COLOR
    return lambda jpeg: cv2.imdecode(jpeg.ravel(), mode)
