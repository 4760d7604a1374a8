"""A data set whose targets are masks, and the warnings about them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from edge.core.errors import UserError, say
from edge.core.metadata import ModelMetadata
from edge.data import Sample, Skipped
from edge.data.masks import BACKGROUND, MaskSet, classes_in, numbering
from edge.data.masks.find import find_masks
from edge.data.names import require_classes
from edge.tasks.false_alarms import FALSE_ALARMS
from edge.tasks.segment.decode import resized
from edge.tasks.segment.evaluation import lacked
from training.data.class_warnings import UNSCORED, class_warnings, listed
from training.data.dataset import Dataset, describe_split, require_training_part
from training.tasks.dense.dataset import split_dataset
from training.tasks.dense.input_size import input_size, picture_sizes, usual_shape
from training.tasks.segment.limits import with_unmarked_held_out

# The side of a square with the input's area, unless the pictures are smaller.
WANTED_PX = 416
# Where the pictures differ in size, each side is enough for this share of them, as shrinking loses cracks.
UNSHRUNK_SHARE = 0.75
FEW_PICTURES, KEPT_MASKS = 10, 1500


@dataclass(frozen=True)
class MaskDataset(Dataset):
    _kept: dict[Path, np.ndarray] = field(default_factory=dict)

    def truth(self, sample: Sample) -> np.ndarray:
        """At the mask's own resolution."""
        assert sample.mask
        return sample.mask.draw(numbering(self.labels))

    def labelled(self, sample: Sample) -> tuple[Image.Image, np.ndarray]:
        """The picture as it is kept for training, and its mask at that size."""
        picture = self.inputs.source(sample.path)
        if (mask := self._kept.get(sample.path)) is None:
            mask = resized(self.truth(sample), picture.size)
            if len(self._kept) < KEPT_MASKS:
                self._kept[sample.path] = mask
        return picture, mask

    @staticmethod
    def count(samples: Iterable[Sample]) -> Counter[str]:
        """How many pictures show each class."""
        return Counter(name for sample in samples for name in classes_in(sample))


def read_dataset(
    roots: Sequence[Path],
    size_px: int | None,
    seed: int,
    grey: bool,
    ignore: Collection[str],
    false_alarms: float,
) -> MaskDataset:
    """`size_px` is the input's longer side, if the user gave it."""
    skipped = Skipped()
    found = find_masks(roots, skipped, ignore=ignore)
    require_training_part(roots, found.parts)
    widths, heights = np.quantile(picture_sizes(found.parts["train"].photos), UNSHRUNK_SHARE, axis=1)
    size = input_size(usual_shape(widths, heights), WANTED_PX, "the pictures' shape", size_px)
    return dataset_of(found, size, seed, grey, skipped, false_alarms)


def dataset_for(metadata: ModelMetadata, roots: Sequence[Path], seed: int) -> MaskDataset:
    skipped = Skipped()
    found = find_masks(roots, skipped, metadata.labels, metadata.ignored_labels or ())
    require_training_part(roots, found.parts)
    require_classes(lacked(metadata, found.parts["train"].photos), metadata.labels, "masks' classes")
    return dataset_of(found, (metadata.input.width, metadata.input.height), seed, False, skipped)


def dataset_of(
    given: MaskSet,
    size: tuple[int, int],
    seed: int,
    grey: bool,
    skipped: Skipped,
    false_alarms: float = FALSE_ALARMS,
) -> MaskDataset:
    data = MaskDataset(**vars(split_dataset(given.labels, given.parts, size, seed, grey, skipped)))
    data = with_unmarked_held_out(data, false_alarms, seed)
    learned, scored, origin = data.count(data.train), data.count(data.val), given.parts["train"].origin
    if len(learned) < 2:
        raise UserError(
            f"The training masks of {origin} show {f'only {listed(learned)}' if learned else 'nothing'}, and "
            "training needs two classes, such as an object and its background. Add masks that show both."
        )
    if not scored:
        raise UserError(
            f"{origin} gives no validation picture with a mask. Label more (50 or more work well)."
        )
    warnings = {
        f"Fewer than {FEW_PICTURES} training pictures show {{}}. Label more.": [
            label for label in data.labels if learned[label] < FEW_PICTURES
        ],
        UNSCORED: [label for label in data.labels if not scored[label] and label != BACKGROUND],
    }
    data.warnings.extend(class_warnings(warnings))
    classes = (f"{label} ({count})" for label, count in data.counts().items())
    say(f"Classes:    {listed(classes, 2000)}, with how many pictures show each")
    if any(label.isdecimal() and label != str(number) for number, label in enumerate(data.labels)):
        say("Predicted masks number these classes from 0, in this order.")
    describe_split(data, given.parts)
    return data
