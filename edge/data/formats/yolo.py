"""YOLO: a text file for each picture, with a class number and a box, a polygon or a pose on each line."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from edge.core.errors import UserError
from edge.data import LabelledBox
from edge.data.formats import Entry, Reading, is_within
from edge.data.formats.class_names import names_for
from edge.data.formats.shapes import centred, points_of, polygon
from edge.data.listing import Listing


def read_yolo(folder: Path, texts: dict[Path, str], listing: Listing) -> Reading:
    """Takes the text of each file in a folder. Where nothing names the classes, their numbers do."""
    rows = {file: _rows(text) for file, text in texts.items()}
    every = [row for its in rows.values() for row in its.values() if len(row) > 4]
    used = {int(row[0]) for row in every if row[0].is_integer() and max(row[1:5]) <= 2}
    names = names_for(folder, listing, used)
    if names.is_counted_from_1(used) or (0 in used and min(names.by_number, default=0) > 0):
        raise UserError(
            f"The labels in {folder} number their classes from {min(used)}, and {names.path} from "
            f"{min(names.by_number)}. Start each of its lines with the number that the labels use, as in "
            f"`{min(used)},cat`."
        )
    poses = names.has_keypoints or _are_poses([row[1:] for row in every if len(row) > 6])
    entries = []
    for file, its in rows.items():
        boxes, fault = [], ""
        for number, row in its.items():
            try:
                boxes.append(_box(row[:5] if poses else row, names.by_number))
            except ValueError as error:
                fault = fault or f"line {number} {error}"
        entries.append(Entry("", boxes=[] if fault else boxes, drawn=bool(its), fault=fault, source=file))
    classes = [name for _, name in sorted(names.by_number.items())]
    return Reading(folder, entries, "YOLO", classes, for_shapes=True, per_picture=True)


def _rows(text: str) -> dict[int, list[float]]:
    """By line. One that is not all numbers is empty."""
    rows = {}
    for number, line in enumerate(text.splitlines(), 1):
        # Some tools write decimal commas, where the system's language has them.
        if words := line.partition("#")[0].replace(", ", " ").replace(",", ".").split():
            try:
                rows[number] = [float(word) for word in words]
            except ValueError:
                rows[number] = []
    return rows


def _box(row: list[float], names: dict[int, str]) -> LabelledBox:
    if len(row) < 5 or (len(row) > 6 and len(row) % 2 == 0):
        raise ValueError("is not a class number with a box or a polygon")
    number, *values = row
    if not number.is_integer() or number < 0 or (names and int(number) not in names):
        raise ValueError(f"has class {number:g}, which is not one of the {len(names) or 'numbered'} classes")
    if max(values[:4]) > 2:
        raise ValueError("is in pixels, where YOLO has shares of the picture from 0 to 1")
    label = names[int(number)] if names else str(int(number))
    # A sixth number is a confidence or a track's identity.
    return centred(label, *values[:4]) if len(values) < 6 else polygon(label, points_of(values))


def _are_poses(rows: list[list[float]]) -> bool:
    """Whether these lines are boxes with keypoints, and not polygons."""
    # Each keypoint may end in its visibility, which is 0, 1 or 2.
    plain = [row for row in rows if len(row) % 3 != 1 or not {*row[6::3]} <= {0, 1, 2}]
    if 2 * len(plain) <= len(rows) and any(2 in row or len(row) % 2 for row in rows):
        return True
    if len(set(map(len, plain))) != 1 or len(plain[0]) % 2 or not np.isfinite(plain).all():
        return False
    shapes = [(centred("", *row[:4]), points_of(row)) for row in plain]
    could_be = all(
        min(box[1:5]) > -0.05 and max(box[1:5]) < 1.05 and all(is_within(p, box) for p in points[2:] if p)
        for box, points in shapes
    )
    # Read as a polygon's corner, a box's width and height lie far from the rest, or tangle its edges.
    return could_be and any(not is_within(points[1], box) or _is_tangled(points) for box, points in shapes)


def _is_tangled(points: list[complex]) -> bool:
    starts = np.array(points)
    edges = np.roll(starts, -1) - starts
    # Times an edge's conjugate, a point's imaginary part says on which side of that edge it lies.
    sides = (edges.conj()[:, None] * (starts - starts[:, None])).imag
    straddles = sides * np.roll(sides, -1, axis=1) < -1e-12
    return bool((straddles & straddles.T).any())
