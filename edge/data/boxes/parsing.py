"""Parsing the text, XML, JSON and YAML of a set, with one error for any damage."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from edge.core.errors import require
from edge.data.labels.label_files import MOST_BYTES, Unusable
from edge.util.text import NotText, read_text

MOST_XML_DEPTH, MOST_YAML_BYTES = 32, 10**6
AGAIN = "Export or save it again."
# What Python raises where a document lacks a field, or holds the wrong kind of value.
MALFORMED = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)


def cause_of(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]


@contextlib.contextmanager
def parsing(path: Path, *errors: type[Exception]) -> Iterator[None]:
    damage: tuple[type[Exception], ...] = (*MALFORMED, *errors)
    try:
        yield
    except RecursionError:
        raise Unusable(path, "is nested too deeply", AGAIN) from None
    except damage as error:
        raise Unusable(path, f"is damaged ({cause_of(error)})", AGAIN) from error


def text_in(path: Path, most_bytes: int = MOST_BYTES) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise Unusable(
                path, f"is over {most_bytes // 10**6} MB", "Divide the set, or move the file away."
            )
        return read_text(path)
    except NotText:
        raise Unusable(path, "is not text", "Save it as UTF-8.") from None
    except OSError as error:
        raise Unusable(path, f"cannot be read ({error.strerror})", "Copy it again.") from error


def lines_in(path: Path) -> list[str]:
    return [line.strip() for line in text_in(path).splitlines() if line.strip()]


def xml_in(path: Path) -> ElementTree.Element:
    text = text_in(path)
    if "<!ENTITY" in text:
        raise Unusable(path, "declares XML entities, which are not read", AGAIN)
    with parsing(path, ElementTree.ParseError):
        root = ElementTree.fromstring(text.strip())
        if root.find("/".join("*" * MOST_XML_DEPTH)) is not None:
            raise RecursionError
        return root


def json_in(path: Path) -> Any:
    with parsing(path):
        return json.loads(text_in(path))


def yaml_in(path: Path) -> Any:
    yaml = require("yaml", "Run `pip install pyyaml`.")
    with parsing(path, yaml.YAMLError):
        # This loader keeps every value as text, so classes such as `no` and `007` keep their names.
        return yaml.load(text_in(path, MOST_YAML_BYTES), yaml.BaseLoader)
