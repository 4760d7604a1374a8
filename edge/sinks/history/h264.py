"""Encoding a camera's frames as H.264, and putting H.264 into an MP4 file that browsers play."""

from __future__ import annotations

import io
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from edge.core.errors import UserError
from edge.core.frame import Picture
from edge.imaging.preprocessing import stretch
from edge.sources.decoder import import_pyav, pyav_version
from edge.sources.tape import Format, Packet, Tape

CLIP_PX, KEY_FRAME_EVERY, TICKS_A_SECOND = 640, 20, 90000
ENCODER = "libx264"
X264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "28", "threads": "1"}
START_CODE = b"\0\0\0\1"
# Of frames that could not be encoded. It has no key frames, so no clip holds it.
GAP = Format()


def require_encoder() -> None:
    if ENCODER not in import_pyav().codecs_available:
        raise UserError(
            f"--clips would have to encode this source, and PyAV has no {ENCODER}, as on 32-bit systems. "
            "Use --pictures, a 64-bit system, or an H.264 stream without --crop, --rotate and --flip."
        )


class Encoder:
    def __init__(self, tape: Tape) -> None:
        self._av, self._tape = import_pyav(), tape
        self._codec: Any = None
        self._reformatter = self._av.video.reformatter.VideoReformatter()
        self._options = {"threads": 1} if pyav_version(self._av) >= (17,) else {}
        self._format, self._count = Format(), 0

    def add(self, picture: Picture, now_s: float) -> None:
        try:
            self._encode(picture, now_s)
        except Exception:
            # The tape's clock must run on, or a later event would get a clip of an earlier time.
            self._codec = None
            self._tape.add(GAP, b"", False, now_s)
            raise

    def _encode(self, picture: Picture, now_s: float) -> None:
        scale = min(1, CLIP_PX / max(picture.size))
        width, height = (max(2, int(side * scale) // 2 * 2) for side in picture.size)
        if self._codec is None or (self._codec.width, self._codec.height) != (width, height):
            self._codec, self._format = self._av.CodecContext.create(ENCODER, "w"), Format()
            self._codec.width, self._codec.height, self._codec.pix_fmt = width, height, "yuv420p"
            self._codec.time_base, self._codec.framerate = Fraction(1, 10), Fraction(10)
            self._codec.options = {**X264, "g": str(KEY_FRAME_EVERY), "colorspace": "smpte170m"}
        rgb = self._av.VideoFrame.from_ndarray(np.ascontiguousarray(stretch(picture, width, height)), "rgb24")
        frame = self._reformatter.reformat(rgb, format="yuv420p", **self._options)
        frame.pts = self._count = self._count + 1
        for packet in self._codec.encode(frame):
            self._tape.add(self._format, bytes(packet), packet.is_keyframe, now_s)


def as_mp4(packets: Sequence[Packet]) -> bytes:
    """They start with a key frame, and have one format. Nothing is encoded again."""
    av, header = import_pyav(), packets[0].format.header
    # The B-frames that are shown before the last frame may not have come yet.
    packets = packets[: max(range(len(packets)), key=lambda number: packets[number].shown_s) or 1]
    units = [_with_start_codes(packet.content, header) for packet in packets]
    units[0] = _parameter_sets(header) + units[0]
    shown = [round((packet.shown_s - packets[0].shown_s) * TICKS_A_SECOND) for packet in packets]
    # B-frames are decoded in another order than they are shown, and none may be decoded after it is shown.
    ordered = sorted(shown)
    for number in range(1, len(ordered)):
        ordered[number] = max(ordered[number], ordered[number - 1] + 1)
    delay = max(a - b for a, b in zip(ordered, shown))
    file = io.BytesIO()
    with av.open(io.BytesIO(b"".join(units[:4])), format="h264") as raw, av.open(file, "w", "mp4") as mp4:
        template = raw.streams.video[0]
        if pyav_version(av) >= (14,):
            stream = mp4.add_stream_from_template(template)
        else:
            stream = mp4.add_stream(template=template)
        for unit, source, pts, dts in zip(units, packets, shown, ordered):
            packet = av.Packet(unit)
            packet.stream, packet.time_base = stream, Fraction(1, TICKS_A_SECOND)
            packet.pts, packet.dts, packet.is_keyframe = pts, dts - delay, source.key
            mp4.mux(packet)
    return file.getvalue()


def _is_avcc(header: bytes) -> bool:
    """MP4 and Matroska put each unit's length before it, where streams put a start code."""
    return header[:1] == b"\1"


def _with_start_codes(content: bytes, header: bytes) -> bytes:
    if not _is_avcc(header):
        return content
    length_bytes, at, units = (header[4] & 3) + 1, 0, [b""]
    while at < len(content):
        start = at + length_bytes
        at = start + int.from_bytes(content[at:start], "big")
        units.append(content[start:at])
    return START_CODE.join(units)


def _parameter_sets(header: bytes) -> bytes:
    if not _is_avcc(header):
        return header
    at, units = 5, [b""]
    # The count of the sequence parameter sets, and then that of the picture parameter sets.
    for mask in (0x1F, 0xFF):
        count, at = header[at] & mask, at + 1
        for _ in range(count):
            start = at + 2
            at = start + int.from_bytes(header[at:start], "big")
            units.append(header[start:at])
    return START_CODE.join(units)
