"""Train on a folder of photos, with a subfolder for each class."""

from __future__ import annotations

import argparse

from edge.command import number, report
from smobilenet.commands import add_network, add_out, add_seed, user_path
from smobilenet.models import require_training_packages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="?", type=user_path, metavar="DATA",
        help="default: the last one given, else ./data, else a synthetic sample",
    )  # fmt: skip
    add_out(parser)
    add_seed(parser)
    add_network(parser, size_px=160)
    parser.add_argument(
        "--epochs", type=number(int, 0), metavar="N",
        help="passes of fine-tuning; 0 fits the classifier alone (default: by the number of photos)",
    )  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
    require_training_packages()
    from training.run import TrainSettings, train
    from training.trainer import Recipe

    settings = TrainSettings(arguments.arch, arguments.size, arguments.seed, Recipe(arguments.epochs))
    trained = train(arguments.data, arguments.out, settings)
    scores = trained.scores
    result = {
        "checkpoint": str(trained.path),
        "classes": trained.record.labels,
        "counts": trained.data.counts(),
        "skipped": trained.data.skipped.files,
        "synthetic": trained.record.synthetic,
        "val_top1": scores.top1,
        "val_balanced_accuracy": scores.balanced_accuracy,
        "val_count": scores.count,
        "per_class": scores.per_class,
    }
    text = (
        f"{scores.table()}\nValidation top-1 {scores.top1:.1%}, balanced {scores.balanced_accuracy:.1%}, "
        f"on {scores.count} pictures of {trained.record.provenance}\nWrote {trained.path}"
    )
    report(arguments, result, text)
    return 0
