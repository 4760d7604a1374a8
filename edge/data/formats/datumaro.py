"""Datumaro's own JSON."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from edge.data import LabelledBox
from edge.data.formats import Entry, Reading, class_name, with_shapes
from edge.data.formats.runs import pixels_of
from edge.data.formats.shapes import oval, painted, points_of, polygon, rotated, sized, through


def read_datumaro(path: Path, content: Any) -> Reading:
    listed = content["categories"].get("label", {}).get("labels", [])
    classes, entries = dict(enumerate(class_name(each["name"]) for each in listed)), []
    for item in content["items"]:
        marks, image = item.get("annotations", []), item.get("image", {})
        tags = [classes.get(mark.get("label_id"), "") for mark in marks if mark["type"] == "label"]
        shapes = [mark for mark in marks if mark["type"] not in ("label", "caption", "hash_key")]
        entry = Entry(image.get("path") or item["id"], list(filter(None, tags)))
        size = image.get("size", (0, 0))[::-1]
        entries.append(with_shapes(entry, shapes, partial(_shape, classes=classes, size=size), size))
    return Reading(path, entries, "Datumaro", list(classes.values()), for_shapes=True)


def _shape(mark: Any, classes: dict[int, str], size: Any) -> LabelledBox | list[complex]:
    label, kind = classes.get(mark["label_id"], ""), mark["type"]
    rotation = mark.get("attributes", {}).get("rotation")
    if kind == "bbox":
        return rotated(sized(label, *mark["bbox"]), rotation)
    if kind == "mask":
        return painted(label, pixels_of(mark["rle"]), sized(label, 0, 0, *mark["rle"]["size"][::-1]))
    points = points_of(mark.get("points", ()))
    if kind == "ellipse":
        half = (points[1] - points[0]) / 2
        return polygon(label, oval(points[0] + half, half.real, half.imag, rotation))
    return through(kind, label, points, size)
