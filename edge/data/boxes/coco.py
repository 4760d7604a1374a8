"""COCO's JSON."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from edge.data import LabelledBox, Outline
from edge.data.boxes import Annotation, class_name
from edge.data.boxes.geometry import around
from edge.data.boxes.parsing import MALFORMED, cause_of


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and {"images", "annotations", "categories"} <= content.keys()


def read_coco(path: Path, content: Any) -> tuple[list[tuple[str, Annotation]], list[str]]:
    """Each picture's name with its annotation, and the classes in order."""
    # Converters write an id as a number in one place and as text in another.
    classes = {str(each["id"]): class_name(each["name"]) for each in content["categories"]}
    marks: dict[str, list[Any]] = {}
    for mark in content["annotations"]:
        marks.setdefault(str(mark["image_id"]), []).append(mark)
    named = []
    for image in content["images"]:
        try:
            size = float(image.get("width") or 0), float(image.get("height") or 0)
            annotation = Annotation(path, [_box(m, classes) for m in marks.get(str(image["id"]), [])], size)
        except MALFORMED as error:
            annotation = Annotation(path, fault=f"a box or the size is broken ({cause_of(error)})")
        named.append((image.get("file_name") or image["coco_url"], annotation))
    return named, list(classes.values())


def _box(mark: Any, classes: dict[str, str]) -> LabelledBox:
    if (label := classes.get(str(mark["category_id"]))) is None:
        raise ValueError(f"no category has the id {mark['category_id']}")
    if not mark.get("bbox") and isinstance(mark.get("segmentation"), list):
        box = around(label, [float(value) for polygon in mark["segmentation"] for value in polygon])
    else:
        left, top, width, height = map(float, mark["bbox"])
        box = LabelledBox(label, left, top, left + width, top + height)
    if shape := mark.get("segmentation"):
        box = box._replace(outline=Outline(rle=shape) if isinstance(shape, dict) else Outline(shape))
    return box._replace(crowd=mark.get("iscrowd") in (1, "1"), difficult=mark.get("ignore") in (1, "1"))
