"""Count a network's parameters and multiply-adds."""

from __future__ import annotations

import argparse

from edge.util.command import number, report
from smobilenet.api import create_model
from smobilenet.commands import add_arch, add_size, add_stem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_arch(parser)
    add_stem(parser, default="paper")
    add_size(parser, 224)
    parser.add_argument("--classes", type=number(int, 1, 100_000), default=1000, metavar="N")
    parser.add_argument("--width", type=number(float, 0.1, 4), default=1.0, help="channel multiplier")


def run(arguments: argparse.Namespace) -> int:
    stem = arguments.stem
    network = create_model(arguments.arch, num_classes=arguments.classes, width=arguments.width, stem=stem)
    from training.models.summary import count

    counts = count(network, arguments.size)
    name = arguments.arch + " with the fused stem" * (stem == "fused")
    text = (
        f"{name}, width {arguments.width:g}, {arguments.classes} classes, {arguments.size} px\n"
        f"  parameters  {counts['parameters']:,}\n  MACs        {counts['macs']:,}"
    )
    report(arguments, counts, text)
    return 0
