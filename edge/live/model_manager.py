"""Keeping the loop's model up to date, with its file and with what it is taught."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image

from edge.core.errors import UserError, say
from edge.core.frame import Picture, Shot
from edge.core.protocols import TAUGHT_ROOT, Example, Learner, Postprocessor
from edge.runtime.backends.imx500 import IMX500
from edge.runtime.backends.trt.cache import ONNX_SUFFIXES
from edge.runtime.model import Model
from edge.store.pictures import PictureStore
from edge.util.memory import return_freed_memory
from edge.util.turns import Turns

LOOK_EVERY_S, LOOKS_A_TRIM = 0.5, 4


class ModelManager:
    """The slow parts happen on its own thread. Any number of cameras may read `model`."""

    def __init__(
        self,
        model: Model,
        taught: Path | None,
        root: Path = TAUGHT_ROOT,
        store: PictureStore | None = None,
    ) -> None:
        """It now owns `model`. With no `taught` folder, each model has its own below `root`."""
        self._folders, self.store = (taught, root), store or PictureStore()
        # By camera, the values that its triggers wait for.
        self.wired: dict[str, set[str]] = {}
        # All that share the store's undo history, so that one's Undo may change another's shots.
        self.peers = [self]
        self._seen = self._stamps = _stamps(model.path)
        self.base, self._learner, self.model = self._load(model)
        self._woken, self._closing = threading.Event(), False
        # How often the shots have changed, and how many of those changes the model in use knows.
        self._changes = self._learned = 0

    def start(self, model: Model, reopen: Callable[[], Model]) -> None:
        """`model` is `base`, or takes the place of it once that is closed."""
        if model is not self.base:
            # The learner stays, as the page may be teaching it just now.
            adapted = self._learner.adapt(model.outputs) if self._learner else None
            self.base, self.model = model, _adapted(model, adapted)
        self._reopen = reopen
        threading.Thread(target=self._manage, daemon=True).start()

    def current(self) -> Model:
        return self.model

    def progress(self) -> tuple[int, bool]:
        return id(self.model), self._learned != self._changes

    def notes(self) -> list[str]:
        return self._learner.notes() if self._learner else []

    def state(self) -> dict[str, Any]:
        learned = self._learner.state() if self._learner else {}
        return {
            "model": f"{self.model.metadata.provenance}, {self.model.runtime}",
            **learned,
            **self.store.history.state(),
        }

    def shot(self, name: str) -> Picture:
        return self._require_learner().shot(name)

    def shot_file(self, name: str) -> Path:
        return self._require_learner().shot_file(name)

    def examples(self) -> list[Example]:
        return self._learner.examples() if self._learner else []

    def edit(self, action: str, request: dict[str, Any], picture: Shot | None) -> dict[str, Any]:
        """The actions "undo" and "redo" are for any change that the page has made."""
        if (finder := self.base.finder) and picture is not None and not isinstance(picture, bytes):
            face = finder.only(picture, self.base.metadata.input.side_px)
            if face.fault:
                raise UserError(
                    f"That is not enrolled, as {face.fault}. Show one face, near and from the front."
                )
            picture = Image.fromarray(face.pixels)
        if action == "unenrol":
            for each in self.peers:
                if each is not self and each.base.finder:
                    each._require_learner().edit(action, request, None)
        try:
            if action not in ("undo", "redo"):
                return self._require_learner().edit(action, request, picture)
            (self.store.history.undo if action == "undo" else self.store.history.redo)(request.get("step"))
            return {}
        finally:
            # Also after a failure, as some of the shots may have changed.
            for each in self.peers if action in ("undo", "redo") or finder else [self]:
                if each._learner:
                    each._changes += 1
                    each._woken.set()

    def close(self) -> None:
        self._closing = True
        self._woken.set()
        self.model.close()

    def _require_learner(self) -> Learner:
        if self._learner is None:
            raise UserError("This kind of model cannot be taught on the board. Train it again on a PC.")
        return self._learner

    def _load(self, base: Model) -> tuple[Model, Learner | None, Model]:
        """`base`, its learner, and the model as taught."""
        in_camera = base.path.suffix == IMX500
        learner = None if in_camera else base.task.learner(base.metadata, *self._folders, self.store)
        return base, learner, _adapted(base, learner.adapt(base.outputs) if learner else None)

    def _manage(self) -> None:
        looks = itertools.count(1)
        while not self._closing:
            if not self._woken.wait(LOOK_EVERY_S):
                self._look_at_file()
                if next(looks) % LOOKS_A_TRIM == 0:
                    # What a swap, a fit or a reopened camera frees would else stay in the heap.
                    return_freed_memory()
            elif not self._closing:
                self._woken.clear()
                self._relearn()

    def _relearn(self) -> None:
        changes = self._changes
        model = _adapted(self.base, self._require_learner().adapt(self.base.outputs))
        if lost := self._lost_with(model):
            say(f"Warning: it can no longer say {lost}, which --only or --gpio waits for.")
        self.model, self._learned = model, changes

    def _lost_with(self, model: Model) -> str:
        """The values that triggers wait for, and that only the model in use can give."""
        wired = set().union(*self.wired.values())
        return ", ".join(map(repr, sorted(wired & {*self.model.values} - {*model.values})))

    def _look_at_file(self) -> None:
        # A file that is still being copied differs at each look.
        before, self._seen = self._seen, _stamps(self.base.path)
        if not self._seen or self._seen != before or self._seen == self._stamps:
            return
        self._stamps = self._seen
        try:
            with ExitStack() as stack:
                base, learner, model = self._load(stack.enter_context(closing(self._reopen())))
                if base.path.suffix == IMX500:
                    raise UserError("Start the camera again to send it to the sensor.")
                if base.task is not self.base.task:
                    raise UserError("It is for another task. Start the camera again to run it.")
                if lost := self._lost_with(model):
                    raise UserError(
                        f"It cannot say {lost}, which --only, --gpio or --above waits for. "
                        "Put back a model that can, or start the camera again with other triggers."
                    )
                stack.pop_all()
        except (UserError, OSError) as error:
            say(f"Warning: the running model is kept, and the new {self.base.path.name} is refused. {error}")
            return
        # A camera may be in the middle of a frame, so the earlier model closes when the last lets go of it.
        weakref.finalize(self.base.turns, replace(self.base, turns=Turns()).close)
        self.base, self._learner, self.model = base, learner, model
        news = f"Now running the new {base.path.name}, trained on {model.metadata.provenance}"
        say("\n".join([news, *self.notes()]))


def _adapted(base: Model, postprocessor: Postprocessor | None) -> Model:
    return replace(base, metadata=postprocessor.metadata, adapted=postprocessor) if postprocessor else base


def _stamps(path: Path) -> list[tuple[int, int, int]]:
    """An engine changes when the files that it is built from do."""
    stamps = []
    for file in map(path.with_suffix, ONNX_SUFFIXES.values()) if path.suffix == ".trt" else [path]:
        try:
            status = file.stat()
        except OSError:
            continue
        stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return stamps
