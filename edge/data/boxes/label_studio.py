"""Label Studio's own JSON, whose coordinates are percentages of the picture as the browser showed it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from edge.data import LabelledBox
from edge.data.boxes import Annotation, class_name
from edge.data.boxes.geometry import around, outlined, rotated
from edge.data.boxes.parsing import MALFORMED, cause_of
from edge.data.labels.named_files import looks_like_picture

SHAPES = ("rectanglelabels", "polygonlabels")


def is_label_studio(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and isinstance(first.get("data"), dict)


def read_label_studio(path: Path, tasks: Any) -> tuple[list[tuple[str, Annotation]], list[str]]:
    """Each picture's name with its latest annotation. The export declares no classes."""
    named = []
    for task in tasks:
        texts = (value for value in task["data"].values() if isinstance(value, str))
        done = [each for each in task.get("annotations") or [] if not each.get("was_cancelled")]
        annotation = _annotation(path, done[-1]) if done else Annotation(path, fault="it is not labelled yet")
        named.append((next(filter(looks_like_picture, texts), ""), annotation))
    return named, []


def _annotation(path: Path, done: Any) -> Annotation:
    try:
        return Annotation(path, [_box(each) for each in done["result"] if each.get("type") in SHAPES])
    except MALFORMED as error:
        return Annotation(path, fault=f"a box is broken ({cause_of(error)})")


def _box(result: Any) -> LabelledBox:
    value = result["value"]
    label = class_name(value[result["type"]][0])
    if "points" in value:
        return outlined(label, [each / 100 for point in value["points"] for each in point])
    # A rotation is about the top left corner, and needs both axes on one scale.
    aspect = result["original_width"] / result["original_height"] if value.get("rotation") else 1
    left, top = value["x"] / 100 * aspect, value["y"] / 100
    # A box that was dragged upwards or to the left may have a negative side.
    box = around(label, [left, top, left + value["width"] / 100 * aspect, top + value["height"] / 100])
    box = rotated(box, value.get("rotation", 0), complex(left, top))
    return box._replace(left=box.left / aspect, right=box.right / aspect)
