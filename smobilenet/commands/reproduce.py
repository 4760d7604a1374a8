"""The paper's experiment: train both networks from scratch with identical settings."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from edge.system.board import detect_board
from edge.util.command import number, report
from edge.util.files import replace_keeping_earlier
from edge.util.table import aligned
from smobilenet.commands import add_batch, add_out, add_resume, add_seeds, user_path
from smobilenet.models import require_training_packages

if TYPE_CHECKING:
    from convert.timing import Speeds
    from training.experiments.reproduce.run import Experiment, Results

# Classes, training photos and scoring photos.
OFFICIAL_SIZES = {
    "cifar10": (10, 50_000, 10_000),
    "cifar100": (100, 50_000, 10_000),
    "imagenet": (1000, 1_281_167, 50_000),
}
FEWEST_EPOCHS_OF_A_FULL_RUN = 100
SCORES = {"test_top1": "test top-1", "test_top5": "test top-5"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", choices=OFFICIAL_SIZES)
    parser.add_argument(
        "--data", type=user_path, metavar="DIR",
        help="holds train and test (or val), each with class folders; without it CIFAR is downloaded",
    )  # fmt: skip
    add_out(parser, "reproduced")
    parser.add_argument(
        "--epochs", type=number(int, 1), metavar="N", help="default: 10 on CIFAR, 150 on ImageNet"
    )
    add_seeds(parser, default=1)
    add_batch(parser, default=None)
    add_resume(parser)


def run(arguments: argparse.Namespace) -> int:
    require_training_packages()
    from training.engine import distributed
    from training.engine.device import training_process
    from training.experiments.reproduce.protocols import PROTOCOLS
    from training.experiments.reproduce.run import reproduce

    usual = PROTOCOLS[arguments.dataset]
    batch = arguments.batch or usual.batch
    protocol = replace(
        usual, epochs=arguments.epochs or usual.epochs, batch=batch, rate=usual.rate * batch / usual.batch
    )
    with training_process():
        experiment = reproduce(
            arguments.dataset, arguments.data, arguments.out, protocol, arguments.seeds, arguments.resume
        )
        if distributed.is_rank_zero():
            _publish(arguments, experiment)
    return 0


def _publish(arguments: argparse.Namespace, experiment: Experiment) -> None:
    from convert.timing import for_timing, time_pair
    from training.engine.curves import as_csv, as_plot

    results = experiment.results
    pair = [for_timing(c.network, c.metadata.input) for c in experiment.checkpoints]
    speeds = time_pair(pair, rounds=60)
    ours, baseline = results.networks.values()
    savings = {"parameters": 1 - ours.parameters / baseline.parameters, "macs": 1 - ours.macs / baseline.macs}
    latency = {**asdict(speeds), "threads": 1, "cpu": detect_board().name}
    result = {**asdict(results), "savings": savings, "latency": latency}
    stem = arguments.out / results.dataset
    title = f"{results.dataset}, {results.schedule.epochs} epochs from scratch"
    files = {
        stem.with_suffix(".json"): (json.dumps(result, indent=2) + "\n").encode(),
        stem.with_suffix(".csv"): as_csv(experiment.histories, SCORES),
        stem.with_suffix(".png"): as_plot(experiment.histories, SCORES, "png", title),
    }
    replace_keeping_earlier(files)
    lines = [_table(results, savings, speeds), *_conclusions(results), f"Wrote {', '.join(map(str, files))}"]
    report(arguments, result, "\n".join(lines))


def _table(results: Results, savings: dict[str, float], speeds: Speeds) -> str:
    rows = [[results.dataset, "top-1", "top-5", "parameters", "MACs", f"ms, one thread of {speeds.runtime}"]]
    for (arch, its), ms in zip(results.networks.items(), (speeds.smobilenet_ms, speeds.mobilenetv2_ms)):
        scores, counts = (f"{its.top1:.1%}", f"{its.top5:.1%}"), (f"{its.parameters:,}", f"{its.macs:,}")
        rows.append([arch, *scores, *counts, f"{ms:.3f}"])
    shares = (*savings.values(), 1 - 1 / speeds.speed_up)
    rows.append(["savings", "", "", *(f"{share:.0%}" for share in shares)])
    return aligned(rows)


def _conclusions(results: Results) -> list[str]:
    lines = [
        f"{name}: {difference.verdict('smobilenet', 'mobilenetv2')}, at {difference} points (95% interval)."
        for name, difference in (("Top-1", results.top1_difference), ("Top-5", results.top5_difference))
    ]
    lines.append(
        f"Trained on {results.train_photos:,} photos and scored on {results.test_photos:,}. "
        f"Epochs: {results.schedule.epochs}. Seeds: {results.seeds}. Hardware: {results.hardware}."
    )
    if (results.classes, results.train_photos, results.test_photos) != OFFICIAL_SIZES[results.dataset]:
        lines.append(f"These are not the whole official splits, so the scores are not {results.dataset}'s.")
    if results.schedule.epochs < FEWEST_EPOCHS_OF_A_FULL_RUN:
        lines.append("This is a short run: neither network has reached its best, and the gap may change.")
    if results.seeds == 1:
        lines.append(
            "With one seed, the intervals cover the choice of test photos but not the randomness of training."
        )
    return lines
