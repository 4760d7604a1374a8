"""An RTSP or HTTP stream."""

from __future__ import annotations

import os
import re

from edge.errors import UserError
from edge.opencv import import_opencv
from edge.sources import Source
from edge.sources.opencv import Connection, connected
from edge.sources.reconnecting import Reconnecting

SCHEMES = ("rtsp", "rtsps", "http", "https")
TIMEOUT_MS = 8000


def public_name(url: str) -> str:
    """The scheme and host alone: cameras take passwords before the host, in the path and in the query."""
    scheme, _, rest = url.partition("://")
    if re.search(r"[/?#].*@", rest):
        return f"{scheme}://..."  # Either side of that @ may be a password.
    return f"{scheme}://{re.split('[/?#]', rest)[0].rpartition('@')[2]}"


def stream_url(typed: str) -> str:
    scheme, separator, rest = typed.partition("://")
    if scheme.lower() not in SCHEMES:
        raise UserError(f"A stream's address must start with one of {', '.join(f'{s}://' for s in SCHEMES)}")
    return scheme.lower() + separator + rest


def network_stream(url: str) -> Source:
    # Over UDP, lost packets smear the picture, and it would be classified all the same.
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
    cv2, name = import_opencv(), public_name(url)

    def connect() -> Connection | None:
        limits = []
        if hasattr(cv2, "CAP_PROP_READ_TIMEOUT_MSEC"):
            limits = [
                [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS]
            ]
        capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, *limits)
        # A live stream's length is 0, negative or absurd.
        if url.startswith("http") and 0 < capture.get(cv2.CAP_PROP_FRAME_COUNT) < 1e7:
            capture.release()
            raise UserError(
                f"{name} gives a file, not a live stream. Download it, and name it with --source."
            )
        # Two frames, as a snapshot's address gives one.
        capture.grab()
        return connected(capture, name)

    return Reconnecting(
        connect,
        f"{name} gives no stream of frames. Check the address, the user name and the password, in which "
        "@ / ? # are written %40 %2F %3F %23.",
        stall_s=1.25 * TIMEOUT_MS / 1000,
    )
