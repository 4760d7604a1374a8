"""Keeping a running model taught from a folder of shots."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import say
from edge.files import sha256, write_whole
from edge.model import Model
from edge.packing import pack, unpack
from edge.pictures import UnreadablePicture, load_picture
from edge.preprocess import preprocess
from edge.record import Record, require_known_version
from edge.teaching.fit import keeps_its_classes, taught
from edge.teaching.shots import Shots
from edge.text import file_name

FORMAT_VERSION = 1
STATE_NAME = "taught.json"


def default_folder(record: Record) -> Path:
    """One for each data set, so that what one model was taught does not turn up in another."""
    return Path("taught", file_name(record.trained_on))


class Classroom:
    """The shots are the truth. taught.json only spares the next start from embedding and fitting them."""

    def __init__(self, folder: Path) -> None:
        self.shots = Shots(folder)
        self._state: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads((folder / STATE_NAME).read_bytes())
            require_known_version(stored["format_version"], FORMAT_VERSION, folder / STATE_NAME)
            if stored.pop("hash") == _hash(stored):
                self._state = stored

    def taught(self, model: Model, embed: Callable[[np.ndarray], np.ndarray]) -> Model:
        """`model` with what the shots teach. `embed` runs it on an input."""
        labels = self.shots.labels()
        if not labels:
            return model
        keeps_its_classes(model.record)
        base = sha256(model.record.to_json().encode())
        known = self._state["shots"] if self._state.get("base") == base else {}
        shots = {}
        for shot in labels:
            try:
                key = f"{shot} {(self.shots.folder / shot).stat().st_size}"
                if key not in known:
                    pixels = preprocess(load_picture(self.shots.folder / shot), model.record.size_px)
                shots[key] = known.get(key) or {"label": labels[shot], **pack(embed(pixels)[None])}
            except UnreadablePicture as error:
                say(f"Skipped {self.shots.folder / shot}: {error.reason}")
            except FileNotFoundError:
                continue  # Deleted from the page just now.
        if not shots:
            return model
        if shots != known:
            embeddings = np.concatenate([unpack(shot) for shot in shots.values()])
            record = taught(model.record, embeddings, [shot["label"] for shot in shots.values()])
            self._save(
                {"format_version": FORMAT_VERSION, "base": base, "shots": shots, "record": asdict(record)}
            )
        return replace(model, record=Record(**self._state["record"]))

    def _save(self, state: dict[str, Any]) -> None:
        self._state = state
        with contextlib.suppress(OSError):
            write_whole(self.shots.folder / STATE_NAME, json.dumps({**state, "hash": _hash(state)}).encode())


def _hash(state: dict[str, Any]) -> str:
    return sha256(json.dumps(state).encode())
