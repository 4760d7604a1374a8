"""The folder of collected frames: those that wait for review, and the memory of those that had one."""

from __future__ import annotations

import contextlib
import secrets
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.core.errors import UserError
from edge.sinks.collect.record import CONFIRMED, DISCARDED, NAME, WAITING, Record, read_records
from edge.util.capped import unless_disk_is_full
from edge.util.claim import claim
from edge.util.files import write_whole

# More would never be reviewed.
MOST_WAITING = 500
# Of the frames that were taught or discarded, only the records stay, so that they are not collected again.
MOST_REMEMBERED = 5000


class Store:
    """For any number of threads. A record is written after its pictures, so a power cut leaves no half frame.

    The cap is on what nobody has labelled. A confirmed frame is the user's, and is never deleted.
    """

    def __init__(self, folder: Path, cap_bytes: int) -> None:
        self.folder, self._cap_bytes, self.lock = folder, cap_bytes, threading.RLock()
        with unless_disk_is_full():
            folder.mkdir(parents=True, exist_ok=True)
        self._records = {record.name: record for record in read_records(folder)}
        self._claim = claim(f"collect {folder.resolve()}")
        if self._claim is None:
            raise UserError(f"Another camera collects in {folder}. Give this one its own: --collect DIR")
        # It goes up with each change.
        self.version = 0
        # What each frame with an unlabelled picture takes on the disk.
        self._bytes: dict[str, int] = {}
        self._number = max((record.number for record in self._records.values()), default=0)
        self._tidy()

    def close(self) -> None:
        self.release([record.name for record in self.records()])
        if self._claim:
            self._claim.close()

    def records(self) -> list[Record]:
        with self.lock:
            return list(self._records.values())

    def waiting(self) -> list[Record]:
        return [record for record in self.records() if record.state == WAITING]

    def get(self, name: str) -> Record | None:
        return self._records.get(name)

    def new_name(self) -> str:
        self._number += 1
        return f"frame-{self._number:07}-{secrets.token_hex(3)}"

    def add(self, record: Record, pictures: Sequence[bytes]) -> None:
        """When it is full, the frames that add the least variety make room, which may be this very one.

        `pictures` are in the order of `Record.pictures`, and empty for those that it lacks.
        """
        stored = record.to_json()
        size = sum(map(len, pictures)) + len(stored)
        if size > self._cap_bytes:
            raise UserError(f"a frame takes {size / 1e6:.2f} MB, which is more than --cap")
        with self.lock:
            if not self._make_room(size, record):
                return
            try:
                for path, content in zip(record.pictures(self.folder), pictures):
                    if content:
                        write_whole(path, content)
                write_whole(record.file(self.folder), stored)
            except OSError:
                self._delete_pictures(record)
                raise
            self._records[record.name], self._bytes[record.name] = record, size
            self.version += 1

    def mark(self, name: str, state: str, label: str | None = None) -> None:
        """Its picture stays until `release`, so that this can be undone."""
        with self.lock:
            if (earlier := self.get(name)) is None:
                return
            if earlier.picture(self.folder).exists():
                record = replace(earlier, state=state, label=label)
                with unless_disk_is_full() if state == DISCARDED else contextlib.nullcontext():
                    write_whole(record.file(self.folder), record.to_json())
                    self._records[name] = record
                    self._measure(record)
                    self.version += 1
                    return
            # The user has deleted its picture, or discards it when only that can make room.
            if earlier.state == WAITING:
                self._forget(earlier)

    def release(self, names: Iterable[str]) -> None:
        """Deletes the pictures of those that were taught or discarded."""
        with self.lock:
            for record in filter(None, map(self.get, names)):
                if record.state != WAITING and record.name in self._bytes:
                    self._delete_pictures(record)
            gone = [r for r in self.records() if r.state != CONFIRMED and r.name not in self._bytes]
            for record in gone[:-MOST_REMEMBERED]:
                self._forget(record)

    def _tidy(self) -> None:
        """After a power cut, or after the user has deleted pictures."""
        for path in self.folder.iterdir() if self.folder.is_dir() else []:
            ours = NAME.fullmatch(path.name.lstrip(".").partition(".")[0])
            if ours and (path.suffix == ".partial" or not path.with_name(f"{ours[0]}.json").exists()):
                path.unlink()
        for record in self.records():
            if record.picture(self.folder).exists():
                self._measure(record)
            elif record.state == WAITING:
                self._forget(record)
        self.release(list(self._records))
        self._make_room(0)

    def _measure(self, record: Record) -> None:
        files = *record.pictures(self.folder), record.file(self.folder)
        self._bytes[record.name] = sum(path.stat().st_size for path in files if path.exists())
        if record.state == CONFIRMED:
            del self._bytes[record.name]

    def _make_room(self, size: int, new: Record | None = None) -> bool:
        """False if `new` is the one to go."""
        for name in list(self._bytes):
            if self._records[name].state != WAITING and sum(self._bytes.values()) + size > self._cap_bytes:
                self._delete_pictures(self._records[name])
        rivals, leaving = [*self.waiting(), *filter(None, [new])], []
        excess = sum(self._bytes.values()) + size - self._cap_bytes
        while rivals and (excess > 0 or len(rivals) > MOST_WAITING):
            leaving.append(least := most_redundant(rivals))
            if least is new:
                return False
            rivals.remove(least)
            excess -= self._bytes[least.name]
        for record in leaving:
            self._forget(record)
        return True

    def _delete_pictures(self, record: Record) -> None:
        self._bytes.pop(record.name, None)
        for path in record.pictures(self.folder):
            with contextlib.suppress(OSError):
                path.unlink()

    def _forget(self, record: Record) -> None:
        record.file(self.folder).unlink(missing_ok=True)
        self._delete_pictures(record)
        del self._records[record.name]
        self.version += 1


def most_redundant(records: list[Record]) -> Record:
    """The one that is most like another of its kind, and the more so if the model was sure of it.

    The only frame of a region or of a class goes last. Of equals, the oldest goes.
    """
    kinds = defaultdict(list)
    for record in records:
        kinds[record.region, record.suggested].append(record)
    worth = {}
    for kind in kinds.values():
        outlines = np.array([record.outline for record in kind])
        # Not `@`: BLAS would wake threads, which then spin beside the model's.
        cosines = np.einsum("ik,jk", outlines, outlines)
        np.fill_diagonal(cosines, -1)
        for record, nearest in zip(kind, cosines.max(axis=1)):
            worth[record] = (1.001 - nearest) * (1 + record.uncertainty) / len(kind) ** 0.5
    return min(records, key=worth.__getitem__)
