"""The folder of collected frames: those that wait for review, and the memory of those that had one."""

from __future__ import annotations

import contextlib
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from edge.core.errors import UserError
from edge.core.renamed import Renamed
from edge.sinks.collect.record import DISCARDED, NAME, RETURNED, TAUGHT, WAITING, Record, read_records
from edge.store.pictures import PictureStore
from edge.util.capped import unless_disk_is_full
from edge.util.claim import claim
from edge.util.files import write_whole

# More would never be reviewed.
MOST_WAITING = 500
# Of the frames that were taught or discarded, only the records stay, so that they are not collected again.
WITHOUT_PICTURES, MOST_REMEMBERED = (TAUGHT, DISCARDED), 5000


class Frames:
    """For any number of threads. A record is written after its pictures, so a power cut leaves no half frame.

    The cap takes only frames that no person has touched. One that was confirmed or put back is the user's.
    """

    def __init__(self, folder: Path, store: PictureStore, renamed: Renamed | None = None) -> None:
        self.folder, self.store = folder, store
        with unless_disk_is_full():
            folder.mkdir(parents=True, exist_ok=True)
        self._records = {record.name: record.with_names(renamed or {}) for record in read_records(folder)}
        self._claim = claim(f"collect {folder.resolve()}")
        if self._claim is None:
            raise UserError(f"Another camera collects in {folder}. Give this one its own: --collect DIR")
        # It goes up with each change.
        self.version = 0
        # The frames that the cap may take, with their bytes.
        self._spare: dict[str, int] = {}
        self._number = max((record.number for record in self._records.values()), default=0)
        store.use(folder, self)
        self._tidy()

    def close(self) -> None:
        if self._claim:
            self._claim.close()

    def records(self) -> list[Record]:
        with self.store.lock:
            return list(self._records.values())

    def in_state(self, state: str) -> list[Record]:
        """Without those whose pictures the user has deleted."""
        return [each for each in self.records() if each.state == state and each.picture(self.folder).exists()]

    def get(self, name: str) -> Record | None:
        return self._records.get(name)

    def new_name(self) -> str:
        with self.store.lock:
            self._number += 1
            return f"frame-{self._number:07}-{secrets.token_hex(3)}"

    def add(self, record: Record, pictures: Sequence[bytes]) -> None:
        """When it is full, the frames that add the least variety make room, which may be this very one.

        `pictures` are in the order of `Record.pictures`, and empty for those that it lacks.
        """
        stored = record.to_json()
        size = sum(map(len, pictures)) + len(stored)
        if size > self.store.cap_bytes:
            raise UserError(f"a frame takes {size / 1e6:.2f} MB, which is more than --cap")
        with self.store.lock:
            self._records[record.name], self._spare[record.name] = record, size
            self._make_room()
            try:
                for path, content in zip(
                    (*record.pictures(self.folder), record.file(self.folder)), (*pictures, stored)
                ):
                    if content and record.name in self._spare:
                        self.store.add(path, content)
            except OSError:
                self._forget(record)
                raise
            self.version += 1

    def put_back(self, record: Record, picture: bytes) -> None:
        """Lets a shot wait for review. `record` describes it as it is now, taught."""
        with self.store.lock:
            self.store.add(record.picture(self.folder), picture)
            self._records[record.name] = record
            self.mark(record.name, WAITING)

    def mark(self, name: str, state: str, label: str | None = None) -> None:
        with self.store.lock:
            self._replace(record := replace(self._records[name], state=state, label=label))
            if state in WITHOUT_PICTURES:
                for path in record.pictures(self.folder):
                    self.store.delete(path)
                for each in [r for r in self.records() if r.state in WITHOUT_PICTURES][:-MOST_REMEMBERED]:
                    self._forget(each)

    def _replace(self, record: Record) -> None:
        earlier = self._records.get(record.name, record)
        record = replace(record, reason=RETURNED) if record.state == WAITING else record
        # A frame that loses its picture needs no record, and deleting may be the only way to make room.
        with unless_disk_is_full() if record.state in WITHOUT_PICTURES else contextlib.nullcontext():
            write_whole(record.file(self.folder), record.to_json())
        self._records[record.name] = record
        self._spare.pop(record.name, None)
        self.version += 1
        self.store.history.record(partial(self._replace, earlier))

    @property
    def used_bytes(self) -> int:
        return sum(self._spare.values())

    def give_way(self) -> None:
        self._forget(most_redundant([self._records[name] for name in self._spare]))

    def _make_room(self) -> None:
        while len(self._spare) > MOST_WAITING:
            self.give_way()
        self.store.make_room()

    def _tidy(self) -> None:
        """After a power cut, or after the user has deleted pictures."""
        for path in self.folder.iterdir() if self.folder.is_dir() else []:
            if ours := NAME.fullmatch(path.name.lstrip(".").partition(".")[0]):
                record = self.get(ours[0])
                done = record and record.state in WITHOUT_PICTURES and path.suffix != ".json"
                if done or path.suffix == ".partial" or not path.with_name(f"{ours[0]}.json").exists():
                    path.unlink()
        for record in self.records():
            if record.state == WAITING and not record.picture(self.folder).exists():
                self._forget(record)
            elif record.state == WAITING and record.reason != RETURNED:
                files = *record.pictures(self.folder), record.file(self.folder)
                self._spare[record.name] = sum(path.stat().st_size for path in files if path.exists())
        self._make_room()

    def _forget(self, record: Record) -> None:
        for path in (record.file(self.folder), *record.pictures(self.folder)):
            with contextlib.suppress(OSError):
                path.unlink()
        self._spare.pop(record.name, None)
        self._records.pop(record.name, None)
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
