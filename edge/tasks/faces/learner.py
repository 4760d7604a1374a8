"""Enrolling people from the page, whose shots are aligned faces."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from edge.core.errors import say
from edge.core.frame import Shot
from edge.core.metadata import STRETCH, ModelMetadata
from edge.core.protocols import RunModel
from edge.data.names import class_key
from edge.tasks.faces.gallery import person_name, with_enrolled, without
from edge.tasks.faces.recognition import Postprocessor
from edge.tasks.shots.store import ShotStore

FOLDER_NAME = "faces"


class FaceShots(ShotStore):
    """Every face model has the same folder of shots. No embedding is written to it."""

    jpeg_quality = 95

    def __post_init__(self) -> None:
        super().__post_init__()
        self._embeddings: dict[str, np.ndarray] = {}

    def _owner(self) -> ModelMetadata:
        return replace(self.metadata, trained_on=FOLDER_NAME, checkpoint_hash=FOLDER_NAME)

    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self.metadata.labels, *self.shots.labels().values()]))

    def state(self) -> dict[str, Any]:
        return {**super().state(), "classes": self._names(), "class_count": len(self._names()), "faces": True}

    def _label(self, typed: str) -> str:
        return person_name(typed, self._names())

    def edit(self, action: str, request: dict[str, Any], picture: Shot | None) -> dict[str, Any]:
        if action != "unenrol":
            return super().edit(action, request, picture)
        names = {name for name in self._names() if class_key(name) == class_key(request["label"])}
        shots = [shot for shot, name in self.shots.labels().items() if name in names]
        self.shots.delete(shots, "")
        self.store.history.clear()
        self.metadata = without(self.metadata, names)
        return {"shots": len(shots)}

    def _fit(self, run: RunModel) -> Postprocessor:
        spec, known = replace(self.metadata.input, resize=STRETCH), self._embeddings
        faces, self._embeddings = defaultdict(list), {}
        for shot, name in self.shots.labels().items():
            if self._digest(shot) not in known and self.shot(shot).size != (spec.width, spec.height):
                say(f"Skipped {self.folders.base / shot}: it is not aligned. Give it to `teach`.")
            elif key := self._read(shot, known, lambda pixels: run(pixels)["embedding"], spec):
                faces[name].append(self._embeddings.setdefault(key, known[key]))
        return Postprocessor(with_enrolled(self.metadata, faces) if faces else self.metadata, bool(faces))
