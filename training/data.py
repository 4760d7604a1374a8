"""Finding a data set's readable photos, and splitting them. Test photos are never read."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.datasets import LAYOUT, Photo, Skipped, find_photos, find_splits
from edge.errors import UserError, say
from edge.files import sha256
from edge.pictures import UnreadablePicture
from training import team
from training.inputs import Inputs
from training.progress import progress
from training.read_ahead import read_ahead

VAL_SHARE = 0.15


@dataclass(frozen=True)
class Dataset:
    labels: list[str]
    train: list[Photo]
    val: list[Photo]
    skipped: Skipped
    inputs: Inputs

    def counts(self) -> dict[str, int]:
        found = Counter(photo.label for photo in self.train + self.val)
        return {label: found[label] for label in self.labels}


def class_numbers(photos: Sequence[Photo], labels: Sequence[str]) -> np.ndarray:
    number = {label: index for index, label in enumerate(labels)}
    return np.array([number[photo.label] for photo in photos], dtype=np.int64)


def fingerprint(photos: Sequence[Photo]) -> str:
    """Changes when a photo is added, removed, relabelled or edited, but not when their folder moves."""
    return sha256(ascii([(p.label, p.path.name, p.path.stat().st_size) for p in photos]).encode())


def read_dataset(root: Path, size_px: int, seed: int) -> Dataset:
    splits = find_splits(root) or {"train": root}
    if "train" not in splits:
        raise UserError(f"{root} has {' and '.join(splits)} photos but no train folder. Add one.")
    skipped, inputs = Skipped(), Inputs(size_px)
    train = readable(find_photos(splits["train"], skipped), inputs.plain, skipped)
    labels = sorted({photo.label for photo in train})
    if len(labels) < 2:
        found = f"only one class, {labels[0]}" if labels else "no picture that can be read"
        raise UserError(f"{splits['train']} has {found}, and training needs two classes. {LAYOUT}")
    if "val" in splits:
        val = readable(find_photos(splits["val"], skipped), inputs.plain, skipped)
        require_known_classes(val, labels, splits["val"])
    else:
        train, val = split_by_class(train, seed)
    say(f"Training:   {len(train)} photos from {splits['train']}")
    say(f"Validation: {len(val)} photos from {splits.get('val', 'the same folder, set aside')}")
    if "test" in splits:
        say(f"Test:       {splits['test']} is left for scoring")
    return Dataset(labels, train, val, skipped, inputs)


def require_known_classes(photos: Sequence[Photo], labels: Sequence[str], folder: Path) -> None:
    strangers = textwrap.shorten(", ".join(sorted({photo.label for photo in photos} - set(labels))), 200)
    if strangers or not photos:
        found = f"classes that training lacks: {strangers}" if photos else "no readable picture"
        raise UserError(f"{folder} has {found}. Match it to the train folder, or remove it.")


def split_by_class(photos: list[Photo], seed: int) -> tuple[list[Photo], list[Photo]]:
    by_label: dict[str, list[Photo]] = {}
    for photo in photos:
        by_label.setdefault(photo.label, []).append(photo)
    rng = np.random.default_rng(seed)
    train: list[Photo] = []
    val: list[Photo] = []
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


def at_most(photos: Sequence[Photo], each: int, seed: int) -> np.ndarray:
    """The numbers of up to `each` photos of every class, at random."""
    taken: Counter[str] = Counter()
    chosen = []
    for index in np.random.default_rng(seed).permutation(len(photos)):
        taken[photos[index].label] += 1
        if taken[photos[index].label] <= each:
            chosen.append(index)
    return np.sort(chosen)


def balanced_order(targets: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices that take the classes in turn, and each class's photos in shuffled passes."""
    classes = np.unique(targets)
    each = math.ceil(count / len(classes))
    columns = []
    for label in classes:
        members = np.flatnonzero(targets == label)
        passes = np.tile(members, (math.ceil(each / len(members)), 1))
        columns.append(rng.permuted(passes, axis=1).ravel()[:each])
    return rng.permuted(np.stack(columns, axis=1), axis=1).ravel()[:count]


def readable(photos: Sequence[Photo], read: Callable[[Path], object], skipped: Skipped) -> list[Photo]:
    """The photos that `read` takes. The others are named before any training starts."""

    def fault(index: int) -> dict[int, str]:
        try:
            read(photos[index].path)
        except UnreadablePicture as error:
            return {index: error.reason}
        return {}

    mine = team.share(len(photos))
    found = progress(read_ahead(fault, mine), "Reading", total=len(mine), unit="photo", leave=False, delay=2)
    faults = dict(pair for part in team.gather([p for one in found for p in one.items()]) for pair in part)
    for index, reason in faults.items():
        skipped.add(photos[index].path, reason)
    return [photo for index, photo in enumerate(photos) if index not in faults]
