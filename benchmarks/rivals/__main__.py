"""Train, convert and time our models and their rivals. What is finished is kept, and not done again."""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks import RESULTS, publish
from benchmarks.rivals.entries import Entry, Field
from benchmarks.rivals.networks import RIVALS
from benchmarks.rivals.plot import plot
from benchmarks.tables.speed import leads, rivals
from benchmarks.trained import WORK
from edge.core.errors import say
from edge.runtime.model import time_in_turn
from edge.system.board import detect_board
from edge.util.command import run_command
from edge.util.paired import paired_difference
from edge.util.table import aligned

SAMPLES, ROUNDS = Path("../shared/data"), 20


def times_ms(entries: Sequence[Entry]) -> list[dict[str, float]]:
    """Each entry's time on one thread, by runtime. For models that differ by seed, it is their mean."""
    models = [
        (number, runtime, opener(1))
        for number, entry in enumerate(entries)
        for runtime, openers in entry.variants.items()
        for opener in openers
    ]
    times: list[dict[str, list[float]]] = [{} for _ in entries]
    for (number, runtime, model), ms in zip(models, time_in_turn([m for *_, m in models], ROUNDS, runs=7)):
        times[number].setdefault(runtime, []).append(ms)
        model.close()
    return [{runtime: statistics.mean(each) for runtime, each in its.items()} for its in times]


def compare(root: Path, arguments: argparse.Namespace) -> dict[str, Any]:
    field = Field(root, arguments.work, arguments.seeds)
    default, fastest = field.ours()
    entries = [default, fastest, *field.rivals(arguments.rivals, arguments.sizes, fastest.top1)]
    say("Timing. Keep the machine quiet.")
    rows = [
        {
            "network": entry.name,
            "sizes_px": entry.sizes_px,
            "top1": entry.top1,
            "top1_by_seed": entry.right.mean(axis=1).tolist(),
            "against_default": None
            if entry is default
            else asdict(paired_difference(entry.right, default.right)),
            "one_thread_ms": its_ms,
            **entry.notes,
        }
        for entry, its_ms in zip(entries, times_ms(entries))
    ]
    return {
        "data": root.name,
        "test_photos": fastest.right.shape[1],
        "seeds": arguments.seeds,
        "rival_sizes_px": arguments.sizes,
        "rows": rows,
    }


def run(arguments: argparse.Namespace) -> int:
    for root in arguments.data:
        figures, name = compare(root, arguments), f"rivals-{root.name}"
        publish(name, figures, ("openvino", "ncnn"))
        plot(figures, detect_board().name, RESULTS / f"{name}.png")
        print(aligned(rivals(figures)), aligned(leads(figures)), sep="\n\n")
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rivals", description=__doc__)
    add, sets = parser.add_argument, [SAMPLES / "flowers", SAMPLES / "beans"]
    add("data", nargs="*", type=Path, default=sets, help="with train and test")
    add("--sizes", type=int, nargs="+", default=[128, 160, 224], help="for the rivals")
    names = [rival.name for rival in RIVALS]
    add("--rivals", nargs="+", choices=names, default=names)
    add("--seeds", type=int, default=3)
    add("--work", type=Path, default=WORK)
    raise SystemExit(run_command(run, parser.parse_args()))
