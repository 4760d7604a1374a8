"""Get a board's collected, taught and saved photos, to train on."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import sys
import zipfile
from collections.abc import Collection, Iterator
from functools import reduce
from pathlib import Path
from typing import Any

from edge.core.errors import UserError
from edge.data.archive import unzip
from edge.data.fetched import LABELLED, OTHER_MODELS, SAVED, UNREVIEWED
from edge.imaging.loading import is_picture, visible_files
from edge.runtime.selection import variants_of
from edge.sinks.collect.archive import zipped
from edge.sinks.collect.inventory import Inventory
from edge.sinks.collect.places import Places
from edge.system.places import ENGINE_VARIABLE
from edge.system.service import STATE_FOLDER
from edge.util.command import report
from edge.util.scratch import scratch_folder
from smobilenet.commands import add_out
from smobilenet.deploy.merge import WITHDRAWN, Merge, open_ledger
from smobilenet.deploy.ssh import Remote, add_remote

CHANGES = {
    "new": "new",
    "moved": "moved, as they were reviewed or relabelled",
    "discarded": "removed, as they were discarded",
    "withdrawn": f"moved to {WITHDRAWN}/, as they were deleted on the board",
    "left_alone": "left as you changed them here",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_remote(parser, optional=True)
    add_out(parser, "fetched")
    parser.add_argument(
        "--folder", metavar="DIR",
        help="where the camera ran on the board (default: the service's folder and the home folder)",
    )  # fmt: skip
    # The board's side. It reads the digests that the PC has, and writes the zip.
    parser.add_argument("--pack", action="store_true", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    if arguments.pack:
        sys.stdout.buffer.writelines(_packed(arguments.folder, set(sys.stdin.read().split())))
        sys.stdout.buffer.flush()
        return 0
    out = arguments.out
    ledger = open_ledger(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    # Not among the temporary files, which may be in memory.
    with scratch_folder(".fetching-", out.parent) as folder:
        _receive(arguments, ledger.entries, folder / "photos.zip")
        (folder / "photos").mkdir()
        try:
            unzip(folder / "photos.zip", folder / "photos")
        except zipfile.BadZipFile as error:
            raise UserError(f"The photos did not arrive whole ({error}). Fetch again.") from error
        merge = Merge(folder / "photos", out, ledger)
        merge.run()
    result: dict[str, Any] = {"out": str(out), "task": ledger.task, **{k: merge.counts[k] for k in CHANGES}}
    for name in (LABELLED, UNREVIEWED, SAVED, OTHER_MODELS):
        files = visible_files(out / name) if (out / name).is_dir() else []
        result[name.replace("-", "_")] = sum(map(is_picture, files))
    report(arguments, result, "\n".join([*_described(result), *_next_commands(result, arguments)]))
    return 0


def _receive(arguments: argparse.Namespace, known: Collection[str], path: Path) -> None:
    with path.open("wb") as file:
        if arguments.host:
            words = ["fetch", "--pack", *[f"--folder={arguments.folder}"] * bool(arguments.folder)]
            remote = Remote(arguments.host, arguments.options)
            remote.smobilenet(*words, content=" ".join(known).encode(), into=file)
        else:
            file.writelines(_packed(arguments.folder, known))


def _packed(named: str | None, known: Collection[str]) -> Iterator[bytes]:
    folders = [Path(named).expanduser()] if named else [Path(STATE_FOLDER), Path.home(), Path.cwd()]
    if named and not folders[0].is_dir():
        raise UserError(f"The board has no folder {named}. Name the one that the camera ran in.")
    metadata = None
    with contextlib.suppress(UserError):
        metadata = next(iter(variants_of(os.environ.get(ENGINE_VARIABLE) or str(folders[-1]), []).values()))
    inventory = Inventory(reduce(Places.and_also, map(Places.of, folders)), metadata)
    if not (any(inventory.items()) or inventory.origins or inventory.reviewed):
        raise UserError(
            f"No camera has kept photos in {' or '.join(dict.fromkeys(map(str, folders)))}. Run it with "
            "--collect or teach it, or name the folder that it ran in with --folder."
        )
    return zipped(inventory, known)


def _described(result: dict[str, Any]) -> list[str]:
    changes = "; ".join(f"{result[key]} {words}" for key, words in CHANGES.items() if result[key])
    held = ", ".join(f"{result[name]} {name}" for name in (LABELLED, UNREVIEWED, SAVED))
    lines = [f"Photos: {changes or 'nothing new'}.", f"{result['out']} now has {held}."]
    if others := result["other_models"]:
        lines.append(f"{others} more are for other models. They are in {OTHER_MODELS}/, and do not train.")
    return lines


def _next_commands(result: dict[str, Any], arguments: argparse.Namespace) -> list[str]:
    if not result[LABELLED] and not (result[UNREVIEWED] and result["task"] == "classify"):
        return ["Nothing is labelled yet. Review the frames on the camera's page, and fetch again."]
    out, board = arguments.out, shlex.quote(arguments.host) if arguments.host else "USER@HOST"
    options = shlex.join(word for option in arguments.options for word in ("-o", option))
    data = [out] if result[LABELLED] else ["--unlabelled", out / UNREVIEWED]
    lines = [
        "Next, with your earlier photos as DATA, the old MODEL, and photos that trained neither as TEST:",
        f"  smobilenet train DATA {shlex.join(map(str, data))} --out new",
        "  smobilenet convert new/smobilenet.pt",
        "  smobilenet evaluate new TEST --against MODEL",
        f"  smobilenet deploy {board} new {options}".rstrip(),
    ]
    if result[LABELLED] and result[UNREVIEWED] and result["task"] == "classify":
        rest = shlex.quote(str(out / UNREVIEWED))
        lines.append(f"To learn from the unreviewed ones too, give `train` --unlabelled {rest}")
    return lines
