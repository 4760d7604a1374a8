"""Reading a camera log, of any version."""

from __future__ import annotations

import codecs
import contextlib
import csv
import io
import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge.errors import UserError, say
from edge.record import require_known_version
from edge.sinks.log import FORMAT_VERSION
from edge.text import read_text

NUMBERS = (
    "elapsed_s",
    "frames",
    "dropped",
    "fps",
    "latency_p50_ms",
    "power_w",
    "joules_per_frame",
    "temperature_c",
)


@dataclass(frozen=True)
class Run:
    path: Path
    context: dict[str, Any]
    # By column, with None for what was not measured.
    numbers: dict[str, list[Any]]
    # Each row's length, and its throttling: None if not measured.
    seconds: list[float]
    throttling: list[str | None]

    def figures(self) -> dict[str, Any]:
        numbers, seconds = self.numbers, sum(self.seconds)
        powered = [
            (w, s, n) for w, s, n in zip(numbers["power_w"], self.seconds, numbers["frames"]) if w is not None
        ]
        joules, powered_s, powered_frames = (
            sum(c) for c in zip((0, 0, 0), *((w * s, s, n) for w, s, n in powered))
        )
        latencies, temperatures = (known(numbers[name]) for name in ("latency_p50_ms", "temperature_c"))
        throttled_s = sum(s for s, state in zip(self.seconds, self.throttling) if state not in (None, "none"))
        return {
            "log": str(self.path),
            "seconds": seconds,
            "frames": int(sum(numbers["frames"])),
            "dropped": int(sum(known(numbers["dropped"]))),
            "fps": sum(numbers["frames"]) / seconds,
            "latency_ms": statistics.median(latencies) if latencies else None,
            "power_w": joules / powered_s if powered_s else None,
            "joules_per_frame": joules / powered_frames if powered_frames else None,
            "max_temperature_c": max(temperatures, default=None),
            "throttled_s": throttled_s if any(self.throttling) else None,
            "throttling": sorted({state for state in self.throttling if state and state != "none"}),
        }


def known(values: Sequence[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def read_log(path: Path) -> Run:
    if not path.is_file():
        raise UserError(f"{path} is not a file. Name a CSV log that `smobilenet camera` wrote.")
    context: dict[str, Any] = {}
    with contextlib.suppress(OSError, ValueError, TypeError):
        context = dict(json.loads(path.with_suffix(".json").read_bytes()))
    require_known_version(context.get("format_version", 1), FORMAT_VERSION, path)
    # A power cut can leave zeros at the end. A spreadsheet may have saved it again, in its own way.
    content = path.read_bytes()
    whole = content if content.startswith(codecs.BOM_UTF16_LE) else content.rstrip(b"\0")
    # A row may be torn in the middle of a letter.
    torn = whole[-1:] >= b"\x80"
    text = read_text(path, whole[: whole.rfind(b"\n") + 1] if torn else whole)
    header = next((line for line in text.splitlines() if "elapsed_s" in line), "")
    lines = io.StringIO(text[text.find(header) :], newline="")
    rows = csv.DictReader(lines, delimiter=max(",;\t|", key=header.count), skipinitialspace=True)
    if text and not set(NUMBERS) <= set(rows.fieldnames or ()):
        raise UserError(f"{path} is not a camera log. Name a CSV file from logs/.")
    numbers: dict[str, list[Any]] = {name: [] for name in NUMBERS}
    seconds, throttling = [], []
    for row in rows:
        if None in row.values() or not row["elapsed_s"].strip() or row["elapsed_s"] == "elapsed_s":
            continue  # Torn, empty, or the header again.
        for name, values in numbers.items():
            values.append(_number(row[name], f"{path}, line {rows.line_num}, {name}"))
        numbers["frames"][-1] = numbers["frames"][-1] or 0
        *before, now_s = numbers["elapsed_s"][-2:]
        if before and now_s < before[0]:
            raise UserError(
                f"{path}, line {rows.line_num}: time runs backwards. Give each run's log as it was written."
            )
        # A long run's later files start where the one before ended.
        seconds.append(now_s - before[0] if before else min(now_s, 1.0) if now_s > 2 else now_s)
        throttling.append(row.get("throttling") or None)
    return Run(path, context, numbers, seconds, throttling)


def read_runs(paths: Sequence[Path]) -> list[Run]:
    """The parts of a long run are joined, and a log without rows is passed over."""
    runs: list[Run] = []
    logs = list(map(read_log, paths))
    if len({log.path.parent for log in logs}) == 1 and all("sequence" in log.context for log in logs):
        logs.sort(key=lambda log: log.context["sequence"])
    for log in logs:
        if not sum(log.seconds):
            say(f"Skipped {log.path}: it has no rows")
        elif runs and log.context.get("run", 0) == runs[-1].context.get("run"):
            for name, values in log.numbers.items():
                runs[-1].numbers[name] += values
            runs[-1].seconds.extend(log.seconds)
            runs[-1].throttling.extend(log.throttling)
        else:
            runs.append(log)
    if not runs:
        raise UserError("There are no rows to report on. Let the camera run for a second or more.")
    return runs


def _number(cell: str, where: str) -> float | None:
    try:
        value = float(cell.replace(",", ".")) if cell.strip() else None
        if value is not None and not math.isfinite(value):
            raise ValueError
    except ValueError:
        raise UserError(f"{where}: {cell!r} is not a measurement. Use the log as it was written.") from None
    return value
