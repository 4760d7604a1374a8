"""Confirming, relabelling and discarding collected frames, and taking a label back."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from edge.core.errors import UserError
from edge.core.frame import Picture, Shot
from edge.core.protocols import Example
from edge.data.provenance import NAME_DIGITS, digest_of
from edge.imaging.loading import load_picture
from edge.imaging.preprocessing import shrunk
from edge.live.model_manager import ModelManager
from edge.sinks.collect.frames import Frames
from edge.sinks.collect.grouping import Group, grouped
from edge.sinks.collect.record import CONFIRMED, DISCARDED, RETURNED, TAUGHT, WAITING, Record
from edge.sinks.collect.signature import signature_of, unit
from edge.sinks.collect.suggestions import Doubts
from edge.util.text import plural

# What is left of a class's chance for a frame that was unticked, and for one that was offered and not ticked.
UNTICKED, PASSED_OVER = 0.0, 0.05


class Review:
    """It stands between the page and the model's teaching. Each answer is one step of the undo history."""

    def __init__(self, frames: Frames, manager: ModelManager) -> None:
        self.frames, self._manager, self._history = frames, manager, frames.store.history
        self._doubts: Doubts = {}
        # The last groups, after what they were made from.
        self._grouped: tuple[object, list[Group]] = None, []

    def waiting(self, state: str = WAITING) -> list[Record]:
        task = self._manager.model.metadata.task
        return [record for record in self.frames.in_state(state) if record.task == task]

    def groups(self) -> list[Group]:
        """As all the labels so far suggest, whether they were given here or taught."""
        with self._history.lock:
            waiting, examples, doubts = self.waiting(), self._examples(), self._doubts
        known = {model: [(each.label, each.digest) for each in its] for model, its in examples.items()}
        if (made := self._grouped)[0] != (waiting, known, doubts):
            self._grouped = made = (waiting, known, doubts), grouped(waiting, examples, doubts)
        return made[1]

    def refused(self, record: Record) -> bool:
        """Whether a person has doubted what the model made of it."""
        return record.suggested in self._doubts.get(record.name, {})

    def _examples(self) -> dict[str, list[Example]]:
        """By model. A taught frame's record has an embedding at once, and for the model that collected it."""
        examples = self._manager.examples()
        by_model: dict[str, dict[object, Example]] = defaultdict(dict)
        for number, each in enumerate(examples):
            if each.embedding is not None:
                by_model[self._model][each.digest or number] = each
        shots = {each.digest: each.label for each in examples}
        for record in self.frames.records():
            if record.state == TAUGHT and record.embedding is not None and record.digest in shots:
                example = Example(shots[record.digest], record.embedding, record.digest)
                by_model[record.model].setdefault(record.digest, example)
        return {model: list(its.values()) for model, its in by_model.items()}

    @property
    def _model(self) -> str:
        return self._manager.model.metadata.checkpoint_hash[:NAME_DIGITS]

    def labels(self) -> tuple[list[str], bool]:
        """The classes that a frame may be given, and whether a new one may be named."""
        model, state = self._manager.model, self._manager.state()
        if "review_labels" in state:
            return list(state["review_labels"]), False
        return state.get("classes", model.metadata.labels), bool(state.get("teachable"))

    def picture(self, record: Record, most_px: int | None) -> Image.Image:
        """A thumbnail is decoded at a small scale, as the page asks for a hundred."""
        least_px = most_px or min(record.size)
        return shrunk(load_picture(record.picture(self.frames.folder), least_px=least_px), most_px)

    def confirm(self, names: Sequence[str], label: str | None, left: Mapping[str, float]) -> int:
        """With no `label`, each frame gets its suggestion. Gives how many were still waiting.

        `left` are the frames that were shown with them and did not get the label, each with its doubt.
        """
        groups = self._grouped[1] if label else self.groups()
        suggested = {record.name: group.suggested for group in groups for record in group.frames}
        with self._history.step() as step:
            records, state = self._still(WAITING, names), self._manager.state()
            labels = [self._label(record, label, suggested.get(record.name)) for record in records]
            agrees = not label or any(suggested.get(record.name) == label for record in records)
            for number, (record, its) in enumerate(zip(records, labels), 1):
                kept_as = self._confirm(record, its, state)
                step.title = f"{'confirming' if agrees else 'relabelling'} {plural(number, 'frame')}"
            if records:
                self._doubt(left, kept_as)
        return len(records)

    def discard(self, names: Sequence[str]) -> int:
        with self._history.step() as step:
            records = self._still(WAITING, names)
            step.title = f"discarding {plural(len(records), 'frame')}"
            for record in records:
                self.frames.mark(record.name, DISCARDED)
        return len(records)

    def verdicts(self, names: Sequence[str]) -> Counter[str | None]:
        """Of those that no longer wait: the class that each was given, or None, or DISCARDED."""
        records = filter(None, map(self.frames.get, set(names)))
        return Counter(DISCARDED if r.state == DISCARDED else r.label for r in records if r.state != WAITING)

    def put_back(self, frames: Sequence[str], shots: Sequence[str]) -> None:
        """Confirmed frames and shots wait again, and are not suggested as what they were."""
        with self._history.step() as step:
            labels = dict(self._manager.state().get("shots", []))
            records, paths = self._still(CONFIRMED, frames), {s: self._manager.shot_file(s) for s in shots}
            if not (records or paths):
                raise UserError("That frame is no longer confirmed.")
            for record in records:
                self.frames.mark(record.name, WAITING)
                self._doubt({record.name: UNTICKED}, record.label)
            for shot, path in paths.items():
                self.frames.put_back(record := self._record_of(path, labels[shot]), path.read_bytes())
                self._doubt({record.name: UNTICKED}, record.suggested)
                self._manager.edit("delete", {"shots": [shot]}, None)
            step.title = f"sending {plural(len(records) + len(paths), 'frame')} back to Review"

    def progress(self) -> tuple[int, bool]:
        model, learning = self._manager.progress()
        return model + self.frames.version, learning

    def state(self) -> dict[str, Any]:
        return {**self._manager.state(), "to_review": len(self.waiting())}

    def shot(self, name: str) -> Picture:
        return self._manager.shot(name)

    def edit(self, action: str, request: dict[str, Any], picture: Shot | None) -> dict[str, Any]:
        return self._manager.edit(action, request, picture)

    def _still(self, state: str, names: Sequence[str]) -> list[Record]:
        records = {record.name: record for record in self.waiting(state)}
        return [records[name] for name in dict.fromkeys(names) if name in records]

    def _label(self, record: Record, given: str | None, suggested: str | None) -> str | None:
        if record.suggested is None:
            if given:
                raise UserError("Boxes and masks are confirmed as they are. Download them to correct them.")
            return None
        (known, may_add), label = self.labels(), given or suggested
        if label not in known and not (given and may_add):
            fault = f"The model has no class {label!r}" if label else "It has no suggestion for that frame"
            raise UserError(f"{fault}. Choose one of its classes.")
        return label

    def _confirm(self, record: Record, label: str | None, state: dict[str, Any]) -> str | None:
        """Gives the label as it is kept."""
        taught_as = state.get("review_labels", {}).get(label, label) if state.get("teachable") else None
        if taught_as is not None:
            # The shot comes first, so that a power cut cannot lose the label.
            jpeg = record.picture(self.frames.folder).read_bytes()
            kept_as = self._manager.edit("teach", {"label": taught_as}, jpeg)["label"]
            label = kept_as if taught_as == label else label
        self.frames.mark(record.name, CONFIRMED if taught_as is None else TAUGHT, label)
        return label

    def _doubt(self, left: Mapping[str, float], label: str | None) -> None:
        doubts = {record.name: dict(self._doubts.get(record.name, {})) for record in self.waiting()}
        for name in doubts.keys() & left.keys():
            doubts[name][label] = doubts[name].get(label, 1) * left[name]
        self._replace_doubts({name: its for name, its in doubts.items() if its})

    def _replace_doubts(self, doubts: Doubts) -> None:
        self._history.record(partial(self._replace_doubts, self._doubts))
        self._doubts = doubts

    def _record_of(self, shot: Path, label: str) -> Record:
        picture, digest, (labels, _) = load_picture(shot), digest_of(shot.read_bytes()), self.labels()
        embedding = next(
            (e.embedding for e in self._examples().get(self._model, []) if e.digest == digest), None
        )
        time = datetime.fromtimestamp(shot.stat().st_mtime).astimezone().isoformat(timespec="seconds")
        return Record(
            name=self.frames.new_name(), time=time, region=None, source_file=None, size=list(picture.size),
            reason=RETURNED, uncertainty=1.0, place=None, task=self._manager.model.metadata.task,
            model=self._model, said=label, suggested=label if label in labels else labels[0], boxes=None,
            classes=None, signature=signature_of(picture), digest=digest, state=TAUGHT, label=label,
            embedding=None if embedding is None else unit(embedding),
        )  # fmt: skip
