"""Train S-MobileNet and MobileNetV2 on your photos for the same time, and convert both."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from edge.core.errors import say
from edge.data.fetched import labelled_only
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.cpu import open_file
from edge.util.command import number, report
from edge.util.files import replace_keeping_earlier
from edge.util.table import aligned
from smobilenet.commands import (
    add_epochs,
    add_out,
    add_resume,
    add_seeds,
    add_size,
    add_stem,
    add_teacher,
    stem_and_size,
    user_path,
)
from smobilenet.models import ARCHITECTURES, require_training_packages

if TYPE_CHECKING:
    from convert.timing import Speeds

TIMED_FILES = (".tflite", ".fp32.tflite", ".onnx")
FEW_LABELS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=user_path, metavar="DATA", help="photos, as for train")
    add_out(parser, "compared")
    add_seeds(parser, default=3)
    add_stem(parser)
    add_size(parser)
    add_epochs(parser)
    parser.add_argument(
        "--also-with", type=number(int, 1), nargs="+", default=[], metavar="N",
        help="repeat with only this many photos a class",
    )  # fmt: skip
    add_teacher(parser, f"which labels the photos that --also-with (default: {FEW_LABELS}) leaves out")
    add_resume(parser)


def run(arguments: argparse.Namespace) -> int:
    require_training_packages()
    from convert.run import convert
    from training.engine.device import training_process
    from training.experiments.compare.contenders import MOBILENET_V2, s_mobilenet, with_teacher
    from training.experiments.compare.table import lines, table
    from training.experiments.compare.trials import CompareSettings, Trials
    from training.tasks.classify.trainer import Recipe

    (data,) = labelled_only([arguments.data])
    amounts = [*sorted(set(arguments.also_with or [FEW_LABELS] * bool(arguments.teacher))), None]
    stem, size_px = stem_and_size(arguments)
    ours = s_mobilenet(stem)
    settings = CompareSettings(size_px, arguments.seeds, amounts, Recipe(arguments.epochs), stem)
    taught = [with_teacher(ours, arguments.teacher)] if arguments.teacher else []
    with training_process(alone="compare"):
        trials = Trials(data, arguments.out, settings, arguments.resume)
        results = lines(trials.run([ours, MOBILENET_V2, *taught]))
    outcomes = [
        outcome
        for arch in ARCHITECTURES
        for outcome in convert(arguments.out / f"{arch}.pt", arguments.out, [data]).outcomes
    ]
    failures = {outcome.name: outcome.verdict.failure for outcome in outcomes if outcome.verdict.failure}
    speeds = _speeds(arguments.out)
    result = {
        "stem": stem,
        "size_px": size_px,
        "scored_on": trials.scored_on,
        "synthetic": trials.synthetic,
        "count": len(trials.scoring),
        "seeds": arguments.seeds,
        "rows": [asdict(line) for line in results],
        "speed": [asdict(speed) for speed in speeds],
        "failures": failures,
    }
    replace_keeping_earlier({arguments.out / "compare.json": json.dumps(result, indent=2).encode()})
    speed_rows = [["on this machine", *(f"{arch} ms" for arch in ARCHITECTURES), "speed-up"]] + [
        [s.runtime, f"{s.smobilenet_ms:.2f}", f"{s.mobilenetv2_ms:.2f}", f"{s.speed_up:.2f}x"] for s in speeds
    ]
    kind = "pictures of the synthetic sample" if trials.synthetic else "photos"
    text = (
        f"{table(results)}\nOn {len(trials.scoring)} {trials.scored_on} {kind}; the mean of "
        f"{arguments.seeds} seed{'s' * (arguments.seeds > 1)}.\n\n{aligned(speed_rows)}\n"
        f"Both models, from seed 0, are converted in {arguments.out}"
    )
    if trials.data.set_aside:
        text += "\nUnlike `train`, this leaves out the second stage, which trains on the validation photos."
    report(arguments, result, text)
    for name, failure in failures.items():
        say(f"error: {name} was not written: {failure}. Deploy a file that passed.")
    return 1 if failures else 0


def _speeds(folder: Path) -> list[Speeds]:
    from convert.timing import time_pair

    pairs = [[folder / f"{arch}{suffix}" for arch in ARCHITECTURES] for suffix in TIMED_FILES]
    return [
        time_pair([open_file(path, RuntimeSettings()) for path in pair], rounds=20)
        for pair in pairs
        if all(path.exists() for path in pair)
    ]
