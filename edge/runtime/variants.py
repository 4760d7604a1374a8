"""Selecting a model's quickest variant by timing them on this machine, and remembering the choice."""

from __future__ import annotations

import contextlib
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import UserError
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.litert import PACKAGES
from edge.runtime.model import Model, time_in_turn
from edge.system.board import detect_board
from edge.util.files import cache_folder, sha256, write_whole
from edge.util.memory import return_freed_memory

ENGINE = "the TensorRT engine"


class Candidate(NamedTuple):
    name: str
    source: Path
    open: Callable[[], Model]


def select_variant(candidates: Sequence[Candidate], settings: RuntimeSettings, notes: list[str]) -> Model:
    memo = _memo(candidates, settings)
    with contextlib.suppress(OSError, LookupError, UserError):
        model = {os.fsencode(c.name): c for c in candidates}[memo.read_bytes()].open()
        notes.append(f"It was the quickest when timed here. To time the files again, delete {memo}")
        return model
    winner, model, failures = _time_all(candidates, notes)
    notes += [f"Left out: {failure}" for failure in dict.fromkeys(failures.values())]
    # An engine may have failed only for want of memory, and deserves another try.
    if ENGINE not in failures and len(candidates) > 1:
        with contextlib.suppress(OSError):
            write_whole(memo, os.fsencode(winner))
    return model


def _memo(candidates: Sequence[Candidate], settings: RuntimeSettings) -> Path:
    """Named by all that could change the winner, so that a stale one is never found."""
    packages = [name for name in (*PACKAGES.values(), "onnxruntime") if sys.modules.get(name, True)]
    runtimes = [spec.origin for spec in map(find_spec, packages) if spec and spec.origin]
    files = [*(candidate.source for candidate in candidates), *map(Path, runtimes)]
    stamps = [(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return cache_folder() / "variants" / sha256(ascii((stamps, settings, detect_board())).encode())[:16]


def _time_all(candidates: Sequence[Candidate], notes: list[str]) -> tuple[str, Model, dict[str, str]]:
    """Each candidate is timed in turn with the best so far, so that only two are ever in memory."""
    best: tuple[str, Model] | None = None
    times_ms: dict[str, float] = {}
    failures: dict[str, str] = {}

    def challengers() -> Iterator[Candidate]:
        yield from candidates
        # A loser with the best time of all may have lost to a burst of other work, and gets a rematch.
        quickest = min(candidates, key=lambda each: times_ms.get(each.name, math.inf))
        if best and times_ms and times_ms[quickest.name] < times_ms[best[0]]:
            yield quickest

    for candidate in challengers():
        try:
            challenger = candidate.name, candidate.open()
        except (UserError, OSError) as error:
            failures[candidate.name] = str(error)
            continue
        if best is None:
            best = challenger
            continue
        times_ms.update(zip((best[0], challenger[0]), time_in_turn([best[1], challenger[1]], rounds=4)))
        best, slower = sorted((best, challenger), key=lambda entry: times_ms[entry[0]])
        slower[1].close()
        return_freed_memory()
    if best is None:
        reasons = dict.fromkeys(failures.values())
        raise UserError("\n  ".join(["None of the model's files can run here:", *reasons]))
    if times_ms:
        notes.append("Timed here: " + ", ".join(f"{name} {ms:.1f} ms" for name, ms in times_ms.items()))
    return (*best, failures)
