"""The last seconds of a source as H.264 packets, from which clips are taken."""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# For the packets that are kept, and for those of one take.
MOST_BYTES = 24 * 2**20
# A longer step, forward or back, is a jump in the source's clock.
LONGEST_STEP_S, REORDERED_S = 10.0, 2.0
# What phones play.
PLAYABLE = ("yuv420p", "yuvj420p")


@dataclass(eq=False)
class Format:
    """Packets can share a file if they have the same one."""

    # FFmpeg's extradata.
    header: bytes = b""


class Packet(NamedTuple):
    format: Format
    content: bytes
    key: bool
    # On the tape.
    shown_s: float


@dataclass(eq=False)
class Take:
    packets: list[Packet] = field(default_factory=list)
    size_bytes: int = 0
    ended: bool = False


class Tape:
    """For any thread. It reaches back to the last key frame that is at least `before_s` old."""

    def __init__(self, before_s: float) -> None:
        self._before_s, self._lock = before_s, threading.Lock()
        # Whether the source's own packets come, so that nothing need be encoded.
        self.from_source = self.refused_source = False
        self.now_s = self._offset_s = 0.0
        self._format: Format | None = None
        # Each starts with a key frame.
        self._groups: deque[list[Packet]] = deque()
        self._bytes = 0
        self._takes: list[Take] = []

    def add(self, its_format: Format, content: bytes, key: bool, shown_s: float) -> None:
        with self._lock:
            if new := its_format is not self._format:
                self._format = its_format
                self._forget()
            if new or not -REORDERED_S < shown_s + self._offset_s - self.now_s < LONGEST_STEP_S:
                self._offset_s = self.now_s + 0.001 - shown_s
            packet = Packet(its_format, content, key, shown_s + self._offset_s)
            self.now_s = max(self.now_s, packet.shown_s)
            if key:
                self._groups.append([])
            if self._groups:
                self._groups[-1].append(packet)
                self._bytes += len(content)
            while self._bytes > MOST_BYTES or (
                len(self._groups) > 1 and self._groups[1][0].shown_s <= self.now_s - self._before_s
            ):
                self._bytes -= sum(len(each.content) for each in self._groups.popleft())
            for take in self._takes:
                if not take.ended and (take.packets or key):
                    take.packets.append(packet)
                    take.size_bytes += len(content)
                    take.ended = take.size_bytes > MOST_BYTES

    def refuse_source(self) -> None:
        """Its first frame shows that its packets will not do. Those that came before it are dropped."""
        with self._lock:
            self.from_source, self.refused_source = False, True
            self._forget()

    def _forget(self) -> None:
        self._groups, self._bytes = deque(), 0
        for take in self._takes:
            take.ended |= bool(take.packets)

    def take(self) -> Take:
        """It grows until it is ended, is too large, or the format changes."""
        with self._lock:
            self._takes.append(Take([packet for group in self._groups for packet in group]))
            return self._takes[-1]

    def end(self, take: Take) -> None:
        with self._lock:
            take.ended = True
            self._takes.remove(take)


class Tap:
    """Copies one decoder's packets to a tape, if a browser would show them as we do."""

    def __init__(self, tape: Tape, stream: Any, fps: float, timed: bool) -> None:
        """Without `timed`, the container does not say when each frame is shown."""
        self._tape, self._codec, self._step_s, self._timed = tape, stream.codec_context, 1 / fps, timed
        self._tick_s, self._shown_s = float(stream.time_base), 0.0
        self._format = Format(bytes(self._codec.extradata or b""))
        self._fits, self._judged = self._codec.name == "h264" and not tape.refused_source, False
        tape.from_source = self._fits

    def packet(self, packet: Any) -> None:
        if self._fits:
            known = self._timed and packet.pts is not None
            self._shown_s = packet.pts * self._tick_s if known else self._shown_s + self._step_s
            self._tape.add(self._format, bytes(packet), packet.is_keyframe, self._shown_s)

    def frame(self, frame: Any) -> None:
        if self._fits and not self._judged:
            turned = frame.side_data.get("DISPLAYMATRIX") is not None
            ordered = self._timed or not self._codec.has_b_frames
            self._fits = frame.format.name in PLAYABLE and ordered and not (turned or frame.interlaced_frame)
            self._judged = True
            if not self._fits:
                self._tape.refuse_source()
