"""A clip for each event, from a few seconds before it. Events that are close in time share one."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from edge.core.frame import Frame
from edge.sinks.history.database import CLIP
from edge.sinks.history.entry import Entry
from edge.sinks.history.h264 import Encoder, as_mp4
from edge.sinks.history.store import Store
from edge.sinks.history.writer import Writer
from edge.sources.tape import Take, Tape
from edge.util.worker import Worker

# A clip goes on for this long after its last event, and takes events for this long after its first.
AFTER_S, SHARED_FOR_S = 6.0, 20.0
ENCODED_FPS, WAITING_FRAMES, MOST_UNWRITTEN, CLOSING_S = 10.0, 3, 4, 2.0


@dataclass(eq=False)
class _Clip:
    take: Take
    # On the tape.
    starts_s: dict[Entry, float] = field(default_factory=dict)
    first_s: float = 0.0
    until_s: float = 0.0


class Clips:
    def __init__(self, tape: Tape, store: Store, writer: Writer) -> None:
        self._tape, self._store, self._writer = tape, store, writer
        self._encoder, self._due_s = Encoder(tape), 0.0
        self._encoding = Worker("Encoding clips", WAITING_FRAMES, may_drop=True)
        self._clips: list[_Clip] = []
        self._unwritten: set[_Clip] = set()

    @property
    def behind(self) -> bool:
        return self._encoding.full or len(self._unwritten) > MOST_UNWRITTEN // 2

    def see(self, frame: Frame, now_s: float) -> None:
        if not self._tape.from_source and now_s >= self._due_s - 1e-3:
            self._due_s = max(self._due_s + 1 / ENCODED_FPS, now_s)
            self._encoding.submit(partial(self._encoder.add, frame.picture, now_s))
        while self._clips and (self._clips[0].take.ended or self._tape.now_s >= self._clips[0].until_s):
            self._hand_on(self._clips.pop(0))

    def want(self, entry: Entry) -> None:
        now_s = self._tape.now_s
        if not self._clips or self._clips[-1].take.ended or now_s - self._clips[-1].first_s > SHARED_FOR_S:
            self._clips.append(_Clip(self._tape.take(), first_s=now_s))
        self._clips[-1].starts_s[entry], self._clips[-1].until_s = now_s, now_s + AFTER_S

    def cut(self) -> None:
        while self._clips:
            self._hand_on(self._clips.pop(0))

    def finish(self) -> None:
        """It waits for the encoder."""
        self._encoding.finish(bool)
        self._encoding.wait(CLOSING_S)
        self.cut()

    def _hand_on(self, clip: _Clip) -> None:
        self._tape.end(clip.take)
        if clip.take.packets and len(self._unwritten) < MOST_UNWRITTEN:
            self._unwritten.add(clip)
            self._writer.file(partial(self._write, clip))

    def _write(self, clip: _Clip) -> None:
        try:
            zero_s = clip.take.packets[0].shown_s
            owners = {entry: {"clip_s": round(max(0, s - zero_s), 2)} for entry, s in clip.starts_s.items()}
            self._store.attach(as_mp4(clip.take.packets), CLIP, owners)
        finally:
            self._unwritten.discard(clip)
