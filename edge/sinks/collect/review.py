"""Confirming, relabelling and discarding collected frames, with one Undo for that and for teaching."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from PIL import Image

from edge.core.errors import UserError
from edge.core.frame import Picture, Shot
from edge.imaging.loading import load_picture
from edge.imaging.preprocessing import shrunk
from edge.live.model_manager import ModelManager
from edge.sinks.collect.grouping import grouped
from edge.sinks.collect.record import CONFIRMED, DISCARDED, TAUGHT, WAITING, Record
from edge.sinks.collect.store import Store

MOST_UNDONE = 20


class Step(NamedTuple):
    frames: list[str]
    # The learner's last step, once this one was taken. It is this step's own if `taught`.
    learners_step: str | None
    taught: bool
    # It follows "Undo".
    title: str


class Review:
    """It stands between the page and the model's teaching, so that Undo takes back whichever came last."""

    def __init__(self, store: Store, manager: ModelManager) -> None:
        self.store, self._manager = store, manager
        self._steps: list[Step] = []
        self._groups: list[list[str]] = []

    def waiting(self) -> list[Record]:
        task = self._manager.model.metadata.task
        return [record for record in self.store.waiting() if record.task == task]

    def groups(self) -> list[list[Record]]:
        """They stay as they are while the user works through them, until a new frame comes."""
        waiting = {record.name: record for record in self.waiting()}
        if waiting.keys() - {name for group in self._groups for name in group}:
            self._groups = [[record.name for record in group] for group in grouped(list(waiting.values()))]
        groups = ([waiting[name] for name in group if name in waiting] for group in self._groups)
        return list(filter(None, groups))

    def labels(self) -> tuple[list[str], bool]:
        """The classes that a frame may be given, and whether a new one may be named."""
        model, state = self._manager.model, self._manager.state()
        if "review_labels" in state:
            return list(state["review_labels"]), False
        return state.get("classes", model.metadata.labels), bool(state.get("teachable"))

    def picture(self, record: Record, most_px: int | None) -> Image.Image:
        """A thumbnail is decoded at a small scale, as the page asks for a hundred."""
        least_px = most_px or min(record.size)
        return shrunk(load_picture(record.picture(self.store.folder), least_px=least_px), most_px)

    def confirm(self, names: Sequence[str], label: str | None) -> int:
        """With no `label`, each frame gets the model's. Gives how many were still waiting."""
        with self.store.lock:
            records, state, step = self._still_waiting(names), self._manager.state(), secrets.token_hex(4)
            labels = [self._label(record, label) for record in records]
            try:
                for record, its in zip(records, labels):
                    self._confirm(record, its, state, step)
            finally:
                self._remember(records, step, "relabelling" if label else "confirming")
        return len(records)

    def discard(self, names: Sequence[str]) -> int:
        with self.store.lock:
            records = self._still_waiting(names)
            try:
                for record in records:
                    self.store.mark(record.name, DISCARDED)
            finally:
                self._remember(records, "", "discarding")
        return len(records)

    def progress(self) -> tuple[int, bool]:
        model, learning = self._manager.progress()
        return model + self.store.version, learning

    def state(self) -> dict[str, Any]:
        state = self._manager.state()
        last = self._last_step(state.get("steps", []))
        undo = last.title if last else state.get("undo")
        return {**state, "can_undo": bool(undo), "undo": undo, "to_review": len(self.waiting())}

    def shot(self, name: str) -> Picture:
        return self._manager.shot(name)

    def edit(self, action: str, request: dict[str, Any], picture: Shot | None) -> dict[str, Any]:
        with self.store.lock:
            if action == "undo" and self._undo():
                return {}
            return self._manager.edit(action, request, picture)

    def _still_waiting(self, names: Sequence[str]) -> list[Record]:
        waiting = {record.name: record for record in self.waiting()}
        return [waiting[name] for name in dict.fromkeys(names) if name in waiting]

    def _label(self, record: Record, given: str | None) -> str | None:
        if record.suggested is None:
            if given:
                raise UserError("Boxes and masks are confirmed as they are. Download them to correct them.")
            return None
        (known, may_add), label = self.labels(), given or record.suggested
        if label not in known and not (given and may_add):
            raise UserError(f"The model has no class {label!r}. Choose one of its own.")
        return label

    def _confirm(self, record: Record, label: str | None, state: dict[str, Any], step: str) -> None:
        taught_as = state.get("review_labels", {}).get(label, label) if state.get("teachable") else None
        if taught_as is None:
            self.store.mark(record.name, CONFIRMED, label)
            return
        try:
            jpeg = record.picture(self.store.folder).read_bytes()
        except FileNotFoundError:
            self.store.mark(record.name, DISCARDED)
            return
        # The shot comes first, so that a power cut cannot lose the label.
        kept_as = self._manager.edit("teach", {"label": taught_as, "step": step}, jpeg)["label"]
        self.store.mark(record.name, TAUGHT, kept_as if taught_as == label else label)

    def _learners_steps(self) -> list[str]:
        return self._manager.state().get("steps", [])

    def _remember(self, records: Sequence[Record], step: str, verb: str) -> None:
        """Also after a failure, for those frames that were done by then."""
        if done := [record.name for record in records if self.store.get(record.name) is not record]:
            last = next(reversed(self._learners_steps()), None)
            self._steps.append(
                Step(done, last, last == step, f"{verb} {len(done)} frame{'s' * (len(done) > 1)}")
            )
        while len(self._steps) > MOST_UNDONE:
            with contextlib.suppress(OSError):
                self.store.release(self._steps.pop(0).frames)

    def _last_step(self, theirs: list[str]) -> Step | None:
        """None if it is the learner's alone."""
        # The learner forgets its oldest steps, and all of them when an unrelated model takes over.
        steps = [step for step in self._steps if not step.taught or step.learners_step in theirs]
        return steps[-1] if steps and (not theirs or theirs[-1] == steps[-1].learners_step) else None

    def _undo(self) -> bool:
        """False if the last step is the learner's alone."""
        if (last := self._last_step(self._learners_steps())) is None:
            return False
        for name in last.frames:
            self.store.mark(name, WAITING)
        self._steps = [step for step in self._steps if step is not last]
        if last.taught:
            self._manager.edit("undo", {}, None)
        return True
