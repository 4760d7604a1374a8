"""Install the model and the runtime on a board, over ssh."""

from __future__ import annotations

import argparse

from edge.core.errors import say
from edge.util.command import report
from smobilenet.commands.bundle import add_model, files_to_pack
from smobilenet.deploy.bundle import SYSTEMS, make_bundle
from smobilenet.deploy.ssh import Remote, add_remote


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_remote(parser)
    add_model(parser)
    parser.add_argument("--board", choices=list(SYSTEMS), help="default: ask the board")


def run(arguments: argparse.Namespace) -> int:
    with files_to_pack(arguments) as files:
        remote = Remote(arguments.host, arguments.options)
        board = arguments.board or remote.board()
        content = make_bundle(board, files)
    say(f"Sending {len(content) / 1e6:.0f} MB to {arguments.host}")
    remote.install(content)
    report(arguments, {"host": arguments.host, "board": board}, f"Deployed to {arguments.host}")
    return 0
