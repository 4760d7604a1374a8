"""Parsing the text, XML, JSON and YAML of a set, with one error for any damage."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from edge.core.errors import UserError, require
from edge.util.text import NotText, read_text

MOST_BYTES, MOST_YAML_BYTES, MOST_XML_DEPTH = 500 * 10**6, 10**6, 32
AGAIN = "Export or save it again."
# What Python raises where a document lacks a field, or holds the wrong kind of value.
MALFORMED = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)


class Fault(Enum):
    DAMAGED = "it cannot be parsed, or contradicts itself"
    WRONG = "it is a table of these pictures, with a mistake"
    UNCLEAR = "any of several columns may hold the classes"
    UNKNOWN = "it is in a format that is not read, or is of other pictures"
    STRAY = "it has the shapes of one picture, which is not there"
    IDLE = "it gives no labels"


class Unusable(UserError):
    """A file that may well hold labels. If it is `drawn`, it holds boxes or outlines."""

    def __init__(self, path: Path, fault: str, cure: str, kind: Fault = Fault.DAMAGED, drawn: bool = False):
        super().__init__(f"{path} {fault}. {cure}")
        self.path, self.reason, self.kind, self.drawn = path, f"it {fault}", kind, drawn


def cause_of(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]


@contextlib.contextmanager
def parsing(path: Path, *errors: type[Exception]) -> Iterator[None]:
    damage: tuple[type[Exception], ...] = (*MALFORMED, *errors)
    try:
        yield
    except RecursionError:
        raise Unusable(path, "is damaged (it is nested too deeply)", AGAIN) from None
    except damage as error:
        raise Unusable(path, f"is damaged ({cause_of(error)})", AGAIN) from error


def text_in(path: Path, most_bytes: int = MOST_BYTES) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise Unusable(path, f"is over {most_bytes // 10**6} MB", "Divide the set, or move it away.")
        return read_text(path)
    except NotText:
        raise Unusable(path, "is not text", "Save it as UTF-8.") from None
    except OSError as error:
        raise Unusable(path, f"cannot be read ({error.strerror})", "Copy it again.") from error


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def xml_of(path: Path, text: str) -> ElementTree.Element:
    if "<!ENTITY" in text:
        raise Unusable(path, "declares XML entities, which are not read", AGAIN)
    with parsing(path, ElementTree.ParseError):
        root = ElementTree.fromstring(text.strip())
        if root.find("/".join("*" * MOST_XML_DEPTH)) is not None:
            raise RecursionError
        return root


def json_of(text: str) -> Any:
    """JSON Lines give a list."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
    return [json.loads(line) for line in re.split(r"[\r\n]", text) if line.strip()]


def yaml_in(path: Path) -> Any:
    yaml = require("yaml", "Run `pip install pyyaml`.")
    with parsing(path, yaml.YAMLError):
        # This loader keeps every value as text, so classes such as `no` and `007` keep their names.
        return yaml.load(text_in(path, MOST_YAML_BYTES), yaml.BaseLoader)
