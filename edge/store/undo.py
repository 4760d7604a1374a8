"""The history of all that the page changes: shots, reviews, saved photos, zones and thresholds."""

from __future__ import annotations

import contextlib
import secrets
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from edge.core.errors import UserError

# Deleted pictures wait in memory, where no cap and no full disk can take them. The last step always stays.
MOST_STEPS, MOST_HELD_BYTES = 50, 50 * 10**6


@dataclass(eq=False)
class Step:
    name: str
    # It follows "Undo" and "Redo".
    title: str = "the last change"
    # How many things it has done, for the title.
    count: int = 0
    reversals: list[Callable[[], object]] = field(default_factory=list)
    held_bytes: int = 0


class UndoHistory:
    """For any number of threads. Each change records its reversal, which is a change too, and gives Redo."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._done: list[Step] = []
        self._undone: list[Step] = []
        self._open: Step | None = None

    @contextlib.contextmanager
    def step(self, name: object = None) -> Iterator[Step]:
        """The changes within it are undone together, and with those of any step of that name or around it."""
        with self.lock:
            if self._open:
                yield self._open
                return
            # Not only the last step: the holds of two phones take turns.
            known = next((step for step in self._done if step.name == str(name)), None)
            self._open = step = known or Step(str(name or secrets.token_hex(4)))
            try:
                yield step
            finally:
                self._open = None
                if step.reversals:
                    self._done, self._undone = _newest(self._done + [step] * (not known)), []

    def record(self, reversal: Callable[[], object], held_bytes: int = 0) -> bool:
        """Gives whether the change can be undone. Outside a step, it is final."""
        with self.lock:
            if self._open:
                self._open.reversals.append(reversal)
                self._open.held_bytes += held_bytes
            return bool(self._open)

    def clear(self) -> None:
        """Nothing that was deleted can then come back."""
        with self.lock:
            self._done, self._undone = [], []

    def undo(self, name: str | None = None) -> None:
        """With a `name`, only if that is still the last step."""
        with self.lock:
            self._reverse(self._done, self._undone, name, "undo")

    def redo(self, name: str | None = None) -> None:
        with self.lock:
            self._reverse(self._undone, self._done, name, "redo")

    def _reverse(self, steps: list[Step], reversed_steps: list[Step], name: str | None, verb: str) -> None:
        """Last change first, so a picture is back before its copy goes. What fails can be tried again."""
        if not steps:
            raise UserError(f"There is nothing to {verb}.")
        if name not in (None, (step := steps[-1]).name):
            raise UserError(f"Something else has changed since. The step to {verb} is now {step.title}.")
        self._open = opposite = Step(step.name, step.title, step.count)
        try:
            while step.reversals:
                step.reversals[-1]()
                step.reversals.pop()
            steps.pop()
        finally:
            self._open = None
            reversed_steps += [opposite] * bool(opposite.reversals)

    def state(self) -> dict[str, Any]:
        """The titles and the names of the steps that are next to undo and to redo."""
        state: dict[str, Any] = {}
        for verb, steps in (("undo", self._done), ("redo", self._undone)):
            last = next(iter(steps[-1:]), None)
            state.update({verb: last and last.title, f"{verb}_step": last and last.name})
        return state


def _newest(steps: list[Step]) -> list[Step]:
    steps = steps[-MOST_STEPS:]
    while steps[1:] and sum(step.held_bytes for step in steps) > MOST_HELD_BYTES:
        del steps[0]
    return steps
