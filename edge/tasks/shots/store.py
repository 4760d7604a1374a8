"""What every learner does with its shots: editing them, reading them, and caching what it made of them."""

from __future__ import annotations

import contextlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from edge.core.errors import UserError, say
from edge.core.frame import Picture, Shot
from edge.core.metadata import InputSpec, ModelMetadata
from edge.core.protocols import TAUGHT_ROOT, Example, Postprocessor, RunModel
from edge.data.names import class_key
from edge.data.provenance import digest, learned_digests
from edge.imaging.loading import UnreadablePicture, load_picture
from edge.imaging.preprocessing import preprocess
from edge.store.pictures import PictureStore
from edge.tasks.shots.files import JPEG_QUALITY, Shots, pictures_in
from edge.tasks.shots.folders import DAMAGE, ORIGIN_NAME, ShotFolders
from edge.util.files import sha256, write_whole

FORMAT_VERSION = 2
# What a model was trained on, once it knows nothing but its shots.
OWN_SHOTS = "your shots"
T = TypeVar("T")


@dataclass(eq=False)
class ShotStore(ABC):
    """For one model. The shots are the truth: taught.json only spares the next start some work."""

    metadata: ModelMetadata
    # With no `folder` of shots, each model has its own below `root`.
    folder: Path | None = None
    root: Path = TAUGHT_ROOT
    store: PictureStore = field(default_factory=PictureStore)
    jpeg_quality = JPEG_QUALITY

    def __post_init__(self) -> None:
        owner = self._owner()
        self.folders = ShotFolders(owner, self.folder, self.root)
        self.shots = Shots(self.folders, self.store)
        self._base, self._learned = sha256(owner.to_json().encode()), learned_digests(owner)
        # The metadata as the shots last left it.
        self._adapted: ModelMetadata | None = None
        self._digests: dict[tuple[str, int, int], str] = {}

    @abstractmethod
    def _fit(self, run: RunModel) -> Postprocessor | None: ...

    @abstractmethod
    def _label(self, typed: str) -> str:
        """As it is kept. Raises UserError if the model cannot be taught it."""

    def _owner(self) -> ModelMetadata:
        """The model as its folder of shots knows it."""
        return self.metadata

    def _add(self, label: str, picture: Shot, step: str) -> None:
        self.shots.add(label, picture, step, self.jpeg_quality)

    def adapt(self, run: RunModel) -> Postprocessor | None:
        try:
            with self.store.lock:
                self.folders.refresh()
            fitted = self._fit(run)
        except (UserError, OSError) as error:
            say(f"Warning: the shots in {self.folders.base} are not used. {error}")
            fitted = None
        self._adapted = fitted.metadata if fitted else self.metadata
        return fitted

    def notes(self) -> list[str]:
        """About the shots that are used, and those that only seem to be."""
        folders, lines = self.folders, []
        if self._adapted and self._adapted is not self.metadata:
            used = " and ".join(str(folder) for folder in folders.used if pictures_in(folder))
            lines.append(f"Taught from {used}: {', '.join(sorted(set(self._new_shots().values())))}")
        if learned := len(self.shots.labels()) - len(self._new_shots()):
            lines.append(f"The model was trained on {learned} of the shots, so those are not taught again.")
        if folders.foreign and pictures_in(folders.foreign):
            use = "but --taught asks for them" if self.folder else "and are not used. --taught would use them"
            lines.append(f"The shots in {folders.foreign} were taken for another model, {use}.")
        return lines

    def state(self) -> dict[str, Any]:
        return {"teachable": not self.metadata.foreign, "shots": list(self.shots.labels().items())}

    def examples(self) -> list[Example]:
        return []

    def shot(self, name: str) -> Picture:
        return load_picture(self.shot_file(name), self.metadata.grey_bits)

    def shot_file(self, name: str) -> Path:
        if name not in self.shots.labels():
            raise UserError("That shot is gone.")
        return self.folders.base / name

    def edit(self, action: str, request: dict[str, Any], picture: Shot | None) -> dict[str, Any]:
        if action == "delete":
            self.shots.delete(request["shots"], step_of(request))
            return {}
        if action not in ("teach", "move"):
            raise UserError("That choice is for `pretrained`, once it has a shot.")
        label = self._label(request["label"])
        if action == "move":
            self.shots.move(request["shots"], label, step_of(request))
        elif picture is not None:
            self._add(label, picture, step_of(request))
        return {"label": label}

    def _new_shots(self) -> dict[str, str]:
        """With their classes. One that the model was trained on must not count twice."""

        def is_learned(shot: str, label: str) -> bool:
            # A training photo may start a new class, but not a fetched one, whose class the PC may rename.
            top = self.folders.base / ("" if self.folder else shot.partition("/")[0])
            return self._digest(shot) in self._learned and (self._has(label) or (top / ORIGIN_NAME).exists())

        return {shot: label for shot, label in self.shots.labels().items() if not is_learned(shot, label)}

    def _has(self, label: str) -> bool:
        return class_key(label) in map(class_key, self.metadata.labels)

    def _digest(self, shot: str) -> str | None:
        path = self.folders.base / shot
        try:
            status = path.stat()
            stamp = shot, status.st_size, status.st_mtime_ns
            self._digests[stamp] = self._digests.get(stamp) or digest(path)
        except FileNotFoundError:
            return None  # Deleted from the page just now.
        return self._digests[stamp]

    def _read(
        self, shot: str, known: dict[str, T], make: Callable[[np.ndarray], T], spec: InputSpec | None = None
    ) -> str | None:
        """Gives the shot's digest, under which `known` then has what `make` makes of its pixels.

        None if it cannot be read.
        """
        key = self._digest(shot)
        if key and key not in known:
            try:
                picture = load_picture(self.folders.base / shot, self.metadata.grey_bits)
            except UnreadablePicture as error:
                say(f"Skipped {self.folders.base / shot}: {error.reason}")
                return None
            except FileNotFoundError:
                return None
            known[key] = make(preprocess(picture, spec or self.metadata.input).pixels)
        return key

    def _cached(self) -> dict[str, Any]:
        """Empty unless it is whole, and was made with this very file."""
        if self.folders.used:
            with contextlib.suppress(*DAMAGE):
                stored = json.loads(self.folders.cache.read_bytes())
                whole = stored.pop("hash") == _hash(stored)
                if whole and (stored["base"], stored["format_version"]) == (self._base, FORMAT_VERSION):
                    return stored
        return {}

    def _cache(self, made: dict[str, Any]) -> None:
        state = {"format_version": FORMAT_VERSION, "model": self.folders.lineage, "base": self._base, **made}
        with contextlib.suppress(OSError):
            if self.folders.own:
                self.shots.claim()
            write_whole(self.folders.cache, json.dumps({**state, "hash": _hash(state)}).encode())


def step_of(request: dict[str, Any]) -> str:
    """The edits of one step are undone together. An edit without one is a step of its own."""
    return str(request.get("step") or "")


def _hash(state: dict[str, Any]) -> str:
    return sha256(json.dumps(state).encode())
