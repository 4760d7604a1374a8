"""The one reader of video files and streams: FFmpeg, through PyAV."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Generator, Iterator, Mapping
from types import ModuleType
from typing import Any

from edge.core.errors import FIELD_CURE, UserError, require
from edge.sources import DEFAULT_FPS
from edge.sources.tape import Tap, Tape
from edge.util.cores import available_cores

OLDEST_PYAV = (12, 3)
# What rpicam-vid writes by default: frames with no container, and so with no timestamps.
RAW_FORMATS = {"h264", "hevc"}
# FFmpeg would draw a text file as a video.
TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
# Each thread holds back a frame, which a live stream feels as latency.
MOST_THREADS, MOST_LIVE_THREADS = 8, 4
# Up to this size, one thread keeps up with a camera.
SMALL_FRAME_PIXELS = 960 * 540
MOST_FAILED_READS = 100
# How much shorter than its header says a whole file may be.
LENGTH_MARGIN_S = 0.5

# The format is not known until it is open, so each is offered the options of all.
warnings.filterwarnings("ignore", "The demuxer did not use these options")


def pyav_version(av: ModuleType) -> tuple[int, ...]:
    return tuple(map(int, av.__version__.split(".")[:2]))


def import_pyav() -> ModuleType:
    av = require("av", FIELD_CURE)
    if pyav_version(av) < OLDEST_PYAV:
        raise UserError(f"PyAV {av.__version__} is too old to read videos rightly. {FIELD_CURE}")
    return av


def _threads(pixels: int, live: bool) -> int:
    if 0 < pixels <= SMALL_FRAME_PIXELS:
        # A core is left to the model.
        return 1 if live else max(1, min(available_cores() - 1, MOST_THREADS))
    return min(available_cores(), MOST_LIVE_THREADS if live else MOST_THREADS)


class NoVideo(Exception):
    """FFmpeg knows the format, and finds nothing in it that it can show. The message says why."""


class Decoder:
    """Raises NoVideo, or PyAV's errors. Those quote the address, so show only their `strerror`."""

    def __init__(
        self,
        address: str,
        options: Mapping[str, str] | None = None,
        timeout_s: float | None = None,
        format_name: str | None = None,
        tape: Tape | None = None,
    ) -> None:
        """With `timeout_s` it is a stream, which fails when no frame has come for so long."""
        self._av, self._timeout_s = import_pyav(), timeout_s
        # The rate is for formats that state none.
        options = {"framerate": f"{DEFAULT_FPS:g}", **(options or {})}
        # Before PyAV 19, a title that is not UTF-8 is an error.
        lenient = {"metadata_errors": "ignore"} if pyav_version(self._av) < (19,) else {}
        self.container = self._av.open(
            address, format=format_name, container_options=options, timeout=timeout_s, **lenient
        )
        self.format = self.container.format.name
        streams = [] if self.format in TEXT_FORMATS else self.container.streams.video
        if not streams or streams[0].codec_context is None:
            self.container.close()
            raise NoVideo("its video is in a codec that FFmpeg lacks" if streams else "it holds no video")
        self.stream, self.codec = streams[0], streams[0].codec_context
        self.codec.thread_type = "AUTO"
        self.codec.thread_count = _threads(self.codec.width * self.codec.height, live=bool(timeout_s))
        stated = [self.codec.framerate] if self.format in RAW_FORMATS else []
        stated += [self.stream.average_rate, self.stream.guessed_rate]
        self.fps = next((float(fps) for fps in stated if fps and 0 < fps < 1000), DEFAULT_FPS)
        # Whether anything so far failed to decode, or is missing.
        self.damaged = False
        self._deadline_s = math.inf
        self._tap = tape and Tap(tape, self.stream, self.fps, self.format not in (*RAW_FORMATS, "avi"))
        self.packets = self._demux()

    def frames(self) -> Iterator[tuple[Any, float]]:
        """Each frame that decodes, with its position in seconds."""
        tick_s, start = float(self.stream.time_base), self.stream.start_time
        offset_s = None if start is None or self.format == "avi" else -start * tick_s
        position_s = -1 / self.fps
        for frame in (frame for packet in self.packets for frame in self.decode(packet)):
            # AVI stores no presentation times.
            ticks = None if self.format in RAW_FORMATS else frame.dts if self.format == "avi" else frame.pts
            if ticks is None:
                position_s += 1 / self.fps
            else:
                # The clock starts anew where recordings were joined.
                if offset_s is None or ticks * tick_s + offset_s <= position_s:
                    offset_s = position_s + 1 / self.fps - ticks * tick_s
                position_s = ticks * tick_s + offset_s
            yield frame, round(position_s, 6)

    def decode(self, packet: Any) -> list[Any]:
        try:
            frames = self.codec.decode(packet)
        except self._av.FFmpegError:
            self.damaged = True
            return []
        for frame in frames:
            self.damaged |= frame.is_corrupt
            self.reset_deadline()
            if self._tap:
                self._tap.frame(frame)
        return frames

    def reset_deadline(self) -> None:
        self._deadline_s = math.inf

    def _demux(self) -> Generator[Any, None, None]:
        """The video's, and then None, which makes the codec give up the frames that it holds."""
        failures, first, last = 0, math.inf, -math.inf
        while failures < MOST_FAILED_READS:
            try:
                # Of every stream, as sound alone must not hold off the deadline.
                for packet in self.container.demux():
                    self._check_deadline()
                    if not packet.size and packet.dts is None:
                        break
                    if packet.size and packet.stream_index == self.stream.index:
                        self.damaged |= packet.is_corrupt
                        if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                            first, last = min(first, ticks), max(last, ticks + (packet.duration or 0))
                        failures = 0
                        # Half a packet ends an MP4 that is cut short. Its error would cost the frames
                        # that other threads are still decoding.
                        if not (packet.is_corrupt and "mp4" in self.format):
                            if self._tap:
                                self._tap.packet(packet)
                            yield packet
                break
            except self._av.FFmpegError as error:
                if self._timeout_s and not isinstance(error, self._av.InvalidDataError):
                    break
                failures, self.damaged = failures + 1, True
        if not self._timeout_s and first <= last:
            self.damaged |= float((last - first) * self.stream.time_base) + LENGTH_MARGIN_S < self._stated_s()
        yield None

    def _check_deadline(self) -> None:
        if self._timeout_s:
            self._deadline_s = min(self._deadline_s, time.monotonic() + self._timeout_s)
            if time.monotonic() > self._deadline_s:
                raise NoVideo("none of its frames can be decoded")

    def _stated_s(self) -> float:
        """The length in the file's header, or 0. Other formats' lengths are FFmpeg's estimates."""
        if self.format == "avi":
            return float(self.stream.frames * self.stream.time_base)
        if "mp4" in self.format:
            return float((self.stream.duration or 0) * self.stream.time_base)
        if "matroska" in self.format and len(self.container.streams) == 1:
            return (self.container.duration or 0) / 1e6 - float(
                (self.stream.start_time or 0) * self.stream.time_base
            )
        return 0

    def close(self) -> None:
        self.packets.close()
        # PyAV 12 would keep the codec's threads and buffers until a full garbage collection.
        if pyav_version(self._av) < (13,):
            self.codec.close(strict=False)
        self.container.close()
