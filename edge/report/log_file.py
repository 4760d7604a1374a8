"""Reading a camera log, of any version."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from edge.core.errors import UserError, say
from edge.core.metadata import require_known_version
from edge.report.log_events import Stretch, stretches
from edge.report.log_rows import FIGURES, NUMBERS, read_rows
from edge.sinks.log import FORMAT_VERSION

# A row that comes this much later than its own length explains follows a gap.
GAP_S = 0.5


@dataclass(frozen=True)
class Run:
    path: Path
    context: dict[str, Any]
    # By column, with NaN for what was not measured.
    numbers: dict[str, np.ndarray]
    # Each row's length, and its throttling: empty if not measured.
    seconds: np.ndarray
    throttling: np.ndarray
    # By column, what was seen.
    said: dict[str, list[Stretch]]

    def throttled(self) -> np.ndarray:
        return (self.throttling != "") & (self.throttling != "none")

    def figures(self) -> dict[str, Any]:
        numbers, seconds, throttled = self.numbers, float(self.seconds.sum()), self.throttled()
        frames, powered = numbers["frames"], ~np.isnan(numbers["power_w"])
        joules, powered_s, powered_frames = (
            float(column[powered].sum())
            for column in (numbers["power_w"] * self.seconds, self.seconds, frames)
        )
        latencies, temperatures = (known(numbers[name]) for name in ("latency_p50_ms", "temperature_c"))
        return {
            "log": str(self.path),
            "seconds": seconds,
            "frames": int(frames.sum()),
            "dropped": int(known(numbers["dropped"]).sum()),
            "fps": float(frames.sum()) / seconds,
            "latency_ms": float(np.median(latencies)) if latencies.size else None,
            "power_w": joules / powered_s if powered_s else None,
            "joules_per_frame": joules / powered_frames if powered_frames else None,
            "max_temperature_c": float(temperatures.max()) if temperatures.size else None,
            "throttled_s": float(self.seconds[throttled].sum()) if any(self.throttling) else None,
            "throttling": sorted(set(self.throttling[throttled])),
        }


def known(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def read_log(path: Path) -> Run:
    if not path.is_file():
        raise UserError(f"{path} is not a file. Name a CSV log that `smobilenet camera` wrote.")
    context: dict[str, Any] = {}
    with contextlib.suppress(OSError, ValueError, TypeError):
        context = dict(json.loads(path.with_suffix(".json").read_bytes()))
    require_known_version(context.get("format_version", 1), FORMAT_VERSION, path)
    lines, columns = read_rows(path, context)
    order = columns["elapsed_s"].argsort(kind="stable")
    numbers = {name: columns[name][order] for name in NUMBERS}
    frames, fps = numbers["frames"], np.nan_to_num(numbers["fps"])
    own_s = np.divide(frames, fps, out=np.ones_like(fps), where=(frames != 0) & (fps != 0))
    since_s = np.diff(numbers["elapsed_s"], prepend=0)
    # A spreadsheet may have sorted one run's rows. Those of two runs overlap.
    if (np.diff(order) < 0).any():
        for line in lines[order][since_s < own_s - GAP_S]:
            raise UserError(f"{path}, line {line}: two rows cover the same time. Give each run its own file.")
    # A full disk leaves gaps, as do deleted rows; and a long run's later files start late.
    seconds = np.where(since_s > own_s + GAP_S, own_s, since_s)
    timing = columns["time"][order], numbers["elapsed_s"], seconds
    said = {name: stretches(cells[order], *timing) for name, cells in columns.items() if name not in FIGURES}
    return Run(path, context, numbers, seconds, columns["throttling"][order], said)


def read_runs(paths: Sequence[Path]) -> list[Run]:
    """The parts of a long run are joined, and a log without rows is passed over."""
    parts: dict[object, list[Run]] = {}
    for path in {path.resolve(): path for path in paths}.values():
        log = read_log(path)
        if log.seconds.sum():
            parts.setdefault((path.resolve().parent, str(log.context.get("run", path))), []).append(log)
        else:
            say(f"Skipped {path}: it has no rows")
    if not parts:
        raise UserError("There are no rows to report on. Let the camera run for a second or more.")
    return [_joined(its) for logs in parts.values() for its in _following_on(logs)]


def _following_on(logs: Sequence[Run]) -> list[list[Run]]:
    runs: list[list[Run]] = []
    for log in sorted(logs, key=lambda log: log.numbers["elapsed_s"][0]):
        # A copy of a part does not follow on, and must not count twice.
        if not runs or log.numbers["elapsed_s"][0] <= runs[-1][-1].numbers["elapsed_s"][-1]:
            runs.append([])
        runs[-1].append(log)
    return runs


def _joined(logs: Sequence[Run]) -> Run:
    columns = {name: None for log in logs for name in log.said}
    return replace(
        logs[0],
        said={name: [each for log in logs for each in log.said.get(name, [])] for name in columns},
        numbers={name: np.concatenate([log.numbers[name] for log in logs]) for name in NUMBERS},
        seconds=np.concatenate([log.seconds for log in logs]),
        throttling=np.concatenate([log.throttling for log in logs]),
    )
