"""Which photos a board holds, and where each belongs on the PC."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edge.core.metadata import ModelMetadata
from edge.core.renamed import renamed_in
from edge.data.fetched import LABELLED, OTHER_MODELS, SAVED, UNREVIEWED
from edge.data.folders import subfolders
from edge.data.masks import BACKGROUND
from edge.data.names import class_key
from edge.data.provenance import NAME_DIGITS, Lineage, digest, learned_digests
from edge.sinks.collect import SAVED_PHOTOS
from edge.sinks.collect.places import Places
from edge.sinks.collect.record import CONFIRMED, TAUGHT, WAITING, Record, read_records
from edge.tasks.shots.files import pictures_in
from edge.tasks.shots.folders import ORIGIN_NAME, models_of
from edge.util.files import write_whole
from edge.util.text import file_name


class Item(NamedTuple):
    path: Path
    # Its folder in the archive.
    folder: str
    origin: str | None = None
    record: Record | None = None


class Inventory:
    """Only one model's photos count as labelled, with those of the models before and after it."""

    def __init__(self, places: Places, metadata: ModelMetadata | None) -> None:
        """If that model has nothing here, the one that was used last takes its place."""
        self._places = places
        records = [(folder, record) for folder in places.collected for record in read_records(folder)]
        # Without a model, the frames tell whether the new names are in use.
        labels = metadata.labels if metadata else (records and records[-1][1].classes) or []
        self._records = [(folder, record.with_names(renamed_in(labels))) for folder, record in records]
        below = (folder for root in places.taught_roots if root.is_dir() for folder in subfolders(root))
        shots = [folder for folder in dict.fromkeys([*places.taught, *below]) if folder.is_dir()]
        self._origins = {folder: _origin(folder) for folder in shots}
        self.task: str | None = metadata.task if metadata else None
        self._classes = _things(metadata.labels if metadata else [])
        self._ours = self._related([Lineage.of(metadata)] if metadata else [])
        if metadata:
            # One that was trained on fetched photos alone succeeds no model, and must not lose them.
            learned = learned_digests(metadata)
            self._ours |= {f for f in set(shots) - self._ours if not learned.isdisjoint(_digests(f))}
        if not (self._ours or (metadata and self._has_frames(metadata))):
            self._choose_latest()

    @property
    def origins(self) -> list[str]:
        return list(filter(None, self._origins.values()))

    @property
    def reviewed(self) -> list[str]:
        return [record.digest for _, record in self._records if record.state != WAITING]

    def items(self) -> Iterator[Item]:
        """A picture that comes twice belongs where it comes first."""
        for folder in sorted(self._origins, key=lambda folder: folder not in self._ours):
            top = LABELLED if folder in self._ours else f"{OTHER_MODELS}/{file_name(folder.name)}"
            for path, label in pictures_in(folder).items():
                yield Item(path, f"{top}/{file_name(label)}", self._origins[folder])
        for folder, record in self._records:
            if record.state in (WAITING, CONFIRMED):
                top = UNREVIEWED if record.state == WAITING else LABELLED
                top = top if self._fits(record) else f"{OTHER_MODELS}/{record.task}-{top}"
                inner = f"/{file_name(record.label)}" if record.label else ""
                yield Item(record.picture(folder), top + inner, record=record)
        for folder in self._places.saved:
            yield from (Item(path, SAVED) for path in sorted(folder.glob(SAVED_PHOTOS)))

    def _fits(self, record: Record) -> bool:
        """Boxes and masks of other things would teach that this model's are background."""
        return record.task == self.task and (
            record.classes is None or bool(self._classes & _things(record.classes))
        )

    def _has_frames(self, metadata: ModelMetadata) -> bool:
        """For a model without shots. An earlier model's frames count, unless some became another's shots."""
        records = [record for _, record in self._records if self._fits(record)]
        own = any(record.model == metadata.checkpoint_hash[:NAME_DIGITS] for record in records)
        return own or (bool(records) and all(record.state != TAUGHT for record in records))

    def _related(self, models: list[Lineage]) -> set[Path]:
        return {
            folder
            for folder in self._origins
            if folder in self._places.taught
            or any(a.succeeds(b) or b.succeeds(a) for a in models for b in models_of(folder))
        }

    def _choose_latest(self) -> None:
        last = max((record for _, record in self._records), key=lambda record: record.time, default=None)
        times = {folder: max(map(_modified, pictures_in(folder)), default=0) for folder in self._origins}
        if any(times.values()) and (last is None or last.suggested):
            latest = max(times, key=times.__getitem__)
            self._ours = {latest, *self._related(models_of(latest))}
        self.task, self._classes = (last.task, _things(last.classes or [])) if last else (None, set())


def _things(classes: list[str]) -> set[str]:
    return {class_key(label) for label in classes if label != BACKGROUND}


def _digests(folder: Path) -> Iterator[str]:
    for path in pictures_in(folder):
        # The page may have just deleted it.
        with contextlib.suppress(FileNotFoundError):
            yield digest(path)


def _modified(path: Path) -> float:
    return path.stat().st_mtime


def _origin(folder: Path) -> str | None:
    with contextlib.suppress(OSError):
        if not (folder / ORIGIN_NAME).exists():
            write_whole(folder / ORIGIN_NAME, secrets.token_hex(8).encode())
        return (folder / ORIGIN_NAME).read_text(errors="replace")
    return None
