"""Which of the values in a set's masks are classes, and which only blur the edges between them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.data.formats.mask_files import COLOUR, GREY, PALETTE, Runs, channels

# A value is painted if this share of its pixels lies in flat areas. With so many others, edges are soft.
FLAT_SHARE, SOFT_VALUES = 0.2, 3
# In soft masks: how far a pixel may lie from its class's value, and a class's least share of the flat areas.
NEAR_SHARE, LEAST_FLAT_SHARE = 0.1, 0.005
# Class numbers, however thinly drawn, seldom go higher.
LEAST_SOFT_TOP = 200


class Survey(NamedTuple):
    """Of one file: each value, with its colour, its area and the flat part of that."""

    values: np.ndarray
    colours: np.ndarray
    areas: np.ndarray
    flat_areas: np.ndarray
    kind: str
    lossy: bool
    shape: tuple[int, ...]

    @staticmethod
    def of(runs: Runs) -> Survey:
        values, firsts, places = np.unique(runs.values, return_index=True, return_inverse=True)
        areas, flat = (np.bincount(places, weights) for weights in (runs.lengths, runs.lengths * runs.flat))
        return Survey(values, runs.colours()[firsts], areas, flat, runs.kind, runs.lossy, runs.shape)


@dataclass(frozen=True)
class Palette:
    # One for each class, in rising order: numbers, or else colours as 0xRRGGBB.
    codes: tuple[int, ...]
    by_colour: bool
    soft: bool

    def places(self, values: np.ndarray, colours: np.ndarray) -> np.ndarray:
        """Each value's place among the codes. One that lies between several classes gets -1."""
        given, codes = colours if self.by_colour else values, np.array(self.codes)
        if not self.soft:
            return np.searchsorted(codes, given).clip(max=len(codes) - 1)
        distinct, places = np.unique(given, return_inverse=True)
        gaps = _gaps(distinct, codes, self.by_colour)
        # Between two classes alone, the nearer is right.
        sure = (gaps.min(1) <= _near(codes, self.by_colour)) | (len(codes) <= 2)
        return np.where(sure, gaps.argmin(1), -1)[places]


def palette_of(surveys: Sequence[Survey], known_colours: Collection[int]) -> Palette:
    """`known_colours` are those that a file of names gives."""
    kinds = {survey.kind for survey in surveys}
    pairs = {pair for each in surveys if each.kind == PALETTE for pair in zip(each.values, each.colours)}
    # An optimiser gives each file a palette of its own.
    palettes_differ = len(dict(pairs)) < len(pairs)
    named = kinds != {GREY} and bool(pairs) and {colour for _, colour in pairs} <= set(known_colours)
    by_colour = COLOUR in kinds or palettes_differ or named
    areas: Counter[int] = Counter()
    flat: Counter[int] = Counter()
    for each in surveys:
        codes = (each.colours if by_colour else each.values).tolist()
        areas.update(dict(zip(codes, each.areas.tolist())))
        flat.update(dict(zip(codes, each.flat_areas.tolist())))
    thin = sum(flat[code] < FLAT_SHARE * area for code, area in areas.items())
    blurred = thin >= max(SOFT_VALUES, len(areas) / 2) and max(areas) >= LEAST_SOFT_TOP
    if len(areas) < 3 or not (blurred or any(each.lossy for each in surveys)):
        return Palette(tuple(sorted(areas)), by_colour, soft=False)
    if by_colour and known_colours:
        return Palette(tuple(sorted(known_colours)), by_colour, soft=True)
    return Palette(_painted(areas, flat, by_colour), by_colour, soft=True)


def _painted(areas: Counter[int], flat: Counter[int], by_colour: bool) -> tuple[int, ...]:
    every = np.array(list(areas))
    near, codes = _near(every, by_colour), [areas.most_common(1)[0][0]]
    others = every[_gaps(every, np.array(codes), by_colour)[:, 0] > near].tolist()
    least = LEAST_FLAT_SHARE * sum(flat[code] for code in others)
    for code in sorted(others, key=flat.__getitem__, reverse=True):
        painted = flat[code] > max(least, FLAT_SHARE * areas[code])
        if painted and _gaps(np.array([code]), np.array(codes), by_colour).min() > near:
            codes.append(code)
    if len(codes) == 1 and others:
        # Cracks may be too thin to have a flat part.
        codes.append(int(every[_gaps(every, np.array(codes), by_colour).argmax()]))
    return tuple(sorted(codes))


def _near(codes: np.ndarray, by_colour: bool) -> float:
    return NEAR_SHARE * (255 if by_colour else max(255, codes.max()))


def _gaps(values: np.ndarray, codes: np.ndarray, by_colour: bool) -> np.ndarray:
    if by_colour:
        return np.sqrt(np.square(channels(values)[:, None] - channels(codes)).mean(2))
    return np.abs(values[:, None] - codes)
