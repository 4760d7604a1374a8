"""The files that name a set's classes, by their numbers or their colours, for every task."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from edge.core.errors import UserError
from edge.data.formats import Reading, class_name
from edge.data.listing import Listing
from edge.data.named_files import looks_like_picture
from edge.data.names import BACKGROUND_NAMES, YAML, class_key
from edge.data.parsing import MOST_YAML_BYTES, json_of, lines_of, parsing, text_in, yaml_in
from edge.util.text import is_plain

NAME_FILES = re.compile(
    r"_?(?:class(?:es)?|labels?|codes|colou?rs?|id2label)(?:[ _-]?(?:names|dict|map|colou?rs?|list|seg))*"
    r"\.(?:txt|csv|tsv|json)|.*\.names|_darknet\.labels|notes\.json|synset(?:s|_words)\.txt",
    re.IGNORECASE,
)
NUMBER, HEX = re.compile(r"\d+(?:\.\d+)?(?:E\+\d\d)?"), re.compile(r"#[0-9a-fA-F]{6}")
# Comments, empty rows, and labelme's name for -1.
NO_NAME = re.compile(r"^(?:#(?![0-9a-fA-F]{6}|\d+$)|//|sep=).*|\s+#\s.*|^[\s,;\"]*$|^__ignore__$")
TITLE = re.compile(r"(?:class(?:es)?|labels|(?:class[ _]?)?names):?|label:|class[ _]?name", re.IGNORECASE)
# Numbers that only spaces set apart from a name: one or more before it, or a colour after it.
SPACED = re.compile(r"((?:\d+\s+)*)(.*?)((?:\s+\d+){3}|\s+#[0-9a-fA-F]{6})?")


class Names(NamedTuple):
    path: Path | None
    by_number: dict[int, str]
    # As 0xRRGGBB.
    by_colour: dict[int, str]
    # Whether the numbers are only the names' places in a list.
    listed: bool = False
    # Whether each of YOLO's lines has a pose after its box.
    has_keypoints: bool = False

    @property
    def has_background(self) -> bool:
        return any(map(BACKGROUND_NAMES.fullmatch, self.by_number.values()))

    def is_counted_from_1(self, used: Collection[int]) -> bool:
        """Whether labels with these numbers seem to call the first of a list 1."""
        return self.listed and 0 not in used and max(used, default=0) == len(self.by_number)

    def in_order(self, by_colour: object) -> list[str]:
        """For comparing two files, of which only one may list the background."""
        names = sorted((self.by_colour if by_colour else self.by_number).items())
        return [class_key(name) for _, name in names if not BACKGROUND_NAMES.fullmatch(name)]


def names_for(folder: Path, listing: Listing, used: Collection[int] | None = None) -> Names:
    """From the files in and above a folder of labels, which must agree, unless DATA is one of them.

    `used` are the class numbers in those labels. It is None for masks, whose background has a number too.
    """
    for_masks, is_named = used is None, listing.named and listing.named.suffix.lower() in YAML
    every = (read_names(path, used) for path in ([listing.data] if is_named else listing.files_above(folder)))
    # Colours with a background are those of masks, whose numbers no other labels share.
    found = [n for n in every if n and n.by_number and (for_masks or not (n.by_colour and n.has_background))]
    found.sort(key=lambda n: (n.has_background != for_masks, not n.by_colour, n.listed, -len(n.by_number)))
    names, *others = found or [Names(None, {}, {})]
    for other in others:
        by_colour = names.by_colour and other.by_colour
        if any(a != b for a, b in zip(names.in_order(by_colour), other.in_order(by_colour))):
            raise UserError(
                f"{names.path} and {other.path} name other classes, or give them in another order. "
                "Make them agree, or move the stale one away. Name one as DATA if it is a YAML file."
            )
    if not all(name and is_plain(name) for name in names.by_number.values()):
        raise UserError(f"{names.path} has a class with no name, or with a control code. Name each one.")
    return names._replace(has_keypoints=any(each.has_keypoints for each in found))


def with_class_names(reading: Reading, listing: Listing) -> Reading:
    """The class numbers of whole pictures become names. Hugging Face withholds a label as -1."""
    path, labels = reading.path, {label for entry in reading.entries for label in entry.labels}
    used, names = {int(label) for label in labels if re.fullmatch(r"\d{1,9}", label)}, {}
    if used and len(used) == len(labels - {"-1"}) and not NAME_FILES.fullmatch(path.name):
        found = names_for(path.parent, listing, used)
        names = {number + found.is_counted_from_1(used): name for number, name in found.by_number.items()}
        if names and (lacking := used - names.keys()):
            raise UserError(f"{found.path} does not name its class {min(lacking)}. Add it, or move it away.")
    # Beside 1 alone, -1 is a class.
    known = labels if not names and labels == {"-1", "1"} else labels - {"-1"}
    spelt = {label: names[int(label)] if names else label for label in known}
    entries = [e._replace(labels=[spelt[n] for n in e.labels if n in spelt]) for e in reading.entries]
    return replace(reading, entries=entries, declared=reading.declared or bool(names))


def read_names(path: Path, used: Collection[int] | None = None) -> Names | None:
    """None if it is no such file."""
    is_yaml = path.suffix.lower() in YAML
    if not (is_yaml or NAME_FILES.fullmatch(path.name)) or path.stat().st_size > MOST_YAML_BYTES:
        return None
    text = text_in(path)
    with parsing(path):
        if is_yaml:
            has_names = re.search(r"""(?m)(?:^|[\r{,])\s{0,20}["']?names["']?[ \t]*:""", text)
            return _from_yaml(path, yaml_in(path)) if has_names else None
        # A table of labels may have such a name too.
        if not text.strip() or any(map(looks_like_picture, re.split(r"""[\s,;"']+""", text[:2000]))):
            return None
        is_json = path.suffix.lower() == ".json"
        return _from_json(path, json_of(text)) if is_json else _from_text(path, text, used)


def _from_yaml(path: Path, fields: Any) -> Names:
    if isinstance(names := fields.get("names") or [], str):
        raise ValueError("`names` must be a list, such as [cat, dog]")
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    numbered = {int(number): class_name(name) for number, name in pairs}
    return Names(path, numbered, {}, 0 in numbered, "kpt_shape" in fields)


def _from_json(path: Path, content: Any) -> Names | None:
    """A list of names, names and numbers either way round, or Label Studio's notes."""
    if path.name.lower() == "notes.json" and isinstance(content, dict):
        content = {each["id"]: each["name"] for each in content.get("categories", [])}
    pairs = list(enumerate(content) if isinstance(content, list) else content.items())
    pairs = [(key, value) if str(key).isdecimal() else (value, key) for key, value in pairs]
    if not all(str(number).isdecimal() and isinstance(name, str) for number, name in pairs):
        return None
    return Names(path, {int(n): class_name(name) for n, name in pairs}, {}, isinstance(content, list))


def _from_text(path: Path, text: str, used: Collection[int] | None) -> Names:
    lines = list(filter(None, (NO_NAME.sub("", line) for line in lines_of(text))))
    lines = lines[1:] if lines and TITLE.fullmatch(lines[0]) else lines
    if len(lines) == 1 and not re.search(r"\d", lines[0]):
        lines = re.split("[,;]", lines[0].strip(",;"))
    every = list(map(_row, lines))
    rows, bare = [row for row in every if row[1:] != (None, None)], [row[1:] == (None, None) for row in every]
    numbered = {number: name for name, number, colour in rows if number is not None and colour is None}
    # A name may well start with a number, as 1 euro and 2 euro, or 30 km and 50 mph do.
    is_odd = len({*numbered.values()}) < len(numbered) or min(numbered, default=0) > max(1, min(used or [0]))
    # Lines with neither a number nor a colour are titles, if they come first.
    has_gaps = bool(rows) and any(bare[bare.index(False) :])
    if not rows or (used is not None and is_odd) or (has_gaps and sum(bare[1:]) >= len(rows)):
        return Names(path, dict(enumerate(class_name(line.strip(' ,;:"')) for line in lines)), {}, True)
    if has_gaps:
        line = lines[bare.index(True, bare.index(False))]
        raise UserError(f"{path} gives no number or colour in the line {line!r}. Add it, as in the others.")
    listed = any(number is None for _, number, _ in rows)
    by_number = {place if listed else number or 0: name for place, (name, number, _) in enumerate(rows)}
    return Names(path, by_number, {colour: name for name, _, colour in rows if colour is not None}, listed)


def _row(line: str) -> tuple[str, int | None, int | None]:
    """The name, number and colour in "road", "3,road", "road:128,64,128::" or "128 64 128 road"."""
    parsed = next(csv.reader([re.sub(r"[;:\t=]", ",", line)], skipinitialspace=True))
    cells = [cell.strip(" ()[]") for cell in parsed]
    words: list[str] = []
    for spaced in filter(None, map(SPACED.fullmatch, filter(None, cells))):
        # Beside its own number, a name such as "2 euros" stays whole.
        is_name = any(map(NUMBER.fullmatch, cells)) and not NUMBER.fullmatch(spaced[2])
        words += [spaced[0]] if is_name else [*spaced[1].split(), spaced[2], *(spaced[3] or "").split()]
    numbers = [int(float(word)) for word in words if NUMBER.fullmatch(word)]
    colours = [int(word[1:], 16) for word in words if HEX.fullmatch(word)]
    texts = [word for word in words if not NUMBER.fullmatch(word) and not HEX.fullmatch(word)]
    if len(numbers) >= 3:
        red, green, blue = numbers[-3:]
        colours, numbers = [red << 16 | green << 8 | blue], numbers[:-3]
    name = class_name(texts[0] if texts else numbers[-1] if numbers else "")
    is_bare = not texts and not colours and len(numbers) == 1
    return name, None if is_bare else next(iter(numbers), None), next(iter(colours), None)
