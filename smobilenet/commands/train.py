"""Train a model on labelled photos, in folders, archives or videos."""

from __future__ import annotations

import argparse

from edge.tasks import TRAINED_TASKS
from edge.util.command import report
from smobilenet.commands import (
    add_arch,
    add_batch,
    add_epochs,
    add_false_alarms,
    add_out,
    add_resume,
    add_seed,
    add_size,
    add_stem,
    add_teacher,
    stem_and_size,
    user_path,
)
from smobilenet.models import require_training_packages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="*", type=user_path, metavar="DATA",
        help="several are merged by class name (default: the last given, else ./data, else a drawn sample)",
    )  # fmt: skip
    parser.add_argument(
        "--task",
        choices=TRAINED_TASKS,
        help="default: what the labels are for: classes, boxes, masks or good parts",
    )
    add_out(parser)
    add_seed(parser)
    add_arch(parser)
    add_stem(parser)
    add_size(parser, otherwise="; for the other tasks, by the data")
    add_epochs(parser)
    parser.add_argument(
        "--unlabelled", "--unlabeled", nargs="+", type=user_path, default=[], metavar="PATH",
        help="also learn from these folders, archives and videos, which a teacher labels",
    )  # fmt: skip
    add_teacher(parser, "which checks your labels and labels --unlabelled (default for that: dinov2-small)")
    add_false_alarms(parser)
    parser.add_argument(
        "--ignore", nargs="+", default=[], metavar="CLASS",
        help="names or numbers in the masks that mark unlabelled pixels",
    )  # fmt: skip
    parser.add_argument(
        "--fastest", action="store_true",
        help="let a small input answer more often, for up to a point of accuracy",
    )  # fmt: skip
    parser.add_argument(
        "--grey", "--gray", action="store_true",
        help="augment with grey frames, as an infrared camera gives at night",
    )  # fmt: skip
    add_batch(parser, default=16)
    add_resume(parser)


def run(arguments: argparse.Namespace) -> int:
    stem = stem_and_size(arguments, arguments.arch)[0]
    require_training_packages()
    from training.engine.device import training_process
    from training.tasks import train
    from training.tasks.protocol import TrainSettings

    settings = TrainSettings(
        arguments.arch, stem, arguments.size, arguments.seed, arguments.epochs, arguments.batch,
        arguments.resume, arguments.teacher, arguments.fastest, arguments.grey, arguments.false_alarms,
        arguments.unlabelled, arguments.ignore,
    )  # fmt: skip
    with training_process():
        path, metadata, figures, text = train(arguments.data, arguments.out, arguments.task, settings)
        result = {
            "checkpoint": str(path),
            "task": metadata.task,
            "synthetic": metadata.synthetic,
            "stem": stem,
            "size_px": metadata.input.side_px,
            "input": [metadata.input.width, metadata.input.height],
            "pruned": metadata.pruned,
        }
        report(arguments, {**result, **figures}, text)
    return 0
