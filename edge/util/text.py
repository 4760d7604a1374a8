"""Users' text in files: reading it, and keeping it text in spreadsheets and file names."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from edge.core.errors import FIELD_CURE, UserError, require, say
from edge.util.files import as_given, is_hidden

FORMULA_STARTS = ("=", "+", "-", "@")


class NotText(UserError):
    pass


def read_text(path: Path, content: bytes | None = None) -> str:
    """As Excel, Notepad or PowerShell saved it."""
    content = path.read_bytes() if content is None else content
    found = require("charset_normalizer", FIELD_CURE).from_bytes(
        content,
        threshold=1.0,
        preemptive_behaviour=False,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
    )
    if not found:
        raise NotText(f"{path} is not text. Save it as UTF-8.")
    # Nearly all bytes are valid Windows-1252, and its garbling of a few Chinese words may well score better.
    match = min(found, key=lambda each: each.encoding == "cp1252")
    if match.encoding == "cp1252":
        say(
            f"{as_given(path)} is not UTF-8, and is read as Western European. "
            "If names look wrong, save it as UTF-8."
        )
    return str(match)


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run such a cell as a formula."""
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) else text


def spreadsheet(rows: Iterable[Iterable[object]], start: bool = True) -> bytes:
    """CSV in which text stays text. A file's `start` has the mark without which Excel does not read UTF-8."""
    cells = ([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text := io.StringIO()).writerows(cells)
    return text.getvalue().encode("utf-8-sig" if start else "utf-8", "replace")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def is_plain(name: str) -> bool:
    return not any(unicodedata.category(character) in ("Cc", "Cs") for character in name)


def file_name(label: str) -> str:
    """A name that every system takes, and that is not hidden. `label_of` undoes it."""
    unsafe = r'[/\\:*?"<>|]|[. ]$|%(?=[0-9A-F]{2})' + "|^." * is_hidden(label)
    return re.sub(unsafe, lambda match: f"%{ord(match[0]):02X}", label)


def label_of(name: str) -> str:
    # macOS stores accents apart from their letters.
    return unicodedata.normalize("NFC", unquote(name) if file_name(unquote(name)) == name else name)
