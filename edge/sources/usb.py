"""A USB camera, or a laptop's own."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Any

from edge.board import ROOT, read_system_number
from edge.errors import UserError, say
from edge.sources import Frame, NoFrameYet, Wanted, always
from edge.sources.opencv import import_opencv, read_frame, stated_fps

FRAME_SIZE_PX = (640, 480)
REOPEN_EVERY_S = 0.5


def camera_indices(root: Path = ROOT) -> list[int]:
    """Cameras worth trying: on Linux, without webcams' metadata nodes and a Pi's codec nodes."""
    indices = []
    for node in root.glob("sys/class/video4linux/video*"):
        on_usb = "/usb" in str(node.resolve()) or "/virtual/" in str(node.resolve())
        if on_usb and read_system_number(node / "index") in (0, None):
            indices.append(int(node.name[len("video") :]))
    return sorted(indices) or [0]


class UsbCamera:
    live = True
    continuous = True

    def __init__(self, device: int | str | None = None) -> None:
        self._device = device
        self._capture = self._open()
        if self._capture is None:
            which = "No USB camera" if device is None else f"No camera at {device}"
            raise UserError(
                f"{which} gives frames. Plug one in, close programs that use it, and check that you "
                "are in group `video`; or name a video file or a picture folder with --source."
            )

    def _open(self) -> Any:
        cv2 = import_opencv()
        interface = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
        devices = camera_indices() if self._device is None else [self._device]
        for device in devices:
            capture = cv2.VideoCapture(device, interface)
            if capture.isOpened():
                # Uncompressed frames would fill USB 2 and lower the rate.
                capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter_fourcc(*"MJPG"))
                capture.set(cv2.CAP_PROP_FRAME_WIDTH, FRAME_SIZE_PX[0])
                capture.set(cv2.CAP_PROP_FRAME_HEIGHT, FRAME_SIZE_PX[1])
                if read_frame(capture) is not None:
                    self.name, self.fps = f"camera {device}", stated_fps(capture)
                    return capture
            capture.release()
        return None

    def read(self, wanted: Wanted = always) -> Frame | None:
        if self._capture is None:
            time.sleep(REOPEN_EVERY_S)
            self._capture = self._open()
        if self._capture is not None:
            # One spoiled frame is no reason to reopen.
            if frame := read_frame(self._capture, wanted) or read_frame(self._capture, wanted):
                return frame
            say(f"Lost {self.name}. Waiting for it to come back.")
            self.close()
        raise NoFrameYet

    def close(self) -> None:
        if self._capture is not None:
            self._capture.release()
            self._capture = None
