"""A set whose masks are picture files."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from edge.core.errors import UserError, say
from edge.core.frame import Turn
from edge.core.pretrained import VOC_CLASSES
from edge.data import Mask, Numbers, Sample, Skipped
from edge.data.boxes.dataset import by_role, roles_of
from edge.data.formats import Entry
from edge.data.formats.class_names import Names, names_for
from edge.data.formats.mask_files import read_runs
from edge.data.formats.mask_pairs import Pairs, is_clean, is_mask_folder
from edge.data.listing import Listing
from edge.data.masks import BACKGROUND, FOREGROUND, MaskSet
from edge.data.masks.naming import LOW_NUMBERS, class_names, refuse_unnamed_background
from edge.data.masks.outlined import upright
from edge.data.masks.palette import Palette, Survey, palette_of
from edge.data.names import is_storage, split_of
from edge.data.parsing import text_in
from edge.imaging.header import Header, header_of
from edge.imaging.loading import UnreadablePicture
from edge.util.cores import available_cores
from edge.util.files import as_given
from edge.util.read_ahead import read_ahead
from edge.util.text import label_of

MOST_NAMED_SKIPS = 10
# A value that covers more than this share of the masks may well be the background.
MUCH = 0.4


def _draw(palette: Palette, layers: dict[Path, list[str]], turn: Turn, numbers: Numbers) -> np.ndarray:
    """Each file has a name for each of the palette's codes. The further ones are painted over the first."""

    def drawn(path: Path) -> np.ndarray:
        runs, table = read_runs(path), np.array([*map(numbers, layers[path]), numbers("")], np.uint8)
        return table[palette.places(runs.values, runs.colours())].repeat(runs.lengths).reshape(runs.shape)

    first, *more = layers
    mask = drawn(first)
    for path in more:
        over = np.asarray(Image.fromarray(drawn(path)).resize(mask.shape[::-1], 0))
        mask = np.where(over == numbers(layers[path][0]), mask, over)
    return upright(mask, turn)


def _draw_plain(shape: Sequence[int], name: str, numbers: Numbers) -> np.ndarray:
    return np.full(shape, numbers(name), np.uint8)


def read_painted(listing: Listing, pairs: Pairs, skipped: Skipped, labels: Sequence[str]) -> MaskSet:
    clean = _say_unpaired(pairs, listing, skipped)
    annotations = {picture: Entry("") for picture in (*pairs.masks, *clean)}
    roles = roles_of(listing, annotations, skipped, "segmentation")
    surveys = _surveys({p: masks for p, masks in pairs.masks.items() if p in roles}, skipped)
    files = {mask: survey for its in surveys.values() for mask, survey in its.items()}
    if not files:
        raise UserError(f"{listing.data} has no mask that can be read. Save them again as PNG.")
    folder, named = next(iter(files)).parent, _names(list(files), listing)
    palette = palette_of(list(files.values()), {colour for names, _ in named for colour in names.by_colour})
    is_lossy, highest = any(s.lossy for s in files.values()), max(s.values[-1] for s in files.values())
    if is_lossy and not palette.by_colour and 0 < highest < LOW_NUMBERS:
        raise UserError(f"The masks in {folder} are JPEGs, which blur class numbers. Export them as PNG.")
    by_code: dict[Path, dict[int, str]] = {}
    for names, masks in named:
        own_files = {mask: files[mask] for mask in masks}
        shown = palette if len(named) == 1 else _shown(palette, list(own_files.values()))
        if np.mean([np.average(s.values == 0, weights=s.areas) for s in own_files.values()]) > MUCH:
            refuse_unnamed_background(names, shown, labels)
        its_names = class_names(shown, names, labels, _foreground(list(surveys), clean), folder)
        if shown.codes[-2:] == (1, 255) and "" in its_names.values() and 255 not in names.by_number:
            _refuse_two_conventions(own_files)
        by_code.update(dict.fromkeys(masks, its_names))
    order = list(dict.fromkeys(name for _, masks in named for name in by_code[masks[0]].values()))
    own = _classes_by_folder(surveys) if len(order) == 2 else {}
    order = order[: 1 if own else None] + sorted(set(own.values()))
    background = BACKGROUND if BACKGROUND in order else order[0]
    samples = []
    for picture in roles:
        layers: dict[Path, list[str]] = {}
        classes: set[str] = set()
        for path, survey in surveys.get(picture, {}).items():
            its = [own[path] if code and own else by_code[path].get(code, "") for code in palette.codes]
            layers[path] = its
            classes.update(its[n] for n in np.unique(palette.places(survey.values, survey.colours)) if n >= 0)
        if not layers and picture not in clean:
            continue
        if not (header := header_of(picture)):
            skipped.add(picture, "it cannot be read as a picture")
        elif not layers:
            draw = partial(_draw_plain, header.upright[::-1], background)
            samples.append(Sample(picture, "", mask=Mask(frozenset([background]), draw)))
        elif (turn := _turn_for(files[next(iter(layers))].shape, header)) is None:
            skipped.add(picture, "its mask lies across it, so one of them was turned after it was labelled")
        else:
            draw = partial(_draw, palette, layers, turn)
            samples.append(Sample(picture, "", mask=Mask(frozenset(classes - {""}), draw)))
    return MaskSet(list(dict.fromkeys(filter(None, order))), by_role(samples, roles, listing.data))


def _refuse_two_conventions(files: dict[Path, Survey]) -> None:
    """Where 255 marks what is ignored, it borders on the class."""
    ones, whites = ({path for path, its in files.items() if code in its.values} for code in (1, 255))
    if ones.isdisjoint(whites):
        raise UserError(
            f"{min(ones)} marks its class with 1, and {min(whites)} with 255. Save all the masks one way. "
            "If 255 marks unlabelled pixels, add a classes.txt that has the line `255 void`."
        )


def _say_unpaired(pairs: Pairs, listing: Listing, skipped: Skipped) -> set[Path]:
    """Gives the pictures that need no mask."""
    for folder in pairs.repeats:
        skipped.ignore(folder, "other masks label the same pictures")
    top = len(listing.root.parts) - 1
    clean = {picture for picture in pairs.unmasked if any(map(is_clean, picture.parts[max(top, 0) : -1]))}
    cure = "; if they show only background, move them into a folder named good or backgrounds"
    unmasked = [picture for picture in pairs.unmasked if picture not in clean]
    for paths, one, many in (
        (unmasked, "it has no mask", f"pictures that have no mask{cure}"),
        (pairs.strays, "there is no single picture of its name", "masks that match no single picture's name"),
    ):
        counts = Counter(path.parent for path in paths)
        for path in (path for path in paths if counts[path.parent] <= MOST_NAMED_SKIPS):
            skipped.add(path, one)
        for folder in (folder for folder, count in counts.items() if count > MOST_NAMED_SKIPS):
            skipped.ignore(folder, f"its {counts[folder]:,} {many}")
    if clean:
        say(f"{len(clean):,} pictures in folders such as {as_given(min(clean).parent)} are all background.")
    return clean


def _surveys(masks: dict[Path, list[Path]], skipped: Skipped) -> dict[Path, dict[Path, Survey]]:
    def survey(picture: Path) -> dict[Path, Survey] | str:
        try:
            return {mask: Survey.of(read_runs(mask)) for mask in masks[picture]}
        except UnreadablePicture as error:
            return f"its mask {masks[picture][0]} cannot be read: {error.reason}"

    found = {}
    for picture, its in zip(masks, read_ahead(survey, masks, available_cores())):
        if isinstance(its, str):
            skipped.add(picture, its)
        else:
            found[picture] = its
    return found


def _names(masks: Sequence[Path], listing: Listing) -> list[tuple[Names, list[Path]]]:
    """Each way to name the classes, with its masks. LabelMe numbers them anew in each picture's folder."""
    found = {folder: names_for(folder, listing) for folder in dict.fromkeys(mask.parent for mask in masks)}
    default = next((names for names in found.values() if names.path), Names(None, {}, {}))
    if not default.path and any("<database>The VOC20" in text_in(path) for path in listing.files(".xml")[:1]):
        default = Names(listing.root, dict(enumerate((BACKGROUND, *VOC_CLASSES))), {})
    ways: dict[str, tuple[Names, list[Path]]] = {}
    for mask in masks:
        names = found[mask.parent] if found[mask.parent].path else default
        ways.setdefault(str(names[1:]), (names, []))[1].append(mask)
    return list(ways.values())


def _shown(palette: Palette, surveys: Sequence[Survey]) -> Palette:
    places = np.unique(np.concatenate([palette.places(each.values, each.colours) for each in surveys]))
    return replace(palette, codes=tuple(palette.codes[place] for place in places if place >= 0))


def _tells_class(name: str) -> bool:
    return not (is_storage(name) or split_of(name) or is_mask_folder(name) or name.isdecimal())


def _foreground(masked: Sequence[Path], clean: set[Path]) -> str:
    """Beside good/, the folder of the other pictures names what their masks show."""
    name, *more = {picture.parent.name for picture in masked}
    return FOREGROUND if not clean else "defect" if more or not _tells_class(name) else label_of(name)


def _classes_by_folder(surveys: dict[Path, dict[Path, Survey]]) -> dict[Path, str]:
    """For binary masks that lie in a folder for each class, as masks/crack/1.png does for images/1.jpg."""
    names = {
        mask: mask.parent.name
        for picture, masks in surveys.items()
        for mask in masks
        if _tells_class(mask.parent.name) and mask.parent.name not in picture.parts
    }
    every = len(names) == sum(map(len, surveys.values())) and len(set(names.values())) > 1
    return {mask: label_of(name) for mask, name in names.items()} if every else {}


def _turn_for(shape: Sequence[int], header: Header) -> Turn | None:
    """What makes a mask fit its upright picture, if anything does. One of another size is stretched."""
    width, height = header.upright
    lies_across = math.isclose(shape[0] / shape[1], width / height, rel_tol=0.01)
    if not lies_across or math.isclose(width, height, rel_tol=0.01):
        return Turn()
    return header.turn if header.turn.transpose else None
