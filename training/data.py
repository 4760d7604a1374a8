"""Reading a data set into memory, and splitting it. Test photos are never read."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from edge.datasets import LAYOUT, Photo, Skipped, find_photos, find_splits, load_photos
from edge.errors import UserError, say
from edge.preprocess import preprocess
from training.progress import progress

VAL_SHARE = 0.15
# Pictures are kept this much larger than the input, so that crops of them stay sharp.
KEPT_SCALE = 1.4


@dataclass(frozen=True)
class Example:
    photo: Photo
    # The input exactly as the board would make it, and a larger copy of the true shape to vary.
    pixels: np.ndarray
    picture: Image.Image


@dataclass(frozen=True)
class Dataset:
    labels: list[str]
    train: list[Example]
    val: list[Example]
    skipped: Skipped

    def counts(self) -> dict[str, int]:
        found = Counter(example.photo.label for example in self.train + self.val)
        return {label: found[label] for label in self.labels}

    def targets(self, examples: list[Example]) -> np.ndarray:
        index = {label: number for number, label in enumerate(self.labels)}
        return np.array([index[example.photo.label] for example in examples], dtype=np.int64)


def read_dataset(root: Path, size_px: int, seed: int) -> Dataset:
    splits = find_splits(root) or {"train": root}
    if "train" not in splits:
        raise UserError(f"{root} has {' and '.join(splits)} photos but no train folder. Add one.")
    skipped = Skipped()
    train = _read(splits["train"], size_px, skipped)
    labels = sorted({example.photo.label for example in train})
    if len(labels) < 2:
        found = f"only one class, {labels[0]}" if labels else "no picture that can be read"
        raise UserError(f"{splits['train']} has {found}, and training needs two classes. {LAYOUT}")
    if "val" in splits:
        val = _read(splits["val"], size_px, skipped)
        strangers = sorted({example.photo.label for example in val} - set(labels))
        if strangers or not val:
            found = f"classes that training lacks: {', '.join(strangers)}" if val else "no readable picture"
            raise UserError(f"{splits['val']} has {found}. Match it to {splits['train']}, or remove it.")
    else:
        train, val = split_by_class(train, seed)
    say(f"Training:   {len(train)} photos from {splits['train']}")
    say(f"Validation: {len(val)} photos from {splits.get('val', 'the same folder, set aside')}")
    if "test" in splits:
        say(f"Test:       {splits['test']} is left for `smobilenet evaluate`")
    return Dataset(labels, train, val, skipped)


def split_by_class(examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    by_label: dict[str, list[Example]] = {}
    for example in examples:
        by_label.setdefault(example.photo.label, []).append(example)
    rng = np.random.default_rng(seed)
    train: list[Example] = []
    val: list[Example] = []
    for label, members in sorted(by_label.items()):
        if len(members) < 2:
            raise UserError(
                f"The class {label} has one photo, and needs one to learn from and one to check with. "
                "Add photos (20 or more work well), or remove its folder."
            )
        shuffled = [members[index] for index in rng.permutation(len(members))]
        held_out = max(1, round(len(members) * VAL_SHARE))
        val += shuffled[:held_out]
        train += shuffled[held_out:]
    return train, val


def _read(folder: Path, size_px: int, skipped: Skipped) -> list[Example]:
    photos = progress(find_photos(folder, skipped), "Reading", unit="photo", leave=False, delay=2)
    examples = []
    for photo, picture in load_photos(photos, skipped):
        pixels = preprocess(picture, size_px)
        scale = size_px * KEPT_SCALE / min(picture.size)
        picture.thumbnail((math.ceil(picture.width * scale), math.ceil(picture.height * scale)))
        examples.append(Example(photo, pixels, picture))
    return examples
