"""A data set whose targets are boxes, and the warnings about them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.core.errors import UserError, say
from edge.core.metadata import ModelMetadata
from edge.data import Sample, Skipped
from edge.data.boxes.find import BoxSet, find_boxes
from training.data.class_warnings import UNSCORED, class_warnings, listed
from training.data.dataset import Dataset, describe_split, require_training_part
from training.data.split import VAL_SHARE
from training.tasks.dense.dataset import split_dataset
from training.tasks.detect.augment import Labelled
from training.tasks.detect.input_size import choose_size

FEW_BOXES = 20


@dataclass(frozen=True)
class BoxDataset(Dataset):
    def labelled(self, sample: Sample) -> Labelled:
        rows = [(*box[1:5], self.labels.index(box.label), box.counts) for box in sample.boxes]
        return self.inputs.source_pixels(sample.path), np.array(rows).reshape(-1, 6)

    @staticmethod
    def count(samples: Iterable[Sample]) -> Counter[str]:
        return Counter(box.label for sample in samples for box in sample.boxes if box.counts)


def read_dataset(roots: Sequence[Path], size_px: int | None, seed: int, grey: bool) -> BoxDataset:
    """`size_px` is the input's longer side, if the user gave it."""
    skipped = Skipped()
    found = find_boxes(roots, skipped)
    require_training_part(roots, found.parts)
    return dataset_of(found, choose_size(found.parts["train"].photos, size_px), seed, grey, skipped)


def dataset_for(metadata: ModelMetadata, roots: Sequence[Path], seed: int) -> BoxDataset:
    skipped = Skipped()
    found = find_boxes(roots, skipped, metadata.labels)
    require_training_part(roots, found.parts)
    if unknown := sorted(set(found.labels) - set(metadata.labels)):
        raise UserError(
            f"{roots[0]} has boxes of {', '.join(unknown)}, but the checkpoint's classes are "
            f"{', '.join(metadata.labels)}. Name pictures of those with --data."
        )
    return dataset_of(found, (metadata.input.width, metadata.input.height), seed, False, skipped)


def dataset_of(
    given: BoxSet,
    size: tuple[int, int],
    seed: int,
    grey: bool,
    skipped: Skipped,
    val_share: float = VAL_SHARE,
) -> BoxDataset:
    parts = given.parts
    data = BoxDataset(**vars(split_dataset(given.labels, parts, size, seed, grey, skipped, val_share)))
    learned, scored = data.count(data.train), data.count(data.val)
    for role, counts in (("training", learned), ("validation", scored)):
        if not counts:
            origin = parts["train" if counts is learned or data.set_aside else "val"].origin
            raise UserError(
                f"{origin} gives no {role} picture with a box. Label more (50 or more work well)."
            )
    warnings = {
        f"There are fewer than {FEW_BOXES} training boxes of {{}}. Label more.": [
            label for label in data.labels if learned[label] < FEW_BOXES
        ],
        UNSCORED: [label for label in data.labels if not scored[label]],
    }
    data.warnings.extend(class_warnings(warnings))
    say(f"Boxes:      {listed((f'{label} ({count})' for label, count in data.counts().items()), 2000)}")
    describe_split(data, parts)
    return data
