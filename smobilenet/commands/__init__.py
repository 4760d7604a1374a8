"""One command a file: its docstring is its help, and it has `add_arguments` and `run`.

Whatever needs torch is imported inside `run`, so that --help and the board never load it.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from edge.imaging.loading import MAX_INPUT_PX
from edge.util.command import number, percentage
from smobilenet.models import ARCHITECTURES, STEM_SIZES_PX, require_stem


def user_path(text: str) -> Path:
    """Some shells leave the ~ of `make DATA=~/photos` as it is."""
    return Path(os.path.expanduser(text))


def add_out(parser: argparse.ArgumentParser, default: str = ".") -> None:
    parser.add_argument(
        "--out",
        type=user_path,
        default=Path(default),
        metavar="DIR",
        help="where to write (default: %(default)s)",
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=number(int, 0, 2**32), default=0, metavar="N", help="default: 0")


def add_false_alarms(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--false-alarms", type=percentage, metavar="PERCENT",
        help="how many good pictures may be called defects, or show a mask's class (default: 5%%)",
    )  # fmt: skip


def add_arch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--arch", choices=ARCHITECTURES, default=ARCHITECTURES[0])


def add_stem(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    """Without a default, `stem_and_size` chooses."""
    parser.add_argument(
        "--stem", choices=STEM_SIZES_PX, default=default,
        help=f"S-MobileNet's first layers: our quicker ones, or the paper's (default: {default or 'fused'})",
    )  # fmt: skip


def add_size(parser: argparse.ArgumentParser, size_px: int | None = None, otherwise: str = "") -> None:
    by_stem = ", ".join(f"{size} with the {stem} stem" for stem, size in STEM_SIZES_PX.items())
    parser.add_argument(
        "--size", type=number(int, 32, MAX_INPUT_PX), default=size_px, metavar="PX",
        help=f"the input's longer side (default: {size_px or by_stem}{otherwise})",
    )  # fmt: skip


def stem_and_size(arguments: argparse.Namespace, arch: str = "smobilenet") -> tuple[str, int]:
    """For training. MobileNetV2's own first layers are the paper's."""
    stem = arguments.stem or ("fused" if arch == "smobilenet" else "paper")
    require_stem(arch, stem)
    return stem, arguments.size or STEM_SIZES_PX[stem]


def add_seeds(parser: argparse.ArgumentParser, default: int) -> None:
    parser.add_argument(
        "--seeds", type=number(int, 1, 100), default=default, metavar="N",
        help="runs of each network (default: %(default)s)",
    )  # fmt: skip


def add_batch(parser: argparse.ArgumentParser, default: int | None) -> None:
    parser.add_argument(
        "--batch", type=number(int, 2), default=default, metavar="N",
        help=f"batch size, over all processes (default: {default or 'by the data set'})",
    )  # fmt: skip


def add_resume(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--resume", action="store_true", help="resume from where the same command stopped")


def add_epochs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--epochs", type=number(int, 0), metavar="N",
        help="epochs of fine-tuning; 0 fits only a classifier's head (default: by the number of photos)",
    )  # fmt: skip


def add_teacher(parser: argparse.ArgumentParser, job: str) -> None:
    parser.add_argument("--teacher", metavar="NAME", help=f"dinov2-small or any timm model, {job}")
