"""A file of annotations for each picture, as detection and segmentation tools write them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from edge.data.labels.named_files import NamedFiles
from edge.data.labels.table import Entry, Table
from edge.util.text import NotText, read_text

MOST_READ, MOST_CHARACTERS = 300, 200_000
# Each tool's mark, and where its classes stand. Only the kind matters, as these are never trained on.
FORMATS = {
    "YOLO": (r"\A\W*\d+(?:[ \t]+-?[\d.e-]+){4,}", r"(?m)^(\d+)[ \t]"),
    "Pascal VOC": (r"<bndbox|<polygon>", r"<object>\s*<name>([^<]*)"),
    "LabelMe": (r'"shapes"\s*:\s*\[\s*\{', r'"label"\s*:\s*"([^"]*)'),
    "Supervisely": (r'"classTitle"', r'"classTitle"\s*:\s*"([^"]*)'),
}


def is_sidecar(path: Path, files: NamedFiles) -> bool:
    return path.suffix.lower() in (".txt", ".xml", ".json") and files.has(path.stem)


def read_sidecars(paths: Sequence[Path], files: NamedFiles) -> Table | None:
    """The shapes in an even sample of them, under the path of the first. None if they hold none."""
    found: list[tuple[Path, str, Entry]] = []
    for path in paths[:: 1 + len(paths) // MOST_READ]:
        try:
            text = read_text(path)[:MOST_CHARACTERS]
        except NotText:
            continue
        for tool, (mark, label) in FORMATS.items():
            if re.search(mark, text):
                picture = "/".join((*path.parts[-2:-1], path.stem))
                found.append((path, tool, Entry(path.name, picture, re.findall(label, text))))
    return Table(found[0][0], [each[2] for each in found], tool=found[0][1], drawn=True) if found else None
