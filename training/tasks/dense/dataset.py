"""Reading and splitting pictures that may each show several classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from edge.data import Part, Skipped
from training.data.class_warnings import CUT, class_warnings
from training.data.dataset import Dataset, read_samples
from training.data.duplicates import grouped
from training.data.split import VAL_SHARE, split


def split_dataset(
    labels: Sequence[str],
    parts: dict[str, Part],
    size: tuple[int, int],
    seed: int,
    grey: bool,
    skipped: Skipped,
    val_share: float = VAL_SHARE,
) -> Dataset:
    """It is stratified by each picture's rarest class."""
    found, inputs = read_samples(parts, size, grey, skipped)
    found, duplicates = grouped(found, inputs)
    train, val, test = (found.get(role, []) for role in ("train", "val", "test"))
    set_aside = "val" not in parts
    cut: list[str] = []
    if set_aside:
        # A class's only picture has to train.
        sizes = Counter(sample.target for sample in train)
        rest, val, cut = split([sample for sample in train if sizes[sample.target] > 1], seed, val_share)
        train = rest + [sample for sample in train if sizes[sample.target] == 1]
    warnings = duplicates.warnings() + class_warnings({CUT: cut})
    return Dataset(train, val, skipped, inputs, test, duplicates, warnings, set_aside, list(labels))
