"""CVAT's own XML, as "CVAT for images" exports it."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from edge.data import LabelledBox
from edge.data.formats import BOX_FORMATS, Entry, Reading, class_name, with_shapes
from edge.data.formats.runs import pixels_of
from edge.data.formats.shapes import oval, painted, points_of, polygon, rotated, sized, through
from edge.data.names import role_of
from edge.data.parsing import Unusable


def read_cvat(path: Path, root: Element) -> Reading:
    """A tag labels a whole picture, and all else is a shape."""
    if root.find("track") is not None:
        raise Unusable(path, "holds CVAT's tracks of a video, which are not read", BOX_FORMATS, drawn=True)
    entries = []
    for image in root.findall("image"):
        tags = [class_name(tag.get("label")) for tag in image.findall("tag")]
        entry = Entry(image.attrib["name"], tags, role_of(image.get("subset", "")))
        shapes, size = [each for each in image if each.tag != "tag"], [*map(image.get, ("width", "height"))]
        entries.append(with_shapes(entry, shapes, partial(_shape, size=size), size))
    classes = [class_name(name.text) for name in root.findall("meta/*/labels/label/name")]
    return Reading(path, entries, "CVAT", classes, for_shapes=True)


def _shape(shape: Element, size: list[str | None]) -> LabelledBox | list[complex]:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    label, kind, rotation = class_name(shape.get("label")), shape.tag, shape.get("rotation")
    if kind == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        return rotated(LabelledBox(label, left, top, right, bottom), rotation)
    if kind == "ellipse":
        x, y, half_width, half_height = numbers("cx", "cy", "rx", "ry")
        return polygon(label, oval(complex(x, y), half_width, half_height, rotation))
    if kind == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        window = sized(label, left, top, width, height)
        if "rle" not in shape.attrib:
            return window
        # Its runs go along the rows of its own box.
        counts = [int(count) for count in shape.attrib["rle"].split(",")]
        return painted(label, pixels_of({"size": [width, height], "counts": counts}).T, window)
    # A skeleton's points are elements within it.
    text = ";".join(each.get("points", "") for each in shape.iter() if each.get("outside") != "1")
    return through(kind, label, points_of(re.findall("[^,;]+", text)), size)
