"""Go back to the model that a board ran before the last deploy."""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path

from edge.core.errors import UserError
from edge.runtime.selection import variants_of
from edge.system.places import LAUNCHER_VARIABLE
from edge.util.command import report
from smobilenet.deploy.ssh import Remote, add_remote


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_remote(parser, optional=True)


def run(arguments: argparse.Namespace) -> int:
    if arguments.host:
        said = Remote(arguments.host, arguments.options).smobilenet("rollback", "--json")
        # The board's shell may print a greeting first.
        result = json.loads(said.splitlines()[-1])
    else:
        result = _roll_back_here()
    text = "Went back to the install of {release}, with the model trained on {trained_on}".format(**result)
    report(arguments, result, text)
    return 0


def _roll_back_here() -> dict[str, str]:
    if LAUNCHER_VARIABLE not in os.environ:
        raise UserError("Nothing was deployed to this copy. Name the board: smobilenet rollback USER@HOST")
    from edge.system.releases import Releases, restart_service  # Windows cannot import it.

    release = Releases(Path(os.environ[LAUNCHER_VARIABLE]).parents[1]).roll_back()
    restart_service()
    metadata = next(iter(variants_of(str(release / "models"), []).values()))
    return {
        "release": release.name,
        "trained_on": metadata.provenance,
        "checkpoint_hash": metadata.checkpoint_hash,
    }
