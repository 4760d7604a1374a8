"""Boxes and masks in the forms that labelling tools import: COCO's JSON, and Label Studio's."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from edge.data.fetched import UNREVIEWED
from edge.data.masks import BACKGROUND
from edge.data.provenance import digest_of
from edge.sinks.collect.record import WAITING, Record

MODEL_LABELLED = "model-labelled"
# Label Studio's run lengths: the bits of a value, and of a length.
VALUE_BITS, LENGTH_BITS = 8, 16


class Marked(NamedTuple):
    """One picture's part of a COCO file, without the numbers that tie the file together."""

    image: dict[str, Any]
    # Each has its "label".
    marks: list[dict[str, Any]]

    @property
    def digest(self) -> str:
        return digest_of(json.dumps(self.marks, sort_keys=True).encode())


def marked(record: Record, folder: Path) -> Marked | None:
    """None for a frame that has a class, and neither boxes nor a mask."""
    if record.classes is None:
        return None
    if record.boxes is None:
        marks = _regions(np.asarray(Image.open(record.mask(folder))), record.classes)
    else:
        marks = [_box(box, record.size) for box in record.boxes]
    source = MODEL_LABELLED if record.state == WAITING else f"{MODEL_LABELLED}, then confirmed"
    image = {"width": record.size[0], "height": record.size[1], "date_captured": record.time}
    return Marked(image, [{**mark, "iscrowd": 0, "attributes": {"source": source}} for mark in marks])


def _box(box: dict[str, Any], size: list[int]) -> dict[str, Any]:
    left, top, right, bottom = (share * side for share, side in zip(box["xyxy"], size * 2))
    bbox = [round(value, 1) for value in (left, top, right - left, bottom - top)]
    area = round(bbox[2] * bbox[3], 1)
    return {"label": box["label"], "bbox": bbox, "area": area, "segmentation": [], "score": box["score"]}


def _regions(mask: np.ndarray, classes: list[str]) -> list[dict[str, Any]]:
    """One for each class. Run lengths keep the holes that a polygon would fill."""
    marks = []
    for number in np.flatnonzero(np.bincount(mask.ravel())).tolist():
        if classes[number] != BACKGROUND:
            its = mask == number
            rows, columns = (np.flatnonzero(its.any(axis=axis)).tolist() for axis in (1, 0))
            bbox = [columns[0], rows[0], columns[-1] + 1 - columns[0], rows[-1] + 1 - rows[0]]
            shape = {"size": list(mask.shape), "counts": _runs(its.T)}
            marks.append(
                {"label": classes[number], "bbox": bbox, "area": int(its.sum()), "segmentation": shape}
            )
    return marks


def _runs(inside: np.ndarray) -> list[int]:
    """Along the rows. The first is outside, and may be empty."""
    edges = np.flatnonzero(np.diff(inside.ravel(), prepend=False))
    return np.diff([0, *edges, inside.size]).tolist()


def to_coco(pictures: Mapping[str, Marked], classes: Iterable[str], folder: str) -> bytes:
    labels = [*classes, *(mark["label"] for each in pictures.values() for mark in each.marks)]
    numbers = {label: n for n, label in enumerate(dict.fromkeys(labels), 1)}
    images = []
    annotations: list[dict[str, Any]] = []
    for number, (name, (image, marks)) in enumerate(pictures.items(), 1):
        images.append({**image, "id": number, "file_name": name})
        for mark in map(dict, marks):
            ties = {"image_id": number, "category_id": numbers[mark.pop("label")]}
            annotations.append({"id": len(annotations) + 1, **ties, **mark})
    checked = "nobody has checked" if folder == UNREVIEWED else "a person has confirmed"
    content = {
        "info": {"description": f"Model-labelled frames, which {checked}"},
        "licenses": [],
        "categories": [{"id": n, "name": label, "supercategory": ""} for label, n in numbers.items()],
        "images": images,
        "annotations": annotations,
    }
    return json.dumps(content).encode()


def from_coco(content: Any) -> tuple[dict[str, Marked], list[str]]:
    """The pictures by name, and the classes. It keeps whatever a labelling tool has added to them."""
    classes = {each["id"]: each["name"] for each in content["categories"]}
    pictures = {image["id"]: Marked(image, []) for image in content["images"]}
    for mark in content["annotations"]:
        rest = {key: value for key, value in mark.items() if key not in ("id", "image_id", "category_id")}
        pictures[mark["image_id"]].marks.append({**rest, "label": classes[mark["category_id"]]})
    return {each.image["file_name"]: each for each in pictures.values()}, list(classes.values())


def to_label_studio(pictures: Mapping[str, Marked]) -> bytes:
    """As predictions, which it keeps apart from a person's annotations."""
    tasks = [
        {
            "data": {"image": f"/data/local-files/?d={UNREVIEWED}/{name}"},
            "predictions": [{"model_version": MODEL_LABELLED, "result": [_result(m, image) for m in marks]}],
        }
        for name, (image, marks) in pictures.items()
    ]
    return json.dumps(tasks).encode()


def _result(mark: dict[str, Any], image: dict[str, Any]) -> dict[str, Any]:
    width, height = image["width"], image["height"]
    # The names are those in its own templates for boxes and for masks.
    if mark["segmentation"]:
        name, kind, value = "tag", "brushlabels", {"format": "rle", "rle": _brush(mark["segmentation"])}
    else:
        shares = (100 * value / side for value, side in zip(mark["bbox"], (width, height) * 2))
        name, kind, value = "label", "rectanglelabels", dict(zip(("x", "y", "width", "height"), shares))
    return {
        "from_name": name, "to_name": "image", "type": kind, "value": {**value, kind: [mark["label"]]},
        "original_width": width, "original_height": height,
    }  # fmt: skip


def _brush(shape: dict[str, Any]) -> list[int]:
    """Its bit stream of RGBA bytes: their number, the widths of the fields, and then each run."""
    (height, width), counts = shape["size"], shape["counts"]
    inside = np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T
    bits = [f"{4 * inside.size:032b}{VALUE_BITS - 1:05b}", f"{LENGTH_BITS - 1:04b}" * 4]
    for number, run in enumerate(_runs(inside)):
        for left in range(4 * run, 0, -(2**LENGTH_BITS)):
            bits.append(f"100{min(left, 2**LENGTH_BITS) - 1:0{LENGTH_BITS}b}{255 * (number % 2):08b}")
    return np.packbits(np.frombuffer("".join(bits).encode(), np.uint8) - ord("0")).tolist()
