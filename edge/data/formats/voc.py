"""Pascal VOC: an XML file for each picture."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element

from edge.data import LabelledBox
from edge.data.formats import Entry, Reading, class_name, with_shapes
from edge.data.formats.shapes import points_of, polygon, rotated


def read_voc(path: Path, root: Element) -> Reading:
    size = [root.findtext(f"size/{side}", "").strip() for side in ("width", "height")]
    # A person's head, hands and feet lie deeper, as parts of the object.
    objects = root.findall("object") + root.findall("objects/object")
    entry = with_shapes(Entry(root.findtext("filename", "").strip()), objects, _shape, size)
    return Reading(path, [entry], "Pascal VOC", per_picture=True)


def _shape(element: Element) -> LabelledBox:
    label = class_name(element.findtext("name"))
    # Roboflow writes x1, y1, x2 and so on, and LabelMe a pt for each point.
    if points := [each.text for each in element.findall("polygon//*") if each.tag[0] in "xy"]:
        box = polygon(label, points_of(points))
    else:
        edges = {each.tag: each.text or "" for each in element.findall("bndbox/*")}
        left, top, right, bottom = (float(edges[edge]) for edge in ("xmin", "ymin", "xmax", "ymax"))
        rotation = element.findtext("attributes/attribute[name='rotation']/value")  # CVAT's.
        box = rotated(LabelledBox(label, left, top, right, bottom), rotation)
    return box._replace(difficult=element.findtext("difficult", "").strip().lower() in ("1", "true"))
