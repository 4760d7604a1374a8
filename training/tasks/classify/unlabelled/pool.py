"""Finding the unlabelled photos, without their duplicates and without any that would leak into a score."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from edge.core.errors import UserError, say
from edge.data import Sample, Skipped, Tentative, load_photos
from edge.data.archive import is_archive, unpacked
from edge.data.names import role_of
from edge.data.review import filled_rows, is_review, place_of
from edge.data.videos import MOST_UNLABELLED_FRAMES, frames_of
from edge.imaging.loading import is_picture, is_video, visible_files
from edge.imaging.preprocessing import stretch
from edge.util.files import as_given, sha256
from training.data.dataset import Dataset, readable
from training.data.similarity import DUPLICATE, INPUT_PX, VERY_NEAR, Looks, leaders
from training.engine.progress import progress

# So many are looked at, and so many of those that are left go to the teacher, which takes far longer.
MOST_READ, MOST_EMBEDDED = 10_000, 3_000


@dataclass(frozen=True)
class Pool:
    # A video's frames have it as their group.
    photos: list[Sample]
    # For each, whether it is so like a validation photo that the scored model must not learn it.
    near_val: np.ndarray
    # For each, how many duplicates of it were passed over.
    copies: np.ndarray
    # Those that the user's review calls unknown.
    refused: list[Sample]
    found: int
    # How many were passed over, by the reason.
    passed_over: Counter[str]


def find_unlabelled(paths: Sequence[Path], skipped: Skipped) -> list[Sample]:
    """Every picture below the paths, and frames of every video. Names mean nothing."""
    found: list[Sample] = []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist. Give --unlabelled folders, archives or videos.")
        if not (photos := list(_photos_in(path, skipped))):
            raise UserError(f"{path} holds no picture or video. Give --unlabelled one that does.")
        found += photos
    return list({place_of(photo.path): photo for photo in found}.values())


def _photos_in(path: Path, skipped: Skipped) -> Iterator[Sample]:
    for file in visible_files(path) if path.is_dir() else [path]:
        if is_picture(file):
            yield Sample(file, "")
        elif is_video(file):
            frames = frames_of(file, skipped, MOST_UNLABELLED_FRAMES)
            yield from (Sample(frame, "", place_of(file)) for frame in frames)
        elif is_archive(file) and file == path:
            yield from _photos_in(unpacked(file), skipped)
        elif is_archive(file):
            skipped.ignore(file, "it is an archive in a folder; name it after --unlabelled to use it")


def read_pool(paths: Sequence[Path], roots: Sequence[Path], data: Dataset) -> Pool:
    """`roots` are those of `data`."""
    found = find_unlabelled(paths, data.skipped)
    labelled = {place_of(photo.path) for photo in (*data.train, *data.val, *data.test)}
    refused = set(map(place_of, filled_rows(filter(is_review, roots)))) - labelled
    places = {photo: place_of(photo.path) for photo in found}
    new = [photo for photo, place in places.items() if place not in labelled and place not in refused]
    held = _test_folders(new, paths, roots) | _videos(data.test) - _videos(data.train)
    usable = [photo for photo in new if held.isdisjoint(Path(places[photo]).parents)]
    pool = pool_of(usable, data)
    pool.passed_over.update(labelled=len(found) - len(new), test=len(new) - len(usable))
    negatives = readable(
        [photo for photo in found if places[photo] in refused], data.inputs.plain, Tentative()
    )
    return replace(pool, refused=negatives, found=len(found))


def pool_of(found: Sequence[Sample], data: Dataset) -> Pool:
    if not found:
        return Pool([], np.zeros(0, bool), np.zeros(0, int), [], 0, Counter())
    users, photos = data.val + data.test + data.train, [found[n] for n in _sample(found, MOST_READ)]
    loaded = load_photos(photos, data.skipped, data.inputs.grey_bits, lambda _, p: stretch(p, INPUT_PX))
    pixels = dict(progress(loaded, "Reading", total=len(photos), unit="photo", leave=False, delay=2))
    passed_over = Counter(too_many=len(found) - len(photos), unreadable=len(photos) - len(pixels))
    photos = list(pixels)

    def load(number: int) -> np.ndarray:
        if number < len(users):
            return stretch(data.inputs.source(users[number].path), INPUT_PX)
        return pixels[photos[number - len(users)]]

    # Centred on the user's photos, so that likeness does not depend on what else was mixed in.
    looks = Looks.of(load, len(users) + len(photos), centred_on=len(users))
    theirs, ours = looks.units.split([len(users), len(photos)])
    val, test, _ = theirs.split([len(data.val), len(data.test), len(data.train)])
    near_val, near_test = (_is_near(ours, held_out) for held_out in (val, test))
    first = leaders(looks.units, DUPLICATE, len(users), looks.same_thumbnails)[len(users) :] - len(users)
    unique = first == np.arange(len(photos))
    passed_over["test"] += int(near_test.sum())
    passed_over["duplicates"] += int((~unique & ~near_test).sum())
    left = np.flatnonzero(unique & ~near_test)
    chosen = left[_sample([photos[n] for n in left], MOST_EMBEDDED)]
    passed_over["too_many"] += len(left) - len(chosen)
    val_videos = _videos(data.val) - _videos(data.train)
    near_val |= np.array([Path(photo.group) in val_videos for photo in photos], bool)
    copies = np.bincount(first[first >= 0], minlength=len(photos)) - 1
    kept = [photos[n] for n in chosen]
    return Pool(kept, near_val[chosen], copies[chosen], [], len(found), passed_over)


def _is_near(units: torch.Tensor, others: torch.Tensor) -> np.ndarray:
    return torch.cat([(part @ others.T > VERY_NEAR).any(1) for part in units.split(1024)]).numpy()


def _videos(photos: Sequence[Sample]) -> set[Path]:
    return set(filter(is_video, {Path(place_of(photo.path)).parent for photo in photos}))


def _test_folders(photos: Sequence[Sample], paths: Sequence[Path], roots: Sequence[Path]) -> set[Path]:
    """Those in or beside the labelled sets, which `evaluate` may well be given. A named one is used."""
    homes = {home for root in roots for home in (root.resolve(), root.resolve().parent)}
    folders = {folder for photo in photos for folder in Path(place_of(photo.path)).parents}
    named = {folder for path in paths for folder in (path.resolve(), *path.resolve().parents)}
    held = {folder for folder in folders - named if folder.parent in homes and role_of(folder.name) == "test"}
    for folder in sorted(held):
        say(f"Left out {as_given(folder)}, as it is for scoring. Name it after --unlabelled to use it.")
    return held


def _sample(photos: Sequence[Sample], most: int) -> np.ndarray:
    """The numbers of a random sample, which mostly stays as photos are added, so that the cache serves."""
    keys = [sha256(ascii(Path(place_of(photo.path)).parts[-2:]).encode()) for photo in photos]
    return np.sort(np.argsort(keys, kind="stable")[:most])
