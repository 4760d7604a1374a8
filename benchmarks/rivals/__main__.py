"""Train, convert and time our models and their rivals. What is finished is kept, and not done again."""

from __future__ import annotations

import argparse
import itertools
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import RESULTS, publish
from benchmarks.rivals.entries import DEFAULT, FASTEST, Entry, Field
from benchmarks.rivals.networks import RIVALS
from benchmarks.rivals.plot import plot
from benchmarks.tables.speed import leads, rivals
from benchmarks.trained import WORK
from edge.core.errors import say
from edge.system.board import detect_board
from edge.util.command import run_command
from edge.util.paired import paired_difference
from edge.util.table import aligned

SAMPLES, ROUNDS, PHOTOS_A_TURN = Path("../shared/data"), 3, 32


def times_ms(field: Field, entries: Sequence[Entry]) -> list[dict[str, dict[str, float]]]:
    """By runtime, each entry's mean and worst time for a test photo on one thread, as means over seeds."""
    models = [
        (number, runtime, field.runs(opener(1)))
        for number, entry in enumerate(entries)
        for runtime, openers in entry.variants.items()
        for opener in openers
    ]
    photos = entries[0].right.shape[1]
    took_ms = np.zeros((len(models), ROUNDS, photos))
    for round_, start in itertools.product(range(ROUNDS), range(0, photos, PHOTOS_A_TURN)):
        for (*_, runs), its_ms in zip(models, took_ms):
            # The first is a warm-up, whose time is overwritten.
            for photo in (start, *range(start, min(start + PHOTOS_A_TURN, photos))):
                start_s = time.perf_counter()
                for model, pixels in runs[photo]:
                    model.outputs(pixels)
                its_ms[round_, photo] = 1000 * (time.perf_counter() - start_s)
    by_seed: list[dict[str, list[np.ndarray]]] = [{} for _ in entries]
    for (number, runtime, _), its_ms in zip(models, np.median(took_ms, 1)):
        by_seed[number].setdefault(runtime, []).append(its_ms)
    return [
        {
            key: {runtime: float(np.mean(summary(seeds, 1))) for runtime, seeds in its.items()}
            for key, summary in (("one_thread_ms", np.mean), ("worst_ms", np.max))
        }
        for its in by_seed
    ]


def compare(root: Path, arguments: argparse.Namespace) -> dict[str, Any]:
    field = Field(root, arguments.work, arguments.seeds)
    default, fastest = ours = [field.ours(name) for name in (DEFAULT, FASTEST)]
    others = (rival for each in ours for rival in field.rivals(arguments.rivals, arguments.sizes, each.top1))
    by_name = {(rival.name, *rival.sizes_px): rival for rival in others}
    entries = [*ours, *(by_name[name] for name in sorted(by_name))]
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
            **its_ms,
            **entry.notes,
        }
        for entry, its_ms in zip(entries, times_ms(field, entries))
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
