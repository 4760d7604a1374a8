"""Text files with a picture on each line, and its class after a space, as in ImageNet's lists."""

from __future__ import annotations

import re
from pathlib import Path

from edge.data.formats import NOT_READ, Entry, Reading
from edge.data.formats.cells import is_drawn
from edge.data.named_files import NamedFiles, looks_like_picture


def read_list(path: Path, text: str, files: NamedFiles) -> Reading | None:
    """None unless most of its lines start with a picture. It may give no labels, and only a split."""
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    entries = [_entry(f"line {number}", line, files) for number, line in lines if not line.startswith("#")]
    named = [entry for entry in entries if files.has(entry.file) or looks_like_picture(entry.file)]
    if not named or len(named) < len(entries) / 2:
        return None
    return Reading(path, named, declared=all(looks_like_picture(entry.file) for entry in named))


def _entry(place: str, line: str, files: NamedFiles) -> Entry:
    """Both a file's name and a class's may hold spaces."""
    ends = [*(match.start() for match in re.finditer(r"\s+", line[:1000])), len(line)]
    names = [(line[:end].replace('"', ""), line[end:].strip().strip('"')) for end in ends]
    with_suffix = (pair for pair in names if looks_like_picture(pair[0]))
    file, rest = next(with_suffix, None) or next((p for p in names[::-1] if files.has(p[0])), names[0])
    # YOLO's Keras and PyTorch lists have boxes there; others, a mask.
    if rest and is_drawn(rest):
        return Entry(file, place=place, drawn=True, fault=NOT_READ)
    return Entry(file, rest.split() if re.fullmatch(r"[\d\s]*", rest) else [rest], place=place)
