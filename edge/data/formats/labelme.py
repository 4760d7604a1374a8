"""LabelMe: a JSON file of shapes for each picture."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edge.data import LabelledBox
from edge.data.formats import Entry, Reading, class_name, with_shapes
from edge.data.formats.shapes import around, line, oval, painted, points_of, polygon, sized

# As its own converters draw them.
LINE_PX = 10


def read_labelme(path: Path, content: Any) -> Reading:
    flags = [class_name(name) for name, is_set in (content.get("flags") or {}).items() if is_set]
    size = content.get("imageWidth"), content.get("imageHeight")
    entry = with_shapes(Entry(content.get("imagePath") or "", flags), content["shapes"], _shape, size)
    return Reading(path, [entry], "LabelMe", per_picture=True)


def _shape(shape: Any) -> LabelledBox | list[complex]:
    label, kind = class_name(shape["label"]), shape.get("shape_type") or "polygon"
    points = points_of(shape["points"])
    if kind in ("point", "points"):
        return points
    if kind == "rectangle":
        box = around(label, points)
    elif kind == "circle":
        centre, edge = points
        box = polygon(label, oval(centre, abs(edge - centre), abs(edge - centre)))
    elif kind in ("line", "linestrip"):
        box = line(label, points, LINE_PX)
    elif kind == "mask":
        pixels, corner = _pixels(shape["mask"]), points[0]
        box = painted(label, pixels, sized(label, int(corner.real), int(corner.imag), *pixels.shape[::-1]))
    # X-AnyLabeling calls an oriented rectangle a rotation.
    elif kind in ("polygon", "oriented_rectangle", "rotation"):
        box = polygon(label, points, is_box=kind != "polygon")
    else:
        raise ValueError(f"a {kind} is not read")
    return box._replace(difficult=label == "__ignore__" or shape.get("difficult") is True)


def _pixels(encoded: str) -> np.ndarray:
    try:
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("L")) > 0
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("a mask is not a picture") from error
