"""A tiny model of each task, made as the tests make theirs, and a drawn scene that keeps it busy."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.trained import WORK, trained
from edge.imaging.preprocessing import as_jpeg
from tests import helpers

# Each view lasts this many frames, and the scene repeats after this many views.
VIEW_FRAMES, VIEWS = 12, 150
EMPTY = helpers.tinted((120, 140, 120), 0, (96, 96))


class Scene(NamedTuple):
    # Writes this many labelled photos, or about as many.
    write: Callable[[Path, int], object]
    # The options of `train`.
    recipe: Sequence[object]
    # The frames of the view with this number.
    view: Callable[[int], list[Image.Image]]
    camera_options: Sequence[object]
    # What the page may ask to be taught, if the task learns on the board.
    shot: dict[str, str] | None = None

    def jpegs(self) -> list[bytes]:
        return [as_jpeg(picture, 85) for number in range(VIEWS) for picture in self.view(number)]


def _write_colours(root: Path, count: int) -> None:
    helpers.write_classes(root, {"red": helpers.RED, "blue": helpers.BLUE}, count // 2)


def _two_colours(number: int) -> list[Image.Image]:
    other = np.random.default_rng(number).integers(0, 256, 3)
    return [helpers.side_by_side((helpers.RED, helpers.BLUE)[number % 2], other)] * VIEW_FRAMES


def _passing_square(number: int) -> list[Image.Image]:
    top, frames = int(np.random.default_rng(number).integers(2, 60)), []
    for left in range(2, 62, 3):
        frames.append(EMPTY.copy())
        frames[-1].paste((helpers.RED, helpers.BLUE)[number % 2], (left, top, left + 32, top + 32))
    return frames + [EMPTY] * VIEW_FRAMES


def _shapes(number: int) -> list[Image.Image]:
    return [helpers.squares(number)[0] if number % 2 else EMPTY] * VIEW_FRAMES


def _plates(number: int) -> list[Image.Image]:
    return [helpers.plate(100 + number, stain=bool(number % 2))] * VIEW_FRAMES


def _seeded(write: Callable[[Path, range], object], below: str, root: Path, count: int) -> None:
    write(root / below, range(count))


SCENES = {
    "classify": Scene(
        _write_colours,
        ("--size", 64, "--epochs", 10),
        _two_colours,
        (*helpers.HALVES, "--snapshots", "snapshots"),
        {"label": "new", "region": "right"},
    ),
    "detect": Scene(
        partial(_seeded, helpers.write_boxes, ""),
        ("--size", 64, "--epochs", 30),
        _passing_square,
        ("--line", "gate=0.5,0,0.5,1", "--region", "bay=0.5,0,1,1", "--clips", 1),
    ),
    "segment": Scene(
        partial(_seeded, helpers.write_polygons, ""), ("--size", 64, "--epochs", 20), _shapes, ()
    ),
    "anomaly": Scene(
        partial(_seeded, helpers.write_plates, "good"), ("--size", 160), _plates, (), {"label": "good"}
    ),
}


def add_scene_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tasks", nargs="+", choices=list(SCENES), default=list(SCENES))
    parser.add_argument("--work", type=Path, default=WORK, help="where the tiny models are kept")


def tiny_model(task: str, work: Path) -> Path:
    """Its int8 file, which is trained once."""
    photos = work / "tiny" / f"{task}-photos"
    if not photos.exists():
        SCENES[task].write(photos, 48)
    return trained(photos, work / "tiny" / task, *SCENES[task].recipe).resolve() / "smobilenet.tflite"
