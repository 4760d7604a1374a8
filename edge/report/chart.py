"""Line and bar charts as SVG, as a board has no matplotlib."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from html import escape
from itertools import accumulate
from typing import NamedTuple

from edge.report.markup import box, tag

# Okabe and Ito's, which the colour-blind can tell apart. Grey stands for their black, to show in the dark.
# Their green is left out, as it would read as "good" whichever class it fell to.
COLOURS = ("#0072b2", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#d6c800", "#85909c")
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 480, 232, 48, 464, 32, 188
# On a phone, where the words are largest.
LETTER_WIDTH = 11


class Line(NamedTuple):
    # A point with no value breaks the line.
    points: Sequence[tuple[float, float | None]]
    # Stretches of x to shade.
    marked: Sequence[tuple[float, float]] = ()


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def keyed(number: int, name: str, colours: Sequence[str] = COLOURS) -> str:
    """A line's colour, and its name."""
    return f'<span class="key" style="background:{colours[number % len(colours)]}"></span>{escape(name)}'


def legend(names: Sequence[str], colours: Sequence[str] = COLOURS) -> str:
    return box("legend", (f"<span>{keyed(*pair, colours)}</span> " for pair in enumerate(names)))


def chart(title: str, x_title: str, lines: Sequence[Line]) -> str:
    """Both axes include 0. Empty if no line has a value."""
    known = [(x, y) for line in lines for x, y in line.points if y is not None]
    if not known:
        return ""
    x_ticks, y_ticks = (_ticks(min(0, *values), max(0, *values)) for values in zip(*known))

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * min(x / x_ticks[-1], 1), 1)

    up, parts = partial(_height, y_ticks), []
    for number, line in enumerate(lines):
        for start, end in line.marked:
            parts.append(
                f'<rect class="marked" x="{across(start)}" width="{max(across(end) - across(start), 1):.1f}" '
                f'y="{TOP}" height="{BOTTOM - TOP}" fill="{colour(number)}" opacity=".15"/>'
            )
        steps, pen_down = [], False
        for x, y in line.points:
            if y is not None:
                # A step of no length draws a dot, so that a lone point shows.
                steps.append(f"L{across(x)} {up(y)}" if pen_down else f"M{across(x)} {up(y)}h0")
            pen_down = y is not None
        style = 'fill="none" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"'
        parts.append(f'<path d="{"".join(steps)}" stroke="{colour(number)}" {style}/>')
    return _framed(title, x_title, [(across(x), f"{x:g}") for x in x_ticks], y_ticks, parts)


def bars(title: str, x_title: str, slots: Sequence[str], series: Sequence[Sequence[int]]) -> str:
    """A stack of counts for each slot."""
    y_ticks, width = _ticks(0, max(5, *map(sum, zip(*series)))), (RIGHT - LEFT) / len(slots)
    parts = []
    for at, counts in enumerate(zip(*series)):
        edges = [_height(y_ticks, total) for total in accumulate(counts, initial=0)]
        place = f'x="{LEFT + (at + 0.1) * width:.1f}" width="{0.8 * width:.1f}"'
        for number, (bottom, top) in enumerate(zip(edges, edges[1:])):
            if top < bottom:
                parts.append(f'<rect {place} y="{top}" height="{bottom - top:.1f}" fill="{colour(number)}"/>')
    step = math.ceil(LETTER_WIDTH * (len(slots[0]) + 2) / width)
    named = [(round(LEFT + (at + 0.5) * width, 1), slot) for at, slot in enumerate(slots)][::step]
    return _framed(title, x_title, named, y_ticks, parts)


def _height(y_ticks: Sequence[float], y: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]), 1)


def _framed(
    title: str, x_title: str, x_names: Sequence[tuple[float, str]], y_ticks: Sequence[float], drawn: list[str]
) -> str:
    up = partial(_height, y_ticks)
    parts = [
        tag("text", title, f'x="{LEFT}" y="16" class="title"'),
        tag("text", x_title, f'x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 4}" text-anchor="middle"'),
        *(tag("text", name, f'x="{x}" y="{BOTTOM + 19}" text-anchor="middle"') for x, name in x_names),
        *(tag("text", f"{y:g}", f'x="{LEFT - 6}" y="{up(y) + 4}" text-anchor="end"') for y in y_ticks),
        *(f'<path d="M{LEFT} {up(y)}H{RIGHT}" class="grid"/>' for y in y_ticks),
    ]
    opening = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" font-size="12" role="img" aria-label="{escape(title)}">'
    return f"{opening}{''.join(parts + drawn)}</svg>"


def _ticks(least: float, most: float) -> list[float]:
    most = max(most, least + 1e-6)
    unit = 10 ** math.floor(math.log10((most - least) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= (most - least) * 0.9999)
    return [step * count for count in range(math.floor(least / step), math.ceil(most / step * 0.9999) + 1)]
