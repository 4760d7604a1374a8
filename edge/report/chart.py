"""Line charts as SVG, as a board has no matplotlib."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from edge.report.markup import box, tag

# Okabe and Ito's, which the colour-blind can tell apart. Grey stands for their black, to show in the dark.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#85909c")
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 480, 232, 48, 464, 32, 188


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

    def up(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]), 1)

    parts = [
        tag("text", title, f'x="{LEFT}" y="16" class="title"'),
        tag("text", x_title, f'x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 4}" text-anchor="middle"'),
        *(tag("text", f"{x:g}", f'x="{across(x)}" y="{BOTTOM + 19}" text-anchor="middle"') for x in x_ticks),
        *(tag("text", f"{y:g}", f'x="{LEFT - 6}" y="{up(y) + 4}" text-anchor="end"') for y in y_ticks),
        *(f'<path d="M{LEFT} {up(y)}H{RIGHT}" class="grid"/>' for y in y_ticks),
    ]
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
    opening = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" font-size="12" role="img" aria-label="{escape(title)}">'
    return f"{opening}{''.join(parts)}</svg>"


def bars(title: str, x_title: str, slots: Sequence[str], series: Sequence[Sequence[int]]) -> str:
    """A stack of counts for each slot."""
    y_ticks = _ticks(0, max(5, *map(sum, zip(*series))))
    width, scale = (RIGHT - LEFT) / len(slots), (BOTTOM - TOP) / y_ticks[-1]
    parts = [
        tag("text", title, f'x="{LEFT}" y="16" class="title"'),
        tag("text", x_title, f'x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 4}" text-anchor="middle"'),
    ]
    for y in y_ticks:
        up = round(BOTTOM - y * scale, 1)
        parts += [tag("text", f"{y:g}", f'x="{LEFT - 6}" y="{up + 4}" text-anchor="end"')]
        parts += [f'<path d="M{LEFT} {up}H{RIGHT}" class="grid"/>']
    for at, (slot, *counts) in enumerate(zip(slots, *series)):
        left, top = LEFT + at * width, float(BOTTOM)
        if at % math.ceil((10 * len(slot) + 22) / width) == 0:
            parts.append(
                tag("text", slot, f'x="{left + width / 2:.1f}" y="{BOTTOM + 19}" text-anchor="middle"')
            )
        for number, count in enumerate(counts):
            top -= count * scale
            place = f'x="{left + width / 10:.1f}" y="{top:.1f}" width="{width * 0.8:.1f}"'
            parts += [f'<rect {place} height="{count * scale:.1f}" fill="{colour(number)}"/>'] * bool(count)
    return f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" font-size="12" role="img">{"".join(parts)}</svg>'


def _ticks(least: float, most: float) -> list[float]:
    most = max(most, least + 1e-6)
    unit = 10 ** math.floor(math.log10((most - least) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= (most - least) * 0.9999)
    return [step * count for count in range(math.floor(least / step), math.ceil(most / step * 0.9999) + 1)]
