"""Bringing a folder on the PC up to date with a board's photos.

The folder's manifest says where each file was put. One that is no longer there as it was put is the user's,
who has moved, edited or deleted it, and no later fetch touches it or brings it back.
"""

from __future__ import annotations

import contextlib
import json
from collections import Counter
from pathlib import Path, PurePosixPath

from edge.core.errors import UserError
from edge.data.archive import place_in
from edge.data.fetched import COCO, LABEL_STUDIO, MANIFEST, UNREVIEWED, Entry, Manifest
from edge.data.provenance import digest
from edge.sinks.collect.exports import Marked, from_coco, to_coco
from edge.util.files import is_hidden, numbered, write_whole

# For shots that were deleted on the board.
WITHDRAWN = "withdrawn"


def open_ledger(out: Path) -> Manifest:
    if (out / MANIFEST).exists():
        return Manifest.read(out)
    if out.is_file():
        raise UserError(f"{out} is a file. Give --out a new folder, or one that `fetch` made.")
    if out.exists() and not all(is_hidden(path.name) for path in out.iterdir()):
        raise UserError(f"{out} holds other files. Give --out a new folder, or one that `fetch` made.")
    return Manifest()


class _Annotations:
    """The COCO files below a folder. Each is read when it is first needed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._changed: set[str] = set()
        self._files: dict[str, tuple[dict[str, Marked], list[str]]] = {}

    def of(self, file: str) -> Marked | None:
        return self._beside(file)[0].get(PurePosixPath(file).name)

    def classes(self, file: str) -> list[str]:
        return self._beside(file)[1]

    def put(self, file: str, marks: Marked | None) -> None:
        if marks or self.of(file):
            pictures, name = self._beside(file)[0], PurePosixPath(file).name
            pictures.update({name: marks}) if marks else pictures.pop(name)
            self._changed.add(_folder(file))

    def write(self) -> None:
        for folder in self._changed:
            write_whole(self._root / folder / COCO, to_coco(*self._files[folder], folder))

    def _beside(self, file: str) -> tuple[dict[str, Marked], list[str]]:
        if (folder := _folder(file)) not in self._files:
            path = self._root / folder / COCO
            try:
                self._files[folder] = from_coco(json.loads(path.read_bytes())) if path.exists() else ({}, [])
            except (ValueError, LookupError, TypeError) as error:
                raise UserError(f"{path} is no longer COCO's JSON ({error}). Mend it, or move it.") from error
        return self._files[folder]


class Merge:
    """Files are copied, then listed, and only then deleted. So a fetch that was cut off can be repeated."""

    def __init__(self, arrived: Path, out: Path, ledger: Manifest) -> None:
        """`arrived` is the unpacked archive."""
        self._arrived, self._out, self.ledger, self._board = arrived, out, ledger, Manifest.read(arrived)
        self._theirs, self._ours = _Annotations(arrived), _Annotations(out)
        self._obsolete: list[str] = []
        # How many files were "new", "moved", "withdrawn", "discarded" and "left_alone".
        self.counts: Counter[str] = Counter()

    def run(self) -> None:
        board, ledger = self._board, self.ledger
        if ledger.entries and board.task and ledger.task not in (None, board.task):
            raise UserError(
                f"{self._out} holds photos for the task {ledger.task}, and the board's are for {board.task}. "
                "Give --out another folder."
            )
        wanted = {k: e._replace(file=str(place_in(e.file, self._arrived))) for k, e in board.entries.items()}
        ledger.task = board.task or ledger.task
        self._save()
        for key, entry in wanted.items():
            self._follow(key, entry)
        discarded = set(board.discarded)
        for key, entry in list(ledger.entries.items()):
            if key not in wanted:
                self._drop(key, entry, key in discarded)
        self._update_label_studio()
        self._ours.write()
        self._save()
        for file in self._obsolete:
            self._ours.put(file, None)
        self._ours.write()
        for path in (self._out / file for file in self._obsolete):
            path.unlink()
            with contextlib.suppress(OSError):
                path.parent.rmdir()

    def _follow(self, key: str, entry: Entry) -> None:
        earlier = self.ledger.entries.get(key)
        if earlier is None:
            source = self._arrived / entry.file
            if not _holds(source, key):
                raise UserError(f"{entry.file!a} did not arrive whole. Fetch again.")
            self._put(key, entry, source, "new")
        elif _folder(earlier.file) == _folder(entry.file):
            self.ledger.entries[key] = earlier._replace(origin=entry.origin)
        elif self._may_change(key, earlier):
            self._put(key, entry, self._out / earlier.file, "moved")
            self._obsolete.append(earlier.file)

    def _drop(self, key: str, entry: Entry, discarded: bool) -> None:
        """A frame that only made room on the board, or was lost with its card, stays here."""
        if entry.file.startswith(f"{UNREVIEWED}/"):
            if discarded and self._may_change(key, entry):
                del self.ledger.entries[key]
                self._obsolete.append(entry.file)
                self.counts["discarded"] += 1
            return
        top, _, below = entry.file.partition("/")
        deleted = entry.origin in self._board.origins if entry.origin else discarded
        if deleted and top != WITHDRAWN and self._may_change(key, entry):
            self._put(key, Entry(f"{WITHDRAWN}/{below}", entry.origin), self._out / entry.file, "withdrawn")
            self._obsolete.append(entry.file)

    def _may_change(self, key: str, entry: Entry) -> bool:
        path, marks = self._out / place_in(entry.file, self._out / MANIFEST), self._ours.of(entry.file)
        untouched = _holds(path, key) and (marks and marks.digest) == entry.marks
        self.counts["left_alone"] += not untouched
        return untouched

    def _put(self, key: str, entry: Entry, source: Path, how: str) -> None:
        target = next(p for p in numbered(self._out / entry.file) if not p.exists() or _holds(p, key))
        write_whole(target, source.read_bytes())
        file = target.relative_to(self._out).as_posix()
        if marks := self._theirs.of(entry.file):
            self._ours.put(file, marks)
            classes = self._ours.classes(file)
            classes += [label for label in self._theirs.classes(entry.file) if label not in classes]
        self.ledger.entries[key] = entry._replace(file=file)
        self.counts[how] += target.suffix != ".json"

    def _update_label_studio(self) -> None:
        """It lists the frames that wait on the board now. One that the user has edited is kept."""
        if (key := self._board.label_studio) not in (None, self.ledger.label_studio):
            ours = (key, self.ledger.label_studio)
            path = next(p for p in numbered(self._out / LABEL_STUDIO) if not p.exists() or digest(p) in ours)
            write_whole(path, (self._arrived / LABEL_STUDIO).read_bytes())
            self.ledger.label_studio = key

    def _save(self) -> None:
        write_whole(self._out / MANIFEST, self.ledger.to_json())


def _folder(file: str) -> str:
    return file.rpartition("/")[0]


def _holds(path: Path, key: str) -> bool:
    return path.is_file() and key.endswith(digest(path))
