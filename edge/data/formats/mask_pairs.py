"""Telling masks from pictures by their names, and finding the picture that each mask is of."""

from __future__ import annotations

import contextlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from edge.data.formats.mask_files import read_runs
from edge.data.named_files import plain_stem
from edge.data.names import BACKGROUNDS, GOOD_NAMES, MASK_FOLDERS, PHOTO_FOLDERS, class_key, split_of
from edge.imaging.loading import UnreadablePicture

MASK_WORDS = r"masks?|labels?|lab|annot(?:ations?)?|gt|ground[ _-]?truth|seg(?:mentation)?"
PHOTO_WORDS = r"images?|imgs?|photos?|rgb|sat|leftimg8bit"
# As in train_masks, trainannot and labels_val.
IN_FOLDER = re.compile(
    rf"(?:(?:^|[ ._-]|(?<=train)|(?<=val)|(?<=test))(?:{MASK_WORDS})$|^(?:masks?|labels?|gt|ann)[ _-])"
)
IN_PHOTO_FOLDER = re.compile(rf"(?:^|[ ._-])(?:{PHOTO_WORDS})(?:$|[ ._-])")
# As in 1_mask, 1_mask_2, mask_1, CamVid's 1_L, Cityscapes' 1_gtFine_labelIds, and LabelMe's label beside img.
IN_STEM = re.compile(
    rf"[ ._-](?:{MASK_WORDS}|l|m|gtfine_\w+)(?:_\d)?$|^(?:masks?|labels?|gt|seg)[ _-]?(?=\d)|^masks?[ _-]"
    r"|^(?:mask|label|gt)(?:_viz)?$"
)
IN_PHOTO_STEM = re.compile(rf"[ ._-](?:{PHOTO_WORDS}|jpe?g|png|bmp|tiff?)$|^(?:{PHOTO_WORDS})[ _-]?")
# They number the objects, and not the classes.
OF_INSTANCES = re.compile(r"object|instance")
OF_COLOURS = re.compile(r"colou?r|rgb|vi[sz]")
OPENED_MASKS = 7


class Pairs(NamedTuple):
    # Each picture's masks.
    masks: dict[Path, list[Path]]
    unmasked: list[Path]
    # Masks of no picture, and folders whose masks are of pictures that others label.
    strays: list[Path]
    repeats: list[Path]


def is_mask_folder(name: str) -> bool:
    name = name.casefold()
    return bool(MASK_FOLDERS.fullmatch(name) or IN_FOLDER.search(name))


def is_clean(folder: str) -> bool:
    """A picture in a folder of this name needs no mask."""
    return class_key(folder) in GOOD_NAMES or bool(BACKGROUNDS.fullmatch(folder))


def pair_masks(files: Sequence[Path]) -> Pairs:
    """Of all the picture files of a set."""
    top = len(Path(os.path.commonpath([os.path.abspath(path) for path in files])).parts) if files else 0

    @lru_cache(maxsize=None)
    def folders(folder: Path) -> tuple[str, ...]:
        return tuple(name.casefold() for name in Path(os.path.abspath(folder)).parts[top:])

    homes = {folder: _home(folders(folder)) for folder in {path.parent for path in files}}
    # Where a PNG lies beside another file of its name, it is that one's mask.
    twins = {path.with_suffix("") for path in files if path.suffix.lower() != ".png"}
    stems = {IN_PHOTO_STEM.sub("", plain_stem(path)) for path in files}
    series = {}
    for path in files:
        mark, bare = IN_STEM.search(plain_stem(path)), IN_STEM.sub("", plain_stem(path))
        is_twin = path.suffix.lower() == ".png" and path.with_suffix("") in twins
        if homes[path.parent] or is_twin or (mark and IN_PHOTO_STEM.sub("", bare) in stems):
            series[path] = f"{homes[path.parent]} {re.sub(r'_[0-9]$', '', mark[0]) if mark else ''}"
    pictures = [path for path in files if path not in series]
    # By stem, with and without the word for a picture; and by that within each folder.
    by_stem: dict[tuple[str, Path | None], list[Path]] = {}
    for picture in pictures if series else ():
        own = plain_stem(picture), "/" + IN_PHOTO_STEM.sub("", plain_stem(picture))
        for key in product(own, (picture.parent, None)):
            by_stem.setdefault(key, []).append(picture)
    found: dict[Path, list[Path]] = {}
    strays = []
    for mask in series:
        bare = IN_STEM.sub("", plain_stem(mask))
        names = plain_stem(mask), bare, "/" + IN_PHOTO_STEM.sub("", bare)
        named = next(filter(None, map(by_stem.get, product(names, (mask.parent, None)))), [])
        if ranked := _nearest(folders(mask.parent), [(folders(p.parent), p) for p in named]):
            found.setdefault(ranked, []).append(mask)
        else:
            strays.append(mask)
    masks, repeats = _one_series_each(found, series)
    return Pairs(masks, [picture for picture in pictures if picture not in masks], strays, repeats)


def has_painted_masks(pairs: Pairs) -> bool:
    """A folder named mask may hold photos of people who wear one."""
    masks, drawn = [its[0] for its in pairs.masks.values()], []
    for mask in masks[:: 1 + len(masks) // OPENED_MASKS]:
        with contextlib.suppress(UnreadablePicture):
            drawn.append(read_runs(mask).looks_drawn())
    return bool(masks) and 2 * sum(drawn) >= len(drawn)


def masks_among(pictures: Sequence[Path]) -> set[Path]:
    """For a task that learns no masks: the files that are named as masks, and do not look like photos."""
    pairs = pair_masks(pictures)
    named = set(pictures).difference(pairs.masks, pairs.unmasked)
    stems = {(path.parent, path.stem): path for path in pictures}
    # Any word may follow the name of a photo, if that photo does not look like a mask too.
    for path in pictures:
        photo = stems.get((path.parent, re.sub(r"[ ._-][^\W\d]+$", "", path.stem)), path)
        if photo != path and is_mask(photo) is False:
            named.add(path)
    return {path for path in named if is_mask(path) is not False}


def is_mask(path: Path) -> bool | None:
    """By its pixels. None if it cannot be read."""
    try:
        return read_runs(path).looks_like_mask()
    except UnreadablePicture:
        return None


def _home(folders: tuple[str, ...]) -> str:
    """The folder that makes these files masks, without its split. The innermost that tells decides."""
    for name in reversed(folders):
        if is_mask_folder(name):
            return re.sub(r"train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?", "", name)
        # COCO's panoptic files number the objects, whose classes are elsewhere.
        if PHOTO_FOLDERS.fullmatch(name) or IN_PHOTO_FOLDER.search(name) or "panoptic" in name:
            break
    return ""


@lru_cache(maxsize=4096)
def _place(folders: tuple[str, ...]) -> tuple[frozenset[str], str | None]:
    """What is left of the folders' names without the words for pictures and masks, and their split."""
    names = [IN_PHOTO_FOLDER.sub("", IN_FOLDER.sub("", name)) for name in folders]
    role = next(filter(None, map(split_of, reversed(names))), None)
    return frozenset(name for name in names if name and not MASK_FOLDERS.fullmatch(name)), role


def _nearest(folders: tuple[str, ...], pictures: Sequence[tuple[tuple[str, ...], Path]]) -> Path | None:
    """None if two are as near. Of those, a good part is the less likely to have a mask."""
    names, role = _place(folders)
    ranked = sorted(
        (len(names ^ _place(its)[0]), its != folders, any(map(is_clean, its)), picture)
        for its, picture in pictures
        if len({role, _place(its)[1]} - {None}) < 2
    )
    return ranked[0][-1] if ranked and (len(ranked) == 1 or ranked[0][:-1] != ranked[1][:-1]) else None


def _one_series_each(
    found: dict[Path, list[Path]], series: dict[Path, str]
) -> tuple[dict[Path, list[Path]], list[Path]]:
    """Pascal VOC and Cityscapes have several kinds of mask for each picture."""
    sizes = Counter(series[mask] for masks in found.values() for mask in masks)

    def rank(name: str) -> tuple[bool, bool, int, str]:
        return bool(OF_INSTANCES.search(name)), bool(OF_COLOURS.search(name)), -sizes[name], name

    kept: dict[Path, list[Path]] = {}
    repeats: set[Path] = set()
    for picture, masks in found.items():
        best = min((series[mask] for mask in masks), key=rank)
        kept[picture] = [mask for mask in masks if series[mask] == best]
        repeats.update(mask.parent for mask in masks if series[mask] != best)
    return kept, sorted(repeats - {mask.parent for masks in kept.values() for mask in masks})
