"""Each kind of shape as a box with its outline. A point is a complex number, x + yj."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from edge.data import LabelledBox, Outline
from edge.data.formats.runs import runs_of

ELLIPSE_CORNERS = 48
# A line that states no width gets this share of the picture's longer side, and no less than these pixels.
LINE_SHARE, LEAST_LINE_PX = 0.005, 3


def points_of(values: Iterable[Any]) -> list[complex]:
    """From x, y, x, y and so on, in lists of any depth."""
    numbers = np.array(list(values), float).ravel()
    if len(numbers) % 2 or not np.isfinite(numbers).all():
        raise ValueError("points need pairs of numbers")
    return numbers.view(complex).tolist()


def around(label: str, points: Sequence[complex]) -> LabelledBox:
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return LabelledBox(label, min(xs), min(ys), max(xs), max(ys))


def sized(label: str, *values: Any) -> LabelledBox:
    """From its left, top, width and height."""
    left, top, width, height = map(float, values)
    return LabelledBox(label, left, top, left + width, top + height)


def centred(label: str, *values: Any) -> LabelledBox:
    x, y, width, height = map(float, values)
    return sized(label, x - width / 2, y - height / 2, width, height)


def turned(points: Iterable[complex], degrees: Any, pivot: complex) -> list[complex]:
    """Clockwise."""
    turn = cmath.rect(1, math.radians(float(degrees or 0)))
    return [pivot + (point - pivot) * turn for point in points]


def corners(box: LabelledBox) -> list[complex]:
    return points_of([box.left, box.top, box.right, box.top, box.right, box.bottom, box.left, box.bottom])


def rotated(box: LabelledBox, degrees: Any) -> LabelledBox:
    """The bounding box of one that is turned about its centre."""
    if not float(degrees or 0):
        return box
    return around(box.label, turned(corners(box), degrees, sum(corners(box)) / 4))


def polygon(label: str, points: Sequence[complex], is_box: bool = False) -> LabelledBox:
    return around(label, points)._replace(outline=Outline([_flat(points)], is_box=is_box))


def oval(centre: complex, half_width: float, half_height: float, degrees: Any = 0) -> list[complex]:
    units = (cmath.rect(1, math.tau * n / ELLIPSE_CORNERS) for n in range(ELLIPSE_CORNERS))
    points = (centre + complex(unit.real * half_width, unit.imag * half_height) for unit in units)
    return turned(points, degrees, centre)


def line(label: str, points: Sequence[complex], width: float) -> LabelledBox:
    """Its outline is a strip along each stretch, with round joints. Its box is at least as thick."""
    half, parts = width / 2, [oval(point, width / 2, width / 2) for point in points[1:-1]]
    for start, end in zip(points, points[1:]):
        across = cmath.rect(half, cmath.phase(end - start)) * 1j
        parts.append([start + across, end + across, end - across, start - across])
    middle = sum(corners(around(label, points))) / 4
    box = around(label, [*points, middle - complex(half, half), middle + complex(half, half)])
    return box._replace(outline=Outline(list(map(_flat, parts))))


def through(kind: str, label: str, points: list[complex], size: Sequence[Any]) -> LabelledBox | list[complex]:
    """The shapes that CVAT and Datumaro give as points alone."""
    if kind == "polyline":
        return line(label, points, max(LEAST_LINE_PX, *(LINE_SHARE * float(side or 0) for side in size)))
    if kind not in ("polygon", "points", "skeleton"):
        raise ValueError(f"a {kind} is not read")
    return polygon(label, points) if kind == "polygon" else points


def painted(label: str, pixels: np.ndarray, window: LabelledBox) -> LabelledBox:
    """From the pixels of an object, which are stretched over a `window` of the picture."""
    rows, columns = np.flatnonzero(pixels.any(1)), np.flatnonzero(pixels.any(0))
    if not len(rows):
        # All of it was rubbed out again, which leaves no more than a stray click does.
        return LabelledBox(label, window.left, window.top, window.left, window.top)
    xs = np.linspace(window.left, window.right, pixels.shape[1] + 1)[[columns[0], columns[-1] + 1]].tolist()
    ys = np.linspace(window.top, window.bottom, pixels.shape[0] + 1)[[rows[0], rows[-1] + 1]].tolist()
    edges = xs[0], ys[0], xs[1], ys[1]
    inside = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return LabelledBox(label, *edges, outline=Outline([edges], runs_of(inside)))


def _flat(points: Iterable[complex]) -> list[float]:
    return [value for point in points for value in (point.real, point.imag)]
