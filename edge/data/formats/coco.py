"""COCO's JSON. iNaturalist and camera-trap sets use it for whole pictures too."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from edge.data import LabelledBox, Outline
from edge.data.formats import Entry, Reading, class_name, with_shapes
from edge.data.formats.runs import pixels_of
from edge.data.formats.shapes import around, painted, points_of, rotated, sized
from edge.data.parsing import Unusable

SHAPES = ("bbox", "segmentation", "keypoints", "segments_info")


def read_coco(path: Path, content: Any) -> Reading | None:
    images, every = content["images"], content["annotations"]
    drawn = any(mark.get(shape) for mark in every for shape in SHAPES)
    if every and not drawn and not content.get("categories"):
        return None  # Captions.
    names = [image.get("file_name") or image["coco_url"] for image in images]
    categories = [(each["id"], class_name(each["name"])) for each in content.get("categories", [])]
    classes, ids = _by_id(path, categories, drawn), [_id(image["id"]) for image in images]
    marks: dict[str, list[Any]] = {key: [] for key in _by_id(path, zip(ids, names), drawn)}
    for mark in every:
        if (key := _id(mark["image_id"])) not in marks:
            fault = f"has an annotation of the image id {key}, which none of its images has"
            raise Unusable(path, fault, "Add that image, or take its annotations out.", drawn=drawn)
        marks[key].append(mark)
    # Datumaro, which writes CVAT's export, calls every mask a crowd. So do some converters.
    by_datumaro = content.get("licenses") == [{"name": "", "id": 0, "url": ""}]
    all_crowds = all(isinstance(mark.get("segmentation"), dict) and mark.get("iscrowd") for mark in every)
    read, entries = partial(_shape, classes=classes, masks_are_objects=by_datumaro or all_crowds), []
    for key, name, image in zip(ids, names, images):
        labels = [] if drawn else [classes.get(_id(mark.get("category_id"))) for mark in marks[key]]
        entry, size = Entry(name, list(filter(None, labels))), (image.get("width"), image.get("height"))
        entries.append(with_shapes(entry, marks[key] * drawn, read, size))
    return Reading(path, entries, "COCO", list(classes.values()), for_shapes=bool(categories))


def _id(value: Any) -> str:
    """Converters write an id as 2 in one place, and as "2" or 2.0 in another."""
    return str(value) if isinstance(value, int) else re.sub(r"^(-?\d+)\.0*$", r"\1", str(value))


def _by_id(path: Path, pairs: Iterable[tuple[Any, str]], drawn: bool) -> dict[str, str]:
    names: dict[str, str] = {}
    for key, name in pairs:
        if (other := names.setdefault(_id(key), name)) != name:
            cure = "Number them anew. If it joins several files, give those as DATA instead."
            raise Unusable(path, f"gives the id {_id(key)} to both {other} and {name}", cure, drawn=drawn)
    return names


def _shape(mark: Any, classes: dict[str, str], masks_are_objects: bool) -> LabelledBox:
    if (label := classes.get(_id(mark["category_id"]))) is None:
        raise ValueError(f"no category has the id {mark['category_id']}")
    shape, attributes = mark.get("segmentation"), mark.get("attributes")
    is_mask = isinstance(shape, dict)
    if mark.get("bbox") or not shape:
        box = sized(label, *mark["bbox"])
    elif is_mask:
        pixels = pixels_of(shape)
        box = painted(label, pixels, sized(label, 0, 0, *pixels.shape[::-1]))
    else:
        box = around(label, [point for each in shape for point in points_of(each)])
    if shape:
        box = box._replace(outline=Outline(rle=shape) if is_mask else Outline(shape))
    elif isinstance(attributes, dict):
        box = rotated(box, attributes.get("rotation"))
    is_object = is_mask and (masks_are_objects or "occluded" in (attributes or ()))
    is_crowd = mark.get("iscrowd") in (1, "1") and not is_object
    return LabelledBox(*box[:5], mark.get("ignore") in (1, "1"), is_crowd, box.outline)
