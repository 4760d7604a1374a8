"""The files that name a set's classes, by their numbers or their colours."""

from __future__ import annotations

import csv
import re
from pathlib import Path
from typing import NamedTuple

from edge.core.errors import UserError
from edge.core.pretrained import VOC_CLASSES
from edge.data.boxes import class_name
from edge.data.boxes.contents import Contents
from edge.data.boxes.parsing import json_in, lines_in, parsing, text_in
from edge.data.boxes.yolo_names import description_of
from edge.data.masks import BACKGROUND
from edge.util.text import is_plain

NAME_FILES = re.compile(
    r"_?(?:class(?:es)?|labels?|codes|colou?rs?|id2label)(?:[ _-]?(?:names|dict|map|colou?rs?|list|seg))*"
    r"\.(?:txt|csv|tsv|json)",
    re.IGNORECASE,
)
NUMBER, HEX = re.compile(r"\d+(?:\.\d+)?(?:E\+\d\d)?"), re.compile(r"#[0-9a-fA-F]{6}")
# Numbers that only spaces set apart from a name: one or more before it, or a colour after it.
SPACED = re.compile(r"((?:\d+\s+)*)(.*?)((?:\s+\d+){3}|\s+#[0-9a-fA-F]{6})?")


class Names(NamedTuple):
    path: Path | None
    by_number: dict[int, str]
    # As 0xRRGGBB.
    by_colour: dict[int, str]
    # Whether the numbers are only the names' places in a list.
    listed: bool = False


class _Row(NamedTuple):
    name: str
    number: int | None
    colour: int | None


def names_for(folder: Path, contents: Contents) -> Names:
    """From the nearest such file in or above a folder of masks."""
    for files in contents.files_above(folder):
        for path in (path for path in files if NAME_FILES.fullmatch(path.name)):
            with parsing(path):
                names = _from_json(path) if path.suffix.lower() == ".json" else _from_text(path)
            if names.by_number:
                return _checked(names)
    if (described := description_of(folder, contents)).names:
        return _checked(Names(described.path, described.names, {}, listed=True))
    if any("<database>The VOC20" in text_in(path) for path in contents.files(".xml")[:1]):
        return Names(folder, dict(enumerate((BACKGROUND, *VOC_CLASSES))), {})
    return Names(None, {}, {})


def _checked(names: Names) -> Names:
    if not all(name and is_plain(name) for name in names.by_number.values()):
        raise UserError(f"{names.path} has a class with no name, or with a control code. Name each one.")
    return names


def _from_json(path: Path) -> Names:
    """A list of names, or names and numbers either way round."""
    content = json_in(path)
    pairs = list(enumerate(content) if isinstance(content, list) else content.items())
    pairs = [(key, value) if str(key).isdecimal() else (value, key) for key, value in pairs]
    if not all(str(number).isdecimal() and isinstance(name, str) for number, name in pairs):
        return Names(path, {}, {})
    return Names(path, {int(n): class_name(name) for n, name in pairs}, {}, isinstance(content, list))


def _from_text(path: Path) -> Names:
    lines = [line for line in lines_in(path) if not re.match(r"#(?![0-9a-fA-F]{6})|sep=", line)]
    parsed = [(line, row) for line in lines if (row := _row(line)) != ("", None, None)]
    bare = [row[1:] == (None, None) for _, row in parsed]
    if any(bare[bare.index(False) :] if False in bare else bare):
        if sum(bare[1:]) < bare.count(False):
            line = parsed[bare.index(True, bare.index(False))][0]
            raise UserError(
                f"{path} gives no number or colour in the line {line!r}. Add it, as in the others."
            )
        # A list of names, in which one may well start with a number. labelme starts with one for -1.
        rows = [
            _Row(class_name(line.strip(' ,;"')), None, None) for line, _ in parsed if line != "__ignore__"
        ]
    else:
        # Those with neither a number nor a colour are titles.
        rows = [row for (_, row), is_title in zip(parsed, bare) if not is_title]
    listed = any(row.number is None for row in rows)
    by_number = {place if listed else row.number or 0: row.name for place, row in enumerate(rows)}
    return Names(path, by_number, {row.colour: row.name for row in rows if row.colour is not None}, listed)


def _row(line: str) -> _Row:
    """Such as "road", "3,road", "road:128,64,128::", "128 64 128 road" or "3;road;#804080"."""
    cells = [
        cell.strip(" ()[]")
        for cell in next(csv.reader([re.sub(r"[;:\t=]", ",", line)], skipinitialspace=True))
    ]
    words: list[str] = []
    for cell in filter(None, cells):
        spaced = SPACED.fullmatch(cell)
        assert spaced
        # Beside its own number, a name such as "2 euros" stays whole.
        is_name = any(map(NUMBER.fullmatch, cells)) and not NUMBER.fullmatch(spaced[2])
        words += [cell] if is_name else [*spaced[1].split(), spaced[2], *(spaced[3] or "").split()]
    numbers = [int(float(word)) for word in words if NUMBER.fullmatch(word)]
    colours = [int(word[1:], 16) for word in words if HEX.fullmatch(word)]
    texts = [word for word in words if not NUMBER.fullmatch(word) and not HEX.fullmatch(word)]
    if len(numbers) >= 3:
        red, green, blue = numbers[-3:]
        colours, numbers = [red << 16 | green << 8 | blue], numbers[:-3]
    name = class_name(texts[0] if texts else numbers[-1] if numbers else "")
    if not texts and not colours and len(numbers) == 1:
        return _Row(name, None, None)
    return _Row(name, next(iter(numbers), None), next(iter(colours), None))
