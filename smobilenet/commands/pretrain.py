"""Train the detector that `train` starts from, on a large set of everyday objects."""

from __future__ import annotations

import argparse

from edge.data.fetched import labelled_only
from edge.util.command import number, report
from smobilenet.commands import add_batch, add_out, add_resume, add_seed, user_path
from smobilenet.models import require_training_packages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=user_path, metavar="DATA", help="pictures with boxes")
    add_out(parser, "pretrained-from-boxes")
    add_seed(parser)
    parser.add_argument("--epochs", type=number(int, 1), default=40, metavar="N", help="default: %(default)s")
    add_batch(parser, default=32)
    parser.add_argument(
        "--from-imagenet",
        action="store_true",
        help="start from the ImageNet weights, not the shipped detector",
    )
    add_resume(parser)


def run(arguments: argparse.Namespace) -> int:
    require_training_packages()
    from training.engine.device import training_process
    from training.experiments.pretrain import pretrain
    from training.tasks.protocol import TrainSettings

    roots = labelled_only(arguments.data)
    settings = TrainSettings(
        "smobilenet", "fused", None, arguments.seed, arguments.epochs, arguments.batch, arguments.resume
    )
    with training_process():
        path, _, figures, text = pretrain(roots, arguments.out, settings, arguments.from_imagenet)
        report(arguments, {"checkpoint": str(path), **figures}, text)
    return 0
