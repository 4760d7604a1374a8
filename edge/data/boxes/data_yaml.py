"""Where a data.yaml, or Darknet's obj.data, says that each split is."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from edge.data.boxes.parsing import lines_in, parsing, yaml_in
from edge.data.names import split_of
from edge.imaging.loading import MOST_DEPTH

YAML = (".yaml", ".yml")


def split_places(path: Path, anywhere: bool) -> Iterator[tuple[str, Path]]:
    """Each role with its folder or its list of pictures. Only with `anywhere` may it lie outside the set."""
    with parsing(path):
        if path.suffix.lower() in YAML:
            fields = dict(yaml_in(path).items())
        else:
            fields = dict(re.split(r"\s*=\s*", line, maxsplit=1) for line in lines_in(path) if "=" in line)
    base = top if isinstance(top := fields.get("path"), str) else ""
    for key, value in fields.items():
        for text in value if isinstance(value, list) else [value]:
            if (role := split_of(key)) and text and isinstance(text, str):
                as_written = [Path(os.path.abspath(path.parent / base / text))] if anywhere else []
                places = [*_tails(f"{base}/{text}", text, path.parent), *as_written]
                if place := next(filter(os.path.exists, places), None):
                    yield role, place


def _tails(whole: str, own: str, home: Path) -> list[Path]:
    """The path is mostly that of another machine, so it is looked for in `home`, ever shorter."""
    parts, own_parts = (
        [part for part in re.split(r"[/\\]", text) if part.strip(".") and ":" not in part][-MOST_DEPTH:]
        for text in (whole, own)
    )
    # A missing valid/images must not become all of images.
    least = next((count for count, part in enumerate(own_parts[::-1], 1) if split_of(part)), 1)
    return [home.joinpath(*parts[start:]) for start in range(len(parts) - least + 1)]
