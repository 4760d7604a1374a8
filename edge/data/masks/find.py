"""From what the user typed as DATA to its pictures and their masks, by role."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from edge.core.errors import UserError, say
from edge.data import Mask, Numbers, Sample, Skipped
from edge.data.boxes.find import read_each
from edge.data.formats.mask_pairs import has_painted_masks, is_mask_folder, pair_masks
from edge.data.groups import with_augmented_grouped
from edge.data.masks import BACKGROUND, FORMATS, IGNORED, MaskSet, classes_in
from edge.data.masks.outlined import read_outlined
from edge.data.masks.painted import read_painted
from edge.data.merge import by_rarest_class, each_photo, merged, spellings
from edge.data.names import BACKGROUND_NAMES, class_key, is_storage, split_of
from edge.data.scan import scan
from edge.imaging.loading import is_picture, visible_files
from edge.util.listing import listed_once, subfolders

VOID = re.compile(r"_*(?:void|unlabell?ed|ignored?)_*", re.IGNORECASE)
MEASURED_MASKS = 20


@listed_once()
def find_masks(
    paths: Sequence[Path], skipped: Skipped, labels: Sequence[str] = (), ignore: Collection[str] = ()
) -> MaskSet:
    """Several sets are merged by class name. What is not split is "train".

    `labels` are a model's classes, which name the class numbers of a set that has no names.
    """
    sets = read_each(paths, lambda path: _read(path, skipped, labels))
    spelling, unwanted = spellings([set(each.labels) for each in sets]), set(map(class_key, ignore))
    for name in (name for name in ignore if not labels and class_key(name) not in map(class_key, spelling)):
        raise UserError(f"--ignore: the masks have no class {name!r}. They have {', '.join(spelling)}.")
    renamed, order = [], []
    for found in sets:
        names = {name: spelling[name] for name in found.labels if class_key(name) not in unwanted}
        names.update({name: BACKGROUND for name in (*names, BACKGROUND) if BACKGROUND_NAMES.fullmatch(name)})
        names.update(_voids(found, [name for name in names if VOID.fullmatch(name)], labels))
        if class_key(BACKGROUND) in unwanted:
            del names[BACKGROUND]
        order += [names.get(name, "") for name in found.labels]
        renamed.append(each_photo(found.parts, partial(_renamed, names)))
    order, parts = list(dict.fromkeys(filter(None, order))), merged(renamed)
    if not parts or len(order) >= IGNORED:
        fault = f"over {IGNORED - 1} classes" if parts else "no picture with a mask"
        raise UserError(f"{paths[0]} has {fault}. {FORMATS}")
    parts = by_rarest_class(parts, lambda photo: classes_in(photo) - {BACKGROUND})
    return MaskSet(order, with_augmented_grouped(parts))


def _read(data: Path, skipped: Skipped, labels: Sequence[str]) -> MaskSet:
    found = scan(data)
    listing, pairs, has_outlines = found.listing, found.masks, any(each.outlined for each in found.readings)
    if not pairs.masks and not has_outlines and not listing.named:
        pairs = pair_masks(listing.pictures + _masks_beside(listing.root))._replace(strays=[])
    if has_painted_masks(pairs):
        found.name_unused([], "the masks are used", skipped)
        return read_painted(listing, pairs, skipped, labels)
    if pairs.masks and not has_outlines:
        first = next(iter(pairs.masks.values()))[0]
        raise UserError(f"{first} and the files beside it look like photos, and not like masks. {FORMATS}")
    if not found.readings and not found.unread:
        raise UserError(f"{data} has no masks that match its pictures' names. {FORMATS}")
    return read_outlined(data, skipped, labels)


def _masks_beside(folder: Path) -> list[Path]:
    """The masks of a folder of pictures alone, such as images, photos/test or CamVid's test."""
    found, folder = [], folder.resolve()
    while (is_storage(folder.name) or split_of(folder.name)) and folder != folder.parent:
        twins = (each for each in subfolders(folder.parent) if is_mask_folder(each.name) and each != folder)
        found += [path for twin in twins for path in visible_files(twin) if is_picture(path)]
        folder = folder.parent
    return found


def _voids(found: MaskSet, voids: Sequence[str], labels: Sequence[str]) -> dict[str, str]:
    """What such classes become. Some tools give that name to the background, which has to be learned."""
    if not voids:
        return {}
    if labels:
        is_background = BACKGROUND in labels and BACKGROUND not in found.labels
        return dict.fromkeys(voids, BACKGROUND if is_background else "")
    masks = [photo.mask for part in found.parts.values() for photo in part.photos if photo.mask]
    some = masks[:: 1 + len(masks) // MEASURED_MASKS]
    shares = [mask.draw(lambda name: int(name in voids)).mean() for mask in some]
    has_background = any(map(BACKGROUND_NAMES.fullmatch, found.labels))
    most = not has_background and (len(found.labels) - len(voids) < 2 or np.mean(shares) > 0.5)
    fate = "are learned as the background" if most else "are neither learned nor scored"
    say(f"The pixels of {' and '.join(voids)} {fate}.")
    return dict.fromkeys(voids, BACKGROUND if most else "")


def _renamed(names: dict[str, str], photo: Sample) -> Sample:
    classes = frozenset(filter(None, map(names.get, classes_in(photo))))
    return photo._replace(mask=photo.mask and Mask(classes, partial(_draw_renamed, photo.mask, names)))


def _draw_renamed(mask: Mask, names: dict[str, str], numbers: Numbers) -> np.ndarray:
    return mask.draw(lambda name: numbers(names.get(name, "")))
