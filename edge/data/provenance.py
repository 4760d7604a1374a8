"""Which photos a model learned from, and so which earlier models it succeeds."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from edge.core.metadata import ModelMetadata
from edge.data.names import class_key
from edge.imaging.loading import load_pictures
from edge.imaging.perceptual_hash import hash_table, is_in_table, perceptual_hash
from edge.util.files import sha256
from edge.util.read_ahead import read_ahead

# The lowest digests are kept (a bottom-k sketch), so that like sets of photos keep like samples.
MOST_DIGESTS, MOST_PERCEPTUAL_HASHES = 4096, 1024
HIGHEST_DIGEST = "f" * 12
NAME_DIGITS = 16
LEAST_KEPT_SHARE = 0.5
THREADS, FILES_A_TASK = 4, 256


class PhotoSet(NamedTuple):
    """The photos of one run of `train` or `teach`."""

    classes: list[str]
    digests: list[str]
    # No digest up to this one is left out. None for the arbitrary sample in metadata of format 2.
    complete_to: str | None

    def share_in(self, other: PhotoSet) -> float:
        """An estimate of how many of these photos are in `other`, from 0 to 1."""
        theirs = set(other.digests)
        if other.complete_to is None:
            return other.share_in(self) if self.complete_to else float(not theirs.isdisjoint(self.digests))
        found = [each in theirs for each in self.digests if each <= other.complete_to]
        return sum(found) / max(len(found), 1)


class Lineage(NamedTuple):
    """What tells a model from every other. All its variants have the same."""

    name: str
    ancestors: list[str]
    sets: list[PhotoSet]

    @staticmethod
    def of(metadata: ModelMetadata) -> Lineage:
        # A successor need not keep the unlabelled photos.
        sets = [_photo_set(stored) for stored in _stored_sets(metadata) if not stored.get("model_labelled")]
        if metadata.photos:
            name = sha256(json.dumps(sets).encode())[:NAME_DIGITS]
        elif metadata.trained_on == "ImageNet" and not sets:
            name = "ImageNet"
        else:
            name = metadata.checkpoint_hash[:NAME_DIGITS]
        return Lineage(name, metadata.ancestors or [], sets)

    def succeeds(self, earlier: Lineage) -> bool:
        """True for that model, and for one that kept most classes and photos of each set that it learned."""
        if earlier.name in (self.name, *self.ancestors):
            return True
        mine = {class_key(label) for its in self.sets for label in its.classes}

        def kept(theirs: PhotoSet) -> bool:
            # Two unrelated models may well share their photos of one class, such as the background.
            named = sum(class_key(label) in mine for label in theirs.classes)
            return (2 * named > len(theirs.classes) or not theirs.classes) and (
                not theirs.digests or sum(map(theirs.share_in, self.sets)) >= LEAST_KEPT_SHARE
            )

        return any(theirs.digests for theirs in earlier.sets) and all(map(kept, earlier.sets))


def digest(path: Path) -> str:
    """Enough to know the file again under any name, and no more."""
    return digest_of(path.read_bytes())


def digest_of(content: bytes) -> str:
    return sha256(content)[:12]


def with_training_photos(
    metadata: ModelMetadata,
    photos: Sequence[Path],
    earlier: ModelMetadata | None = None,
    model_labelled: Sequence[Path] = (),
) -> ModelMetadata:
    """The metadata of a model trained on `photos`. `earlier` is that of the checkpoint that it replaces."""
    files = _by_digest(photos)
    sets = [_stored(metadata, metadata.labels, files, {})]
    if model_labelled:
        sets.append({**_stored(metadata, [], _by_digest(model_labelled), {}), "model_labelled": True})
    metadata = replace(metadata, digests=None, ancestors=None, photos=sets)
    whole = Lineage.of(metadata)._replace(sets=[PhotoSet(metadata.labels, list(files), HIGHEST_DIGEST)])
    if earlier is None or not whole.succeeds(parent := Lineage.of(earlier)):
        return metadata
    names = [name for name in (*parent.ancestors, parent.name) if name != whole.name]
    return replace(metadata, ancestors=names or None)


def with_taught_photos(
    metadata: ModelMetadata,
    base: ModelMetadata,
    photos: Sequence[Path],
    labels: Iterable[str],
    hashes: Mapping[Path, np.ndarray] | None = None,
) -> ModelMetadata:
    """The metadata of a model that is `base`, taught these `labels` from `photos`.

    Photos whose perceptual `hashes` are given are not decoded again.
    """
    parent, added = Lineage.of(base), _stored(metadata, sorted(set(labels)), _by_digest(photos), hashes or {})
    ancestors = dict.fromkeys([*parent.ancestors, parent.name, base.checkpoint_hash[:NAME_DIGITS]])
    sets = [*_stored_sets(base), {**added, "taught": True}]
    return replace(metadata, digests=None, photos=sets, ancestors=list(ancestors))


def comes_from(metadata: ModelMetadata, checkpoint_hash: str) -> bool:
    """Whether it was converted from that checkpoint, and perhaps then taught."""
    names = metadata.checkpoint_hash[:NAME_DIGITS], *(metadata.ancestors or [])
    return checkpoint_hash[:NAME_DIGITS] in names


def has_learned(metadata: ModelMetadata, path: Path, picture: Image.Image) -> bool:
    """Whether it knows this loaded photo again, even resized or saved anew. Of many, it knows a sample."""
    sets = _stored_sets(metadata)
    if not sets:
        return False
    exact = digest(path)
    return any(exact in stored["digests"] for stored in sets) or is_in_table(
        perceptual_hash(picture), bytes.fromhex("".join(stored["perceptual_hashes"] for stored in sets))
    )


def learned_digests(metadata: ModelMetadata) -> set[str]:
    """Of the files that it learned. Of very many, it is a sample."""
    return {each for stored in metadata.photos or [] for each in stored["digests"].split()}


def knows_all_photos(metadata: ModelMetadata) -> bool:
    """Whether `has_learned` knows every file that the model learned, and not only a sample."""
    return all(stored["complete_to"] == HIGHEST_DIGEST for stored in _stored_sets(metadata))


def _by_digest(photos: Sequence[Path]) -> dict[str, Path]:
    def digests(start: int) -> dict[str, Path]:
        found = {}
        for path in photos[start : start + FILES_A_TASK]:
            # A photo that was removed during a long training run must not cost the model.
            with contextlib.suppress(OSError):
                found[digest(path)] = path
        return found

    parts = read_ahead(digests, range(0, len(photos), FILES_A_TASK), THREADS)
    return {key: path for part in parts for key, path in part.items()}


def _stored(
    metadata: ModelMetadata, classes: list[str], files: dict[str, Path], known: Mapping[Path, np.ndarray]
) -> dict[str, Any]:
    lowest = sorted(files)[:MOST_DIGESTS]
    chosen = [files[key] for key in lowest[:MOST_PERCEPTUAL_HASHES]]
    unknown = [path for path in chosen if path not in known]
    loaded = load_pictures(unknown, metadata.grey_bits, lambda _, picture: perceptual_hash(picture))
    found = {**known, **dict(zip(unknown, list(loaded)))}
    hashes = [each for each in map(found.get, chosen) if isinstance(each, np.ndarray)]
    return {
        "classes": classes,
        "digests": " ".join(lowest),
        "complete_to": lowest[-1] if len(files) > MOST_DIGESTS else HIGHEST_DIGEST,
        "perceptual_hashes": hash_table(hashes).hex(),
    }


def _stored_sets(metadata: ModelMetadata) -> list[dict[str, Any]]:
    if metadata.photos or not metadata.digests:
        return metadata.photos or []
    # Format 2 has a sample of the training photos, and only the classes of the taught ones.
    taught = metadata.head["taught"] if metadata.head else []
    sets = [([label for label in metadata.labels if label not in taught], metadata.digests), (taught, [])]
    return [
        {"classes": classes, "digests": " ".join(digests), "complete_to": None, "perceptual_hashes": ""}
        for classes, digests in sets
        if classes or digests
    ]


def _photo_set(stored: dict[str, Any]) -> PhotoSet:
    return PhotoSet(stored["classes"], stored["digests"].split(), stored["complete_to"])
