"""Learning on the board what is good, from the shots that the page takes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.errors import UserError
from edge.core.metadata import InputSpec, ModelMetadata
from edge.core.protocols import RunModel
from edge.data.names import class_key
from edge.tasks.anomaly.fit import LEAST_PHOTOS, doubt, few_enough, fit
from edge.tasks.anomaly.memory import DEFECT, FEATURES, GOOD, Memory
from edge.tasks.anomaly.nuisance import degraded_copies
from edge.tasks.anomaly.postprocess import Postprocessor
from edge.tasks.anomaly.shapes import covered_by, input_for
from edge.tasks.false_alarms import FALSE_ALARMS
from edge.tasks.shots.store import OWN_SHOTS, ShotStore
from edge.util.files import sha256

# The class of a shot from "This one is fine".
FINE = "fine"
# The folder of shots for a model that has learned no part.
BLANK_NAME = "parts"


class GoodShots(ShotStore):
    """A model with no memory is fitted to its `good` shots. Every other shot is only accepted as good.

    That is quick, and leaves the threshold as it is. taught.json spares the next start from fitting again.
    """

    # Live frames lack the marks of compression, and must not look strange for it.
    jpeg_quality = 98

    def __post_init__(self) -> None:
        super().__post_init__()
        self._own = self._memory = Memory.from_stored(self.metadata.memory) if self.metadata.memory else None
        # By the rule of resizing, and then by a shot's digest.
        self._features: dict[str, dict[str, np.ndarray]] = {}
        self._fitted = self._cached()

    def _owner(self) -> ModelMetadata:
        return self.metadata if self.metadata.memory else replace(self.metadata, trained_on=BLANK_NAME)

    def notes(self) -> list[str]:
        needed = self._needed() if self._shots() else 0
        return super().notes() + [f"It needs {needed} more shots of good parts."] * bool(needed)

    def state(self) -> dict[str, Any]:
        memory = self._memory
        return {
            **super().state(),
            "classes": [GOOD, FINE],
            # The labels that a hold and a tap send, as the user names nothing.
            "hold_label": GOOD,
            "tap_label": FINE,
            # What a reviewed frame may be called, and what each is then taught as.
            "review_labels": {GOOD: FINE if memory else GOOD, DEFECT: None},
            "shots_needed": self._needed(),
            "false_alarms": memory and memory.false_alarms,
            "doubt": memory and doubt(memory, memory.false_alarms),
        }

    def _label(self, typed: str) -> str:
        if (label := class_key(typed)) not in (GOOD, FINE):
            raise UserError(f'This model learns only from good parts. Teach it "{GOOD}" or "{FINE}".')
        return label

    def _has(self, label: str) -> bool:
        return True

    def _shots(self) -> dict[str, str]:
        """A folder that --taught lends may hold defects too."""
        return {shot: label for shot, label in self._new_shots().items() if label in (GOOD, FINE)}

    def _needed(self) -> int:
        return 0 if self._own else max(0, LEAST_PHOTOS - len(self._shots()))

    def _fit(self, run: RunModel) -> Postprocessor | None:
        shots, self._memory = self._shots(), self._own
        held = [] if self._own else [shot for shot, label in shots.items() if label == GOOD]
        if not shots or self._needed():
            return None
        spec = self.metadata.input if self._own else input_for(self.metadata, self._paths(shots))
        memory = self._own or self._fit_to(held if len(held) >= LEAST_PHOTOS else list(shots), spec, run)
        for features in self._features_of([shot for shot in shots if shot not in held], spec, run).values():
            memory = memory.accepting(features)
        # The shots may be of another view than the training photos.
        self._memory = memory = replace(memory, aspects=())
        trained_on = self.metadata.trained_on if self._own else OWN_SHOTS
        metadata = replace(self.metadata, input=spec, memory=memory.to_stored(), trained_on=trained_on)
        return Postprocessor(metadata, taught=True)

    def _paths(self, shots: Iterable[str]) -> list[Path]:
        return [self.folders.base / shot for shot in shots]

    def _fit_to(self, shots: list[str], spec: InputSpec, run: RunModel) -> Memory:
        key = sha256(ascii([spec.resize, *map(self._digest, shots)]).encode())
        if self._fitted.get("fitted_to") != key:
            features = self._features_of(few_enough(shots, spec), spec, run)
            paths, groups = self._paths(features), ["shots"] * len(features)
            copies = degraded_copies(paths, replace(self.metadata, input=spec), run)
            memory = fit([*features.values()], groups, FALSE_ALARMS, copies, covered_by(spec, paths)).memory
            self._fitted = {"fitted_to": key, "memory": memory.to_stored()}
            self._cache(self._fitted)
        return Memory.from_stored(self._fitted["memory"])

    def _features_of(self, shots: list[str], spec: InputSpec, run: RunModel) -> dict[str, np.ndarray]:
        def features(pixels: np.ndarray) -> np.ndarray:
            return run(pixels)[FEATURES].astype(np.float16)

        known = self._features.setdefault(spec.resize, {})
        keys = {shot: self._read(shot, known, features, spec) for shot in shots}
        return {shot: known[key] for shot, key in keys.items() if key}
