"""Telling a file's format by its content, and handing it to that format's reader."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edge.data.archive import is_archive
from edge.data.formats import Entry, Reading, hubs
from edge.data.formats.cells import text_of
from edge.data.formats.coco import read_coco
from edge.data.formats.cvat import read_cvat
from edge.data.formats.datumaro import read_datumaro
from edge.data.formats.label_studio import read_label_studio
from edge.data.formats.labelme import read_labelme
from edge.data.formats.lists import read_list
from edge.data.formats.table import Row, from_rows, read_table
from edge.data.formats.voc import read_voc
from edge.data.named_files import NamedFiles
from edge.data.names import JSON, LABEL_SUFFIXES, TABLES, UNREAD_KINDS
from edge.data.parsing import Unusable, json_of, parsing, text_in, xml_of

MOST_TITLES = 2000
# Prose, and a competition's example of an answer.
NEVER_LABELS = re.compile(r"readme(?:\W.*)?|licen[cs]e|\D*submission|taught", re.IGNORECASE)
# Each format by the keys that tell it: those of the whole document, or of the first of its records.
DOCUMENTS: list[tuple[set[str], Callable[[Path, Any], Reading | None]]] = [
    ({"shapes"}, read_labelme),
    ({"images", "annotations"}, read_coco),
    ({"categories", "items"}, read_datumaro),
    ({"files"}, hubs.read_edge_impulse),
    ({"boundingBoxes"}, hubs.read_edge_impulse),
    ({"samples"}, hubs.read_fiftyone_samples),
    ({"labels"}, hubs.read_fiftyone),
]
RECORDS: list[tuple[set[str], str, Callable[[Path, Any], Entry]]] = [
    ({"imageGcsUri"}, "Vertex AI", hubs.vertex_ai_entry),
    ({"source-ref"}, "SageMaker", hubs.sagemaker_entry),
    ({"image", "annotations"}, "Create ML", hubs.create_ml_entry),
    ({"imagefilename"}, "Create ML", hubs.create_ml_entry),
]


def may_hold_labels(path: Path) -> bool:
    is_kind = path.suffix.lower() in LABEL_SUFFIXES or is_archive(path)
    return is_kind and not NEVER_LABELS.fullmatch(path.stem)


def label_text(path: Path) -> str:
    if is_archive(path):
        raise Unusable(path, "is an archive in a folder", "Name it as DATA, or unpack it where it is.")
    if kind := UNREAD_KINDS.get(path.suffix.lower()):
        cure = "Save its labels as CSV, and its pictures as files."
        raise Unusable(path, f"is {kind}, which is not read", cure)
    return unicodedata.normalize("NFC", text_in(path)).replace("\xa0", " ")


def read_labels(path: Path, text: str, files: NamedFiles) -> Reading | None:
    """None if it is in no known format. YOLO's files are told and read by the folder."""
    suffix = path.suffix.lower()
    if not text.strip() or path.name == "_darknet.labels":
        return None
    with parsing(path):
        if suffix in JSON:
            return _read_json(path, json_of(text), files)
        if suffix == ".xml":
            root = xml_of(path, text)
            reader = {"annotation": read_voc, "annotations": read_cvat}.get(root.tag)
            return reader(path, root) if reader else None
        if suffix != ".txt":
            return read_table(path, text, files) if suffix in TABLES else None
        # With tabs or commas it is a table, which may have titles and more columns.
        listed = read_list(path, text, files)
        if listed and "\t" not in text and any(files.has(entry.file) for entry in listed.entries):
            return listed
        return read_table(path, text, files) or listed


def _read_json(path: Path, content: Any, files: NamedFiles) -> Reading | None:
    if isinstance(content, dict):
        nested = {key for key, value in content.items() if isinstance(value, (list, dict))}
        if read := next((read for keys, read in DOCUMENTS if keys <= nested), None):
            return read(path, content)
        if not nested and any(map(files.has, content)):
            entries = [hubs.entry_of(file, [label]) for file, label in content.items()]
            return Reading(path, entries, declared=False)
        content = [content] if path.suffix.lower() != ".json" or "data" in nested else []
    if not isinstance(content, list) or not content or not all(isinstance(each, dict) for each in content):
        return None
    if isinstance(content[0].get("data"), dict):
        return read_label_studio(path, content, files)
    for keys, tool, entry_of in RECORDS:
        if keys <= content[0].keys():
            return Reading(path, [entry_of(path, record) for record in content], tool)
    # The rows of a table: Hugging Face's metadata.jsonl, Label Studio's JSON-MIN.
    header = list(dict.fromkeys(key for record in content for key in record))
    if not 0 < len(header) <= MOST_TITLES:
        return None
    rows = [Row(n, [text_of(record.get(key)) for key in header]) for n, record in enumerate(content, 1)]
    return from_rows(path, header, rows, files, "entry")
