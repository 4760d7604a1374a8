"""The command table."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from edge.util.command import Parser, add_json_option, run_command

# Each is a module of smobilenet.commands.
COMMANDS = {
    "Make a model": ("demo", "train", "convert", "teach"),
    "Try it on photos": ("predict", "evaluate"),
    "Put it on a board": ("deploy", "fetch", "rollback", "bundle", "doctor", "service"),
    "Run and measure it": ("camera", "forget", "report", "bench", "power"),
    "Study the network": ("summary", "compare", "reproduce", "inherit", "pretrain"),
}


def main(argv: Sequence[str] | None = None) -> int:
    # OpenMP reads these as torch loads. By default its threads spin for long while they wait, and on a busy
    # machine each then uses up the time that the other needs. With no spin, every small step waits to wake.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.update({"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "1000", **os.environ})
    # Spares the last garbage collections, which would walk all of torch's objects.
    atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    # Only the command that runs is imported. The help, and a mistake, need them all.
    named = {job: [name] for job, names in COMMANDS.items() for name in names if [name] == words[:1]}
    parser = Parser(
        prog="smobilenet",
        description="From photos to a live camera that classifies, counts, segments and finds defects.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True, help="one of those below")
    listing = []
    for job, names in (named or COMMANDS).items():
        listing.append(f"\n{job}:")
        for name in names:
            command = importlib.import_module(f"{__package__}.commands.{name}")
            listing.append(f"  {name:<11}{command.__doc__}")
            subparser = subparsers.add_parser(name, description=command.__doc__)
            command.add_arguments(subparser)
            add_json_option(subparser)
            subparser.set_defaults(run=command.run)
    parser.epilog = "\n".join(
        [*listing, "\nFor a command's options, run `smobilenet COMMAND --help`."]
    ).lstrip()
    arguments = parser.parse_args(words)
    return run_command(arguments.run, arguments)
