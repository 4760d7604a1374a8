"""Giving each value in a set's masks the name of its class."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data.formats.class_names import Names
from edge.data.formats.mask_files import GREY_AS_COLOUR
from edge.data.masks import BACKGROUND, FORMATS, IGNORED
from edge.data.masks.palette import Palette
from edge.data.names import GOOD_NAMES, class_key
from edge.util.files import as_given

# Beside class numbers, the highest value of 8 or 16 bits marks what is ignored.
IGNORED_CODES = (255, 65535)
# Up to here, values are class numbers and not grey levels.
LOW_NUMBERS = 40
# Of a first class that is all the rest of the picture.
THE_REST = re.compile(r"_*(?:void|unlabell?ed|ignored?|unknown|others?|none|nothing|no[nt]? .+|0)_*")
NAME_THEM = "To name them, put a classes.txt at the top of the set, with a line such as `{} road` for each."


def class_names(
    palette: Palette, names: Names, labels: Sequence[str], foreground: str, folder: Path
) -> dict[int, str]:
    """By code, in order; "" is ignored. It may name classes that no mask shows.

    `labels` are a model's classes, and `foreground` is the name for an only class that has none.
    """
    codes = list(palette.codes)
    if len(codes) > IGNORED:
        raise UserError(f"The files in {folder} have {len(codes):,} values, so they are no masks. {FORMATS}")
    if palette.by_colour and names.by_colour:
        return _covering(names.by_colour, codes, names, "the colours", "#{:06x}")
    greys = {c // GREY_AS_COLOUR: name for c, name in names.by_colour.items() if not c % GREY_AS_COLOUR}
    if not palette.by_colour and codes[-1] and set(codes) - {0} <= greys.keys():
        return _covering(dict(sorted(greys.items())), codes, names, "the values", "{}")
    if len(set(codes) - {0}) <= 1 and len(names.by_number or labels) <= 2:
        # Black and white are often listed with white first.
        listed = sorted((names.by_colour if 0 in names.by_colour else names.by_number).items())
        given = [name for _, name in listed] or [*labels] or [foreground]
        return dict(zip((0, max(*codes, 1)), [BACKGROUND, *given][-2:]))
    if palette.by_colour:
        say(f"{as_given(folder)} does not name its colours. {NAME_THEM.format('128 64 128')}")
        return {code: f"#{code:06x}" if code else BACKGROUND for code in codes}
    ignored = {codes[-1]: ""} if _marks_ignored(codes) and codes[-1] not in names.by_number else {}
    codes = [code for code in codes if code not in ignored]
    if names.by_number:
        return {**_by_names(codes, names), **ignored}
    if labels and not any(map(str.isdecimal, labels)) and codes[-1] < len(labels):
        return {**dict(enumerate(labels)), **ignored}
    if codes == [0, 1] and not labels:
        return {0: BACKGROUND, 1: foreground, **ignored}
    if not labels:
        say(f"{as_given(folder)} does not name its classes, so their numbers are used. {NAME_THEM.format(3)}")
    return {**{code: str(code) for code in codes}, **ignored}


def refuse_unnamed_background(names: Names, palette: Palette, labels: Sequence[str]) -> None:
    """For masks with much 0. If its last class is unused, a list without the background fits them too."""
    first, highest = names.by_number.get(0, ""), max({0, *palette.codes} - {*IGNORED_CODES})
    fits_both = names.listed and not palette.by_colour and 0 < highest < len(names.by_number)
    is_known = THE_REST.fullmatch(class_key(first)) or class_key(first) in GOOD_NAMES or first in labels[:1]
    if fits_both and not (names.has_background or names.by_colour or is_known):
        raise UserError(
            f"Much of the masks is 0, which may be {first}, or a background that {names.path} leaves out. "
            f"Put `background` first there. If 0 is {first}, number the lines, as in `0,{first}`."
        )


def _marks_ignored(codes: list[int]) -> bool:
    """0, 1, 2 and 255 are three classes, while 0, 128 and 255 are three grey levels."""
    return len(codes) > 1 and codes[-1] in IGNORED_CODES and codes[-2] <= max(LOW_NUMBERS, 2 * len(codes))


def _by_names(codes: list[int], names: Names) -> dict[int, str]:
    given = names.by_number
    listed = [name for _, name in sorted(given.items())]
    if set(codes) <= given.keys():
        return dict(sorted(given.items()))
    if len(codes) == len(given) and (names.listed or codes[-1] > LOW_NUMBERS):
        return dict(zip(codes, listed))
    if set(codes) - given.keys() == {0}:
        return {0: BACKGROUND, **dict(sorted(given.items()))}
    if names.listed and codes[-1] == len(given) and not names.has_background:
        if len(given) == 1:
            return {0: BACKGROUND, 1: listed[0]}
        raise UserError(
            f"{names.path} names {len(given)} classes, but the masks go from 0 to {codes[-1]}. Add a first "
            f"line `background` if 0 is that, or a last line `void` if {codes[-1]} marks unlabelled pixels."
        )
    return _covering(given, codes, names, "the values", "{}")


def _covering(given: dict[int, str], codes: list[int], names: Names, kind: str, form: str) -> dict[int, str]:
    """Black needs no name."""
    if lacking := [form.format(code) for code in codes if code and code not in given]:
        listing = textwrap.shorten(", ".join(lacking), 200)
        raise UserError(
            f"The masks have {kind} {listing}, which {names.path} does not name. "
            "Add a line for each. The name `void` leaves those pixels out."
        )
    return given if 0 in given or 0 not in codes else {0: BACKGROUND, **given}
