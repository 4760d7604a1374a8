"""A data set whose targets are boxes, and the warnings about them."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.core.errors import UserError, say
from edge.data import Sample, Skipped
from edge.data.boxes.find import BoxSet, find_boxes
from training.data.dataset import Dataset, describe_split, read_samples, require_training_part
from training.data.duplicates import grouped
from training.data.split import VAL_SHARE, split
from training.tasks.detect.augment import Labelled
from training.tasks.detect.input_size import choose_size

FEW_BOXES = 20


@dataclass(frozen=True)
class BoxDataset(Dataset):
    def labelled(self, sample: Sample) -> Labelled:
        rows = [(*box[1:5], self.labels.index(box.label), box.counts) for box in sample.boxes]
        return self.inputs.source(sample.path), np.array(rows).reshape(-1, 6)

    def counts(self) -> dict[str, int]:
        found = box_counts(self.train + self.val)
        return {label: found[label] for label in self.labels}


def box_counts(samples: Iterable[Sample]) -> Counter[str]:
    return Counter(box.label for sample in samples for box in sample.boxes if box.counts)


def read_dataset(roots: Sequence[Path], size_px: int | None, seed: int, grey: bool) -> BoxDataset:
    """`size_px` is the input's longer side, if the user gave it."""
    skipped = Skipped()
    found = find_boxes(roots, skipped)
    require_training_part(roots, found.parts)
    return dataset_of(found, choose_size(found.parts["train"].photos, size_px), seed, grey, skipped)


def dataset_of(
    given: BoxSet,
    size: tuple[int, int],
    seed: int,
    grey: bool,
    skipped: Skipped,
    val_share: float = VAL_SHARE,
) -> BoxDataset:
    parts, set_aside = given.parts, "val" not in given.parts
    found, inputs = read_samples(parts, size, grey, skipped)
    found, duplicates = grouped(found, inputs)
    train, val = found["train"], found.get("val", [])
    cut: list[str] = []
    if set_aside:
        # A class's only picture has to train.
        sizes = Counter(sample.target for sample in train)
        rest, val, cut = split([sample for sample in train if sizes[sample.target] > 1], seed, val_share)
        train = rest + [sample for sample in train if sizes[sample.target] == 1]
    for role, samples in (("training", train), ("validation", val)):
        if not box_counts(samples):
            origin = parts["train" if samples is train or set_aside else "val"].origin
            raise UserError(
                f"{origin} gives no {role} picture with a box. Label more (50 or more work well)."
            )
    warnings = duplicates.warnings() + _warnings(given.labels, train, val, cut)
    test = found.get("test", [])
    data = BoxDataset(train, val, skipped, inputs, test, duplicates, warnings, set_aside, given.labels)
    classes = ", ".join(f"{label} ({count})" for label, count in data.counts().items())
    say(f"Boxes:      {textwrap.shorten(classes, 2000, placeholder=' ...')}")
    describe_split(data, parts)
    return data


def _warnings(labels: list[str], train: list[Sample], val: list[Sample], cut: list[str]) -> list[str]:
    learned, scored = box_counts(train), box_counts(val)
    warnings = {
        "The pictures of {} cannot be split by whole bursts or groups, so the training and validation sets "
        "hold near-duplicates of each other. Add pictures from other times and places.": [*filter(None, cut)],
        f"There are fewer than {FEW_BOXES} training boxes of {{}}. Label more.": [
            label for label in labels if learned[label] < FEW_BOXES
        ],
        "No validation picture shows {}, so the score says nothing about it.": [
            label for label in labels if not scored[label]
        ],
    }
    listed = {text: textwrap.shorten(", ".join(its), 200) for text, its in warnings.items() if its}
    return [text.format(names) for text, names in listed.items()]
