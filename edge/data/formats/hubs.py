"""The JSON of data hubs and cloud services. Each gives a picture its classes, or its boxes."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edge.data import LabelledBox
from edge.data.formats import NOT_READ, Entry, Reading, class_name, with_shapes
from edge.data.formats.cells import text_of
from edge.data.formats.shapes import centred, sized
from edge.data.formats.table import split_named
from edge.data.names import role_of

XYWH, UNSTATED = ("x", "y", "width", "height"), (0, 0)


def entry_of(file: Any, labels: Iterable[Any], role: str | None = None, unread: bool = False) -> Entry:
    words = list(filter(None, map(text_of, labels)))
    return Entry(text_of(file), words, role, drawn=unread, fault=NOT_READ * unread)


def read_edge_impulse(path: Path, content: Any) -> Reading:
    """From info.labels, or from bounding_boxes.labels."""

    def box(mark: Any) -> LabelledBox:
        return sized(class_name(mark["label"]), *(mark[key] for key in XYWH))

    entries, boxed = [], content.get("boundingBoxes", {}).items()
    files = content.get("files") or [{"path": file, "boundingBoxes": boxes} for file, boxes in boxed]
    # Beside boxes, a label is only what was left of the file's name.
    drawn = any(each.get("boundingBoxes") for each in files)
    for each in files:
        label, role = each.get("label") or {}, split_named(each.get("category") or "", str(path))
        entry = entry_of(each["path"], [] if drawn else [label.get("label")], role)
        entries.append(with_shapes(entry, each.get("boundingBoxes"), box, UNSTATED))
    return Reading(path, entries, "Edge Impulse")


def read_fiftyone(path: Path, content: Any) -> Reading | None:
    if not isinstance(content["labels"], dict):
        return None

    def name(mark: Any) -> Any:
        label = mark["label"] if isinstance(mark, dict) else mark
        if not content.get("classes") or not isinstance(label, int):
            return label
        return content["classes"][label] if label >= 0 else None

    entries = []
    for file, value in content["labels"].items():
        given = value if isinstance(value, list) else [value]
        boxes = [each for each in given if isinstance(each, dict) and "bounding_box" in each]
        entry, marks = entry_of(file, () if boxes else map(name, given)), None if value is None else boxes
        entries.append(with_shapes(entry, marks, lambda m: sized(class_name(name(m)), *m["bounding_box"])))
    return Reading(path, entries, "FiftyOne")


def read_fiftyone_samples(path: Path, content: Any) -> Reading | None:
    """Each field is a set of labels, and those of a model have a confidence."""
    fields: dict[str, set[str]] = {}
    for sample in content["samples"]:
        for name, value in sample.items():
            if isinstance(value, dict) and value.get("confidence") is None:
                fields.setdefault(value.get("_cls", ""), set()).add(name)
    names = fields.get("Classification", set())
    names = names & {"ground_truth", "label"} or names
    drawn = bool({"Detections", "Segmentation", "Polylines", "Keypoints"} & fields.keys())
    if len(names) != 1 and not drawn:
        return None
    entries = []
    for sample in content["samples"]:
        role = next(filter(None, map(role_of, sample.get("tags", []))), None)
        labels = [(sample.get(name) or {}).get("label") for name in names]
        entries.append(entry_of(sample["filepath"], labels, role, drawn))
    return Reading(path, entries, "FiftyOne")


def create_ml_entry(path: Path, record: Any) -> Entry:
    def box(mark: Any) -> LabelledBox:
        return centred(class_name(mark["label"]), *(mark["coordinates"][key] for key in XYWH))

    marks = record.get("annotations") or record.get("annotation") or []
    boxes = [mark for mark in marks if isinstance(mark, dict) and "coordinates" in mark]
    labels = [mark["label"] if isinstance(mark, dict) else mark for mark in marks if mark not in boxes]
    entry = entry_of(record.get("image") or record["imagefilename"], labels)
    return with_shapes(entry, boxes, box, UNSTATED)


def vertex_ai_entry(path: Path, record: Any) -> Entry:
    def box(mark: Any) -> LabelledBox:
        # It leaves out a coordinate that is 0.
        left, top, right, bottom = (float(mark.get(key, 0)) for key in ("xMin", "yMin", "xMax", "yMax"))
        return LabelledBox(class_name(mark["displayName"]), left, top, right, bottom)

    marks = [record.get("classificationAnnotation", {}), *record.get("classificationAnnotations", [])]
    split = record.get("dataItemResourceLabels", {}).get("aiplatform.googleapis.com/ml_use", "")
    labels = [mark.get("displayName") for mark in marks]
    entry = entry_of(record["imageGcsUri"], labels, split_named(split, str(path)))
    return with_shapes(entry, record.get("boundingBoxAnnotations"), box)


def sagemaker_entry(path: Path, record: Any) -> Entry:
    jobs = [value for key, value in record.items() if key.endswith("-metadata")]
    whole = [job for job in jobs if "classification" in job.get("type", "classification")]
    labels = [n for job in whole for n in (job.get("class-name"), *job.get("class-map", {}).values())]
    return entry_of(record["source-ref"], labels, unread=whole != jobs)
