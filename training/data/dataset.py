"""A data set's readable photos, split for training. Test photos are only checked for duplicates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import Part, Sample, Skipped
from edge.data.find import require_train
from edge.imaging.bit_depth import MOST_BITS_APART
from edge.imaging.loading import UnreadablePicture, grey_bits_of
from edge.util.cores import available_cores
from edge.util.files import as_given, sha256
from edge.util.listing import forget
from edge.util.read_ahead import read_ahead
from training.data.duplicates import Duplicates
from training.data.inputs import Inputs
from training.engine import distributed
from training.engine.batches import Loader
from training.engine.progress import progress

GREY_SHARE = 0.2


@dataclass(frozen=True)
class Dataset:
    train: list[Sample]
    val: list[Sample]
    skipped: Skipped
    inputs: Inputs
    test: list[Sample]
    duplicates: Duplicates
    # Warnings about what makes a score on these photos look better than it is.
    warnings: list[str]
    # Whether `val` was held out of the training photos, and so is trained on after the score is taken.
    set_aside: bool
    labels: list[str]

    @property
    def learned(self) -> list[Sample]:
        """The photos that the final model learns from."""
        return self.train + self.val if self.set_aside else self.train

    @staticmethod
    def count(samples: Iterable[Sample]) -> Counter[str]:
        """How many examples of each class they hold."""
        return Counter(sample.target for sample in samples)

    def counts(self, samples: Iterable[Sample] | None = None) -> dict[str, int]:
        """For every label in order, and by default in the training and validation photos."""
        found = self.count(self.train + self.val if samples is None else samples)
        return {label: found[label] for label in self.labels}

    def loader(self, samples: Sequence[Sample]) -> Loader:
        return lambda number: self.inputs.plain(samples[number].path)


def fingerprint(photos: Sequence[Sample]) -> str:
    """Changes when a photo is added, removed, relabelled or edited, but not when their folder moves."""
    return sha256(ascii([(p.target, p.path.name, p.path.stat().st_size, *p.boxes) for p in photos]).encode())


def require_training_part(roots: Sequence[Path], parts: dict[str, Part]) -> None:
    require_train(roots, parts)
    if len(roots) > 1:
        _require_one_grey_scale(roots, parts)


def describe_split(data: Dataset, parts: dict[str, Part]) -> None:
    say(f"Training:   {len(data.train)} photos from {parts['train'].origin}")
    origin = "the same place, held out in whole groups" if data.set_aside else parts["val"].origin
    say(f"Validation: {len(data.val)} photos from {origin}")
    if "test" in parts:
        say(f"Test:       {len(data.test)} photos from {parts['test'].origin}, not used in training")
    for warning in data.warnings:
        say(f"Warning: {warning}")


def read_samples(
    parts: dict[str, Part], size: tuple[int, int], grey: bool, skipped: Skipped
) -> tuple[dict[str, list[Sample]], Inputs]:
    """The readable samples by role, the training ones first. `grey` turns on greyscale augmentation."""
    forget()  # The scan of a large set's labels would hold its memory throughout training.
    roles = [role for role in ("train", "val", "test") if role in parts]
    paths = [photo.path for role in roles if role != "test" for photo in parts[role].photos]
    inputs = Inputs(size, grey_bits_of(paths), GREY_SHARE * grey)
    return {role: readable(parts[role].photos, inputs.plain, skipped) for role in roles}, inputs


def _require_one_grey_scale(roots: Sequence[Path], parts: dict[str, Part]) -> None:
    """A model has one scale for deep grey pictures, on which those of a shallower camera would be black."""
    given = {photo.path: Path(as_given(photo.path)) for part in parts.values() for photo in part.photos}
    bits = {root: grey_bits_of(p for p in given if given[p].is_relative_to(root)) for root in roots}
    used = {root: count for root, count in bits.items() if count}
    if used and max(used.values()) - min(used.values()) > MOST_BITS_APART:
        listing = " and ".join(f"{count} bits in {root}" for root, count in used.items())
        raise UserError(
            f"The 16-bit grey photos use {listing}, so one set would look black. Save one set again on the "
            "other's scale, or both with 8 bits."
        )


def readable(photos: Sequence[Sample], read: Callable[[Path], object], skipped: Skipped) -> list[Sample]:
    """The photos that `read` takes. The others are named before any training starts."""

    def fault(index: int) -> str | None:
        try:
            read(photos[index].path)
        except UnreadablePicture as error:
            return error.reason
        return None

    mine = distributed.share(len(photos))
    # Nothing else runs yet, so every core reads.
    reading = read_ahead(fault, mine, available_cores() // distributed.on_this_machine())
    found = progress(reading, "Reading", total=len(mine), unit="photo", leave=False, delay=2)
    faults = distributed.concatenated(found)
    for photo, reason in zip(photos, faults):
        if reason is not None:
            skipped.add(photo.path, reason)
    return [photo for photo, reason in zip(photos, faults) if reason is None]
