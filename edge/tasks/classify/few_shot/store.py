"""Few-shot learning for a running model, from the shots that the page takes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from edge.core import protocols
from edge.core.errors import say
from edge.core.frame import Shot
from edge.core.protocols import Example, RunModel
from edge.tasks.classify.few_shot.corrections import CorrectedPostprocessor
from edge.tasks.classify.few_shot.fit import is_imagenet, keeps_its_classes, shows_grey, taught
from edge.tasks.classify.few_shot.shots import ClassShots, class_name, same_class
from edge.tasks.classify.ood import Rejection
from edge.tasks.classify.postprocess import Postprocessor
from edge.tasks.shots.store import OWN_SHOTS, ShotStore, step_of
from edge.util.packing import pack, unpack


class FewShotStore(ShotStore):
    """taught.json keeps the shots' embeddings."""

    shots: ClassShots

    def __post_init__(self) -> None:
        super().__post_init__()
        self.shots = ClassShots(self.folders, self.store, self.metadata.labels)
        # By a shot's digest. Those of deleted shots stay, so that Undo need not wait for them.
        self._embedded: dict[str, dict[str, Any]] = self._cached().get("shots", {})
        self._saved = set(self._embedded)

    def adapt(self, run: RunModel) -> protocols.Postprocessor | None:
        earlier, fitted = self._adapted, super().adapt(run)
        if earlier and self._adapted and earlier.trained_on != self._adapted.trained_on:
            kind = "ImageNet's again" if earlier.trained_on == OWN_SHOTS else "your own, without ImageNet's"
            say(f"The classes are now {kind}.")
        return fitted

    def notes(self) -> list[str]:
        replaced = bool(self._adapted and self._adapted.trained_on == OWN_SHOTS)
        note = "Your shots replace ImageNet's classes. The page (--web) can bring those back."
        return super().notes() + [note] * replaced

    def state(self) -> dict[str, Any]:
        state, labels = super().state(), (self._adapted or self.metadata).labels
        return {
            **state,
            "class_count": len(labels),
            # Whether ImageNet's classes are kept, where there is that choice.
            "imagenet": self.shots.keep_imagenet if state["shots"] and is_imagenet(self.metadata) else None,
            # Those that a shot may be given to, the taught ones first.
            "classes": list(dict.fromkeys([*(label for _, label in state["shots"]), *labels])),
        }

    def examples(self) -> list[Example]:
        labels, examples = self.metadata.labels, []
        if self.metadata.rejection:
            known = Rejection.from_stored(self.metadata.rejection)
            examples = [Example(labels[n], each) for n, each in zip(known.classes.tolist(), known.exemplars)]
        shots = self._new_shots()
        spelt = {label: same_class(label, labels) for label in set(shots.values())}
        for shot, label in shots.items():
            packed = self._embedded.get(key := self._digest(shot) or "")
            examples.append(Example(spelt[label], unpack(packed)[0] if packed else None, key))
        return examples

    def edit(self, action: str, request: dict[str, Any], picture: Shot | None) -> dict[str, Any]:
        if action != "imagenet" or self.state()["imagenet"] is None:
            return super().edit(action, request, picture)
        self.shots.set_keep_imagenet(bool(request["keep"]), step_of(request))
        return {}

    def _label(self, typed: str) -> str:
        keeps_its_classes(self.metadata)
        return class_name(typed, self.state()["classes"])

    def _add(self, label: str, picture: Shot, step: str) -> None:
        with self.store.history.step(step):
            if is_imagenet(self.metadata) and not self.shots.labels():
                self.shots.set_keep_imagenet(True, step)
            super()._add(label, picture, step)

    def _fit(self, run: RunModel) -> Postprocessor | None:
        base, labels, keep_imagenet = self.metadata, self._new_shots(), self.shots.keep_imagenet
        keeps = bool(labels) and keeps_its_classes(base)
        shots = [(key, label) for shot, label in labels.items() if (key := self._embed(shot, run))]
        if not shots:
            return None
        self._save({key for key, _ in shots})
        embeddings = np.concatenate([unpack(self._embedded[key]) for key, _ in shots])
        # A retrained model may spell a class otherwise than the folder of its shots does.
        spelt = {label: same_class(label, base.labels if keeps else []) for label in set(labels.values())}
        names = [spelt[label] for _, label in shots]
        if not keeps and keep_imagenet:
            return CorrectedPostprocessor(base, embeddings, names)
        metadata = taught(base, embeddings, names, any(self._embedded[key]["grey"] for key, _ in shots))
        return Postprocessor(metadata if keeps else replace(metadata, trained_on=OWN_SHOTS))

    def _embed(self, shot: str, run: RunModel) -> str | None:
        def embedded(pixels: np.ndarray) -> dict[str, Any]:
            return {**pack(run(pixels)["embedding"][None]), "grey": shows_grey(pixels)}

        return self._read(shot, self._embedded, embedded)

    def _save(self, keys: set[str]) -> None:
        if keys != self._saved:
            self._saved = keys
            self._cache({"shots": {key: self._embedded[key] for key in sorted(keys)}})
