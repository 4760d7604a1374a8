"""CVAT's own XML, as "CVAT for images" exports it."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from edge.core.errors import UserError
from edge.data import LabelledBox
from edge.data.boxes import FORMATS, Annotation, class_name
from edge.data.boxes.geometry import outlined, rotated
from edge.data.boxes.parsing import MALFORMED, cause_of
from edge.data.names import role_of


def read_cvat(path: Path, root: Element) -> tuple[list[tuple[str, Annotation]], list[str]]:
    """Each picture's name with its annotation, and the classes in order."""
    if root.find("track") is not None:
        raise UserError(f"{path} holds CVAT's tracks of a video, which are not read. {FORMATS}")
    named = []
    for image in root.findall("image"):
        try:
            boxes = [_box(shape) for shape in image if shape.tag in ("box", "polygon", "ellipse", "mask")]
            size = float(image.get("width", 0)), float(image.get("height", 0))
            annotation = Annotation(path, boxes, size, role_of(image.get("subset", "")))
        except MALFORMED as error:
            annotation = Annotation(path, fault=f"a box or the size is broken ({cause_of(error)})")
        named.append((image.attrib["name"], annotation))
    return named, [class_name(name.text) for name in root.findall("meta/*/labels/label/name")]


def _box(shape: Element) -> LabelledBox:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    label = class_name(shape.get("label"))
    if shape.tag == "polygon":
        return outlined(label, [float(value) for value in re.split("[,;]", shape.attrib["points"])])
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return LabelledBox(label, left, top, left + width, top + height)
    if shape.tag == "ellipse":
        x, y, half_width, half_height = numbers("cx", "cy", "rx", "ry")
        left, top, right, bottom = x - half_width, y - half_height, x + half_width, y + half_height
    else:
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
    centre = complex(left + right, top + bottom) / 2
    return rotated(LabelledBox(label, left, top, right, bottom), float(shape.get("rotation", 0)), centre)
