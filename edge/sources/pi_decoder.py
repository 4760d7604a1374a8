"""The H.264 decoder of a Raspberry Pi 4 or earlier, through FFmpeg's V4L2 wrapper."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.errors import say
from edge.sources.decoder import import_pyav
from edge.sources.yuv import HARDWARE_FORMATS, copied, planes
from edge.system.board import read_system_file
from edge.util.call_thread import CallThread, Stalled

CODEC, DEVICE = "h264_v4l2m2m", "bcm2835-codec-decode"
LONGEST_SIDE_PX = 1920
# It pads a frame to whole blocks, such as 1080 rows to 1088.
MOST_PADDING_PX = 63
# Reordering holds back 16 frames at most.
MOST_SILENT_PACKETS = 20
# A call that takes longer has hung. The stream is not read meanwhile, and must not be given up.
HUNG_S = 1.5


def has_pi_decoder(root: Path) -> bool:
    return DEVICE in map(read_system_file, root.glob("sys/class/video4linux/video*/name"))


class _Fault(Exception):
    pass


class PiDecoder:
    """For one connection. After any fault it stops, and does not start again."""

    def __init__(self, trusted: threading.Event) -> None:
        """`trusted` is shared with later connections, which do not try again."""
        self._trusted, self._fits, self._introduced = trusted, True, False
        self._codec: Any = None
        self._driver: CallThread | None = None

    @property
    def running(self) -> bool:
        return self._codec is not None

    @property
    def can_start(self) -> bool:
        return self._fits and self._trusted.is_set() and not self.running

    def start(self, software: Any, key_frame: Any) -> None:
        """`key_frame` is what software makes of the packet that comes next."""
        plain = software.name == "h264" and key_frame.format.name in HARDWARE_FORMATS
        self._fits = plain and max(key_frame.width, key_frame.height) <= LONGEST_SIDE_PX
        if self._fits:
            self._key_frame, self._verified, self._silent = key_frame, False, 0
            with self._guarded():
                codec = import_pyav().CodecContext.create(CODEC, "r")
                codec.extradata = software.extradata
                codec.width, codec.height = key_frame.width, key_frame.height
                self._call(codec.open)
                self._codec = codec

    def decode(self, packet: Any, wanted: bool) -> Any:
        """The newest frame, if there is one and it is wanted."""
        newest = None
        with self._guarded():
            frames = self._call(partial(self._codec.decode, packet))
            self._silent = 0 if frames else self._silent + 1
            if self._silent > MOST_SILENT_PACKETS:
                raise _Fault("it gives no frames")
            if frames and not self._verified:
                self._verify(self._copy(frames[0]))
                self._padded = frames[0].width, frames[0].height
            if frames and (frames[-1].width, frames[-1].height) != self._padded:
                self.stop()  # The stream changed its size. It starts again from a key frame.
            elif frames and wanted:
                newest = self._copy(frames[-1])
        return newest

    def stop(self) -> None:
        """A call that hangs keeps the codec, which must not be freed under it."""
        if self._driver:
            self._driver.finish(HUNG_S)
        self._codec = self._driver = None

    def _call(self, function: Callable[[], Any]) -> Any:
        self._driver = self._driver or CallThread()
        try:
            return self._driver.call(function, HUNG_S)
        except Stalled:
            raise _Fault("it hangs") from None

    def _copy(self, frame: Any) -> Any:
        """The driver has few buffers, and a sink may keep a frame for long. It sets no colour tags."""
        like = self._key_frame
        padding = frame.width - like.width, frame.height - like.height
        if frame.format.name not in HARDWARE_FORMATS or min(padding) < 0 or max(padding) > MOST_PADDING_PX:
            raise _Fault(f"it gives {frame.format.name} at {frame.width}x{frame.height}")
        copy = copied(frame, (0, 0, like.width, like.height))
        copy.colorspace, copy.color_range = like.colorspace, like.color_range
        return copy

    def _verify(self, first: Any) -> None:
        """H.264 decoding is exact, so any difference is a fault."""
        if not all(map(np.array_equal, planes(first), planes(self._key_frame))):
            raise _Fault("its first frame is wrong")
        if not self._introduced:
            say("Using the Pi's hardware decoder.")
        self._verified = self._introduced = True

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        # A ValueError says that this FFmpeg lacks the wrapper.
        except (import_pyav().FFmpegError, ValueError, _Fault) as error:
            self._trusted.clear()
            self.stop()
            reason = getattr(error, "strerror", None) or error
            say(f"Warning: the Pi's hardware decoder failed ({reason}). Decoding in software.")
