"""A data set whose targets are classes, and the warnings about those classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.core.errors import UserError, say
from edge.core.metadata import ModelMetadata
from edge.data import LAYOUT, Part, Sample, Skipped
from edge.data.find import find_datasets
from edge.data.names import as_spelt_in
from training.data.class_warnings import CUT, MORE_PHOTOS, UNSCORED, class_warnings, listed
from training.data.dataset import Dataset, describe_split, read_samples, require_training_part
from training.data.duplicates import grouped
from training.data.sampling import by_stratum
from training.data.split import split

FEW_GROUPS = 5


def class_numbers(photos: Iterable[Sample], labels: Sequence[str]) -> np.ndarray:
    number = {label: index for index, label in enumerate(labels)}
    return np.array([number[photo.target] for photo in photos], dtype=np.int64)


def read_dataset(roots: Path | Sequence[Path], size_px: int, seed: int, grey: bool = False) -> Dataset:
    roots, skipped = [roots] if isinstance(roots, Path) else roots, Skipped()
    parts = find_datasets(roots, skipped)
    require_training_part(roots, parts)
    found, inputs = read_samples(parts, (size_px, size_px), grey, skipped)
    classes, set_aside = by_stratum(found["train"]), "val" not in parts
    labels = sorted(classes)
    if len(labels) < 2:
        lack = f"only one class, {labels[0]}" if labels else "no picture that can be read"
        raise UserError(
            f"{parts['train'].origin} has {lack}, and training needs two classes. {LAYOUT} "
            "To learn what good parts look like, and find defects, give --task anomaly."
        )
    if not set_aside:
        require_known_classes(found["val"], labels, parts["val"].origin)
    for label in (label for label in labels if set_aside and len(classes[label]) < 2):
        raise UserError(
            f"The class {label} has one photo, but needs one for training and one for validation. "
            "Add photos (20 or more work well), or remove its folder."
        )
    found, duplicates = grouped(found, inputs)
    train, val, cut = split(found["train"], seed) if set_aside else (found["train"], found["val"], [])
    test = found.get("test", [])
    warnings = duplicates.warnings() + _class_warnings(train, val, test, cut)
    data = Dataset(train, val, skipped, inputs, test, duplicates, warnings, set_aside, labels)
    _describe(data, parts)
    return data


def dataset_for(metadata: ModelMetadata, roots: Sequence[Path], seed: int) -> Dataset:
    data = read_dataset(roots, metadata.input.side_px, seed)
    spelling = dict(zip(as_spelt_in(data.labels, metadata.labels), metadata.labels))
    if sorted(spelling) != data.labels:
        raise UserError(
            f"{roots[0]} has the classes {', '.join(data.labels)}, but the checkpoint's are "
            f"{', '.join(metadata.labels)}. Name photos of those with --data."
        )
    train, val = ([p._replace(target=spelling[p.target]) for p in part] for part in (data.train, data.val))
    return replace(data, train=train, val=val, labels=metadata.labels)


def _independent(photos: Iterable[Sample]) -> Counter[str]:
    """Each class's number of groups and lone photos."""
    return Counter(label for label, _ in {(photo.target, photo.group or photo.path) for photo in photos})


def _class_warnings(train: list[Sample], val: list[Sample], test: list[Sample], cut: list[str]) -> list[str]:
    sizes, groups = Counter(photo.target for photo in train + val), _independent(train + val)
    few = {label for label in sizes if groups[label] < min(FEW_GROUPS, sizes[label])}
    warnings = {
        CUT: set(cut),
        f"The photos of {{}} form fewer than {FEW_GROUPS} independent groups. {MORE_PHOTOS}": few - set(cut),
        UNSCORED: set(sizes) - {photo.target for photo in val},
        "The test photos of {} match no training class. Use the same class names in both.": (
            {photo.target for photo in test} - set(sizes)
        ),
    }
    return class_warnings({warning: sorted(labels) for warning, labels in warnings.items()})


def _describe(data: Dataset, parts: dict[str, Part]) -> None:
    groups = _independent(data.train + data.val)
    classes = [
        f"{label} ({count}{f', {groups[label]} independent' * (groups[label] < count)})"
        for label, count in data.counts().items()
    ]
    say(f"Classes:    {listed(classes, 2000)}")
    describe_split(data, parts)


def require_known_classes(photos: Sequence[Sample], labels: Sequence[str], origin: str) -> None:
    unknown = listed(sorted({photo.target for photo in photos} - set(labels)))
    if unknown or not photos:
        found = f"classes that training lacks: {unknown}" if photos else "no readable picture"
        raise UserError(f"{origin} has {found}. Match it to the train folder, or remove it.")
