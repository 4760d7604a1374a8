"""Labelled photos, however they are kept.

`scan` reads every file of labels with its reader in `formats`, and `task` tells from that what a set is for.
`find.find_dataset`, `boxes.find.find_boxes` and `masks.find.find_masks` give its samples.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from edge.core.errors import say
from edge.core.frame import Turn
from edge.imaging.loading import UnreadablePicture, load_pictures
from edge.util.files import as_given

LAYOUT = "Give each class a folder of its own, such as photos/cat and photos/dog."
MOST_SKIPS_SAID = 50
T = TypeVar("T")
# From a class's name to its number in a mask.
Numbers = Callable[[str], int]


@dataclass(frozen=True, eq=False)
class Outline:
    """An object's exact shape. It is checked only when it is drawn, as a detector never needs it."""

    # Each is x, y, x, y and so on.
    polygons: Sequence[Sequence[float]] = ()
    # COCO's run-length encoding: of the whole picture, or of the window between a polygon's two points.
    rle: Any = None
    # The picture's width and height in the polygons' units, and what then makes it upright.
    size: tuple[float, float] = (1.0, 1.0)
    turn: Turn = field(default_factory=Turn)
    # Whether it was drawn as a box, which was then turned.
    is_box: bool = False

    def is_more_than_a_box(self) -> bool:
        """Converters give a box's own four corners as its polygon."""
        try:
            sides = (len(set(each[axis::2])) for each in self.polygons for axis in (0, 1))
            return not self.is_box and bool(self.rle or max(sides, default=0) > 2)
        except TypeError:
            return True


@dataclass(frozen=True, eq=False)
class Mask:
    """The class of each of a picture's pixels."""

    # The names of the classes that it shows.
    classes: frozenset[str]
    # Gives bytes at its own resolution, for the upright picture. An ignored pixel has the name "".
    draw: Callable[[Numbers], np.ndarray]


class LabelledBox(NamedTuple):
    label: str
    # In shares of the upright picture, from 0 to 1.
    left: float
    top: float
    right: float
    bottom: float
    # Pascal VOC's and COCO's marks for a box that is neither learned nor scored.
    difficult: bool = False
    crowd: bool = False
    outline: Outline | None = None

    @property
    def counts(self) -> bool:
        return not (self.difficult or self.crowd)


class Sample(NamedTuple):
    path: Path
    # The name of its class. With boxes or a mask, that of its rarest class, or empty for a background.
    target: str
    # Photos that share one are not independent: a burst, a video, a session. Empty for a photo alone.
    group: str = ""
    boxes: tuple[LabelledBox, ...] = ()
    mask: Mask | None = None


class Part(NamedTuple):
    """The photos of one role, and where they are from in the user's words."""

    photos: list[Sample]
    origin: str


@dataclass
class Skipped:
    """The files that were passed over, each with its reason."""

    files: list[dict[str, str]] = field(default_factory=list)
    # Whole folders, and files of labels.
    ignored: list[dict[str, str]] = field(default_factory=list)

    def add(self, path: Path | str, reason: str) -> None:
        entry = {"file": as_given(path), "reason": as_given(reason)}
        if len(self.files) < MOST_SKIPS_SAID:
            say(f"Skipped {entry['file']}: {entry['reason']}")
        elif len(self.files) == MOST_SKIPS_SAID:
            say("More files are skipped. --json lists them all.")
        self.files.append(entry)

    def ignore(self, path: Path, reason: str) -> None:
        say(as_given(f"Ignored {path}: {reason}."))
        self.ignored.append({"file": as_given(path), "reason": as_given(reason)})

    def leave_out(self, pictures: Iterable[Path], labelled: Collection[Path], reason: str) -> None:
        """A whole folder without labels, such as a competition's test photos, is named once."""
        folders, rest = {path.parent for path in labelled}, [p for p in pictures if p not in labelled]
        for path in (path for path in rest if path.parent in folders):
            self.add(path, reason)
        for folder in sorted({path.parent for path in rest} - folders):
            self.ignore(folder, "none of its pictures has labels")


@dataclass
class Tentative(Skipped):
    """For a way of reading that may yet be dropped. It says nothing until it is confirmed."""

    _held: list[tuple[bool, Any, str]] = field(default_factory=list)

    def add(self, path: Path | str, reason: str) -> None:
        self._held.append((False, path, reason))

    def ignore(self, path: Path, reason: str) -> None:
        self._held.append((True, path, reason))

    def confirm(self, skipped: Skipped) -> None:
        for whole, path, reason in self._held:
            (skipped.ignore if whole else skipped.add)(path, reason)


def load_photos(
    photos: Sequence[Sample],
    skipped: Skipped,
    grey_bits: int | None,
    prepare: Callable[[Path, Image.Image], T],
) -> Iterator[tuple[Sample, T]]:
    """The readable ones, each with what `prepare` makes of it on one of several threads."""
    for prepared, photo in zip(load_pictures([photo.path for photo in photos], grey_bits, prepare), photos):
        if isinstance(prepared, UnreadablePicture):
            skipped.add(photo.path, prepared.reason)
        else:
            yield photo, prepared
