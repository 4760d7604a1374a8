"""What an output folder already holds: the last data used, and models trained on real photos."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.runtime.selection import metadata_in
from edge.util.files import cache_folder, write_whole
from training.data.synthetic import draw_sample, is_synthetic
from training.engine.checkpoint import checkpoint_metadata
from training.models.network import REPEATED_BLOCK

LAST_DATA = Path("runs", "last-data.txt")


def real_model_in(out: Path) -> Path | None:
    """A file there that was trained on real photos, or that we cannot vouch was not."""
    for path in (out / f"{arch}.pt" for arch in REPEATED_BLOCK):
        try:
            if path.exists() and not checkpoint_metadata(path).synthetic:
                return path
        except UserError:
            return path
    return next((path for path, metadata in metadata_in(out, []).items() if not metadata.synthetic), None)


def refuse_to_displace_real_model(out: Path) -> None:
    if real := real_model_in(out):
        raise UserError(
            f"{real} was trained on real photos, and the synthetic sample never takes such a model's "
            "place. Name your photos (DATA=folder), or try the sample with `smobilenet demo`."
        )


def remember_data(out: Path, data: Sequence[Path]) -> None:
    if not all(map(is_synthetic, data)):
        write_whole(out / LAST_DATA, b"\n".join(os.fsencode(root.resolve()) for root in data))


def default_data(out: Path) -> list[Path]:
    """The sets last given, else ./data, else the drawn sample."""
    if (out / LAST_DATA).exists():
        last = [Path(os.fsdecode(line)) for line in (out / LAST_DATA).read_bytes().splitlines() if line]
        for copy in (root for root in last if root.is_relative_to(cache_folder().resolve() / "unpacked")):
            raise UserError(f"{copy}, last used, is an archive's old copy. Name the archive again as DATA.")
        for gone in (root for root in last if not root.exists()):
            raise UserError(f"The photos last used, {gone}, are gone. Name them again (DATA=folder).")
        say(f"Using the photos last given, {' and '.join(map(str, last))}")
        return last
    if Path("data").is_dir():
        return [Path("data")]
    refuse_to_displace_real_model(out)
    say("No photos were named and there is no ./data, so this trains on a synthetic sample.")
    return [draw_sample(out / "sample")[0]]
