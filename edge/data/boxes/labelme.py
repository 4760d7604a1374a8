"""LabelMe: a JSON file of shapes for each picture."""

from __future__ import annotations

import cmath
import math
from pathlib import Path
from typing import Any

from edge.data import LabelledBox
from edge.data.boxes import Annotation, Source, class_name
from edge.data.boxes.geometry import around, outlined
from edge.data.boxes.parsing import MALFORMED, cause_of, json_in
from edge.data.labels.label_files import Unusable

CIRCLE_CORNERS = 48


def read_labelme(pictures: dict[Path, Path]) -> list[Source]:
    """Takes the picture of each JSON file that is named as one."""
    annotations, broken = {}, {}
    for file, picture in pictures.items():
        try:
            if isinstance(content := json_in(file), dict) and "shapes" in content:
                annotations[picture] = _annotation(file, content)
        except Unusable as error:
            broken[picture] = Annotation(file, fault=error.reason.replace("it", "the file", 1))
    return (
        [Source(next(iter(annotations.values())).file.parent, {**annotations, **broken})]
        if annotations
        else []
    )


def _annotation(file: Path, content: Any) -> Annotation:
    try:
        size = float(content.get("imageWidth") or 0), float(content.get("imageHeight") or 0)
        return Annotation(
            file, [_box(each) for each in content["shapes"] if each.get("shape_type") != "point"], size
        )
    except MALFORMED as error:
        return Annotation(file, fault=f"a shape cannot be used ({cause_of(error)})")


def _box(shape: Any) -> LabelledBox:
    label, kind = class_name(shape["label"]), shape.get("shape_type") or "polygon"
    points = [complex(*map(float, point)) for point in shape["points"]]
    if kind == "circle":
        centre, edge = points
        points = [
            centre + cmath.rect(abs(edge - centre), math.tau * n / CIRCLE_CORNERS)
            for n in range(CIRCLE_CORNERS)
        ]
    elif kind not in ("polygon", "rectangle"):
        raise ValueError(f"it is a {kind}, and only polygons, circles and rectangles are read")
    values = [value for point in points for value in (point.real, point.imag)]
    return around(label, values) if kind == "rectangle" else outlined(label, values)
