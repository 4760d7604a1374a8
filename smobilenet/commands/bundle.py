"""Pack the model, the runtime and an installer into one archive for a board."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.app.model_options import add_model_options, model_options
from edge.core.errors import UserError, say
from edge.runtime.backends.cpu import with_reference_outputs
from edge.runtime.backends.imx500 import IMX500
from edge.runtime.model_file import read_metadata, read_model, with_metadata
from edge.runtime.selection import files_in, input_notes, stale_warning, variants_of
from edge.util.command import report
from edge.util.files import replace_keeping_earlier
from edge.util.scratch import scratch_folder
from smobilenet.commands import add_out, user_path
from smobilenet.deploy.bundle import SYSTEMS, bundle_name, make_bundle


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", nargs="?", default=Path(), type=user_path, metavar="MODEL",
        help="a .tflite or .onnx file, a folder of them, or a shipped model (default: this folder)",
    )  # fmt: skip
    add_model_options(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--board", choices=list(SYSTEMS), required=True)
    add_out(parser)


@contextmanager
def files_to_pack(arguments: argparse.Namespace) -> Iterator[list[Path]]:
    """Another tool's model is packed as a copy that holds our metadata, so the board needs no options."""
    notes: list[str] = []
    options = model_options(arguments)
    variants = variants_of(str(arguments.model), notes, options)
    path, metadata = next(iter(variants.items()))
    if path.suffix == ".hef":
        raise UserError(f"A .hef file cannot be packed. Copy {path} to the board, and name it with --engine.")
    say(f"Packing the model trained on {metadata.provenance}, with {len(metadata.labels)} classes")
    for note in filter(None, [*notes, *input_notes(path, metadata, options), stale_warning(path, metadata)]):
        say(note)
    if not metadata.foreign or metadata.check:
        compiled, wanted = files_in(path.parent, [IMX500]), metadata.checkpoint_hash
        yield [*variants, *(file for file in compiled if read_metadata(file).checkpoint_hash == wanted)]
        return
    content, metadata = read_model(path, options)
    with scratch_folder() as folder:
        copy = folder / path.name
        copy.write_bytes(with_metadata(path, content, with_reference_outputs(path, content, metadata)))
        yield [copy]


def run(arguments: argparse.Namespace) -> int:
    with files_to_pack(arguments) as files:
        content = make_bundle(arguments.board, files)
    name = bundle_name(arguments.board)
    path = arguments.out / f"{name}.tar.gz"
    replace_keeping_earlier({path: content})
    text = f"Wrote {path}, {len(content) / 1e6:.0f} MB. "
    text += f"On the board:\n  tar xf {path.name} && sh {name}/install.sh"
    report(arguments, {"bundle": str(path), "bytes": len(content)}, text)
    return 0
