"""A table's cell that holds more than a word: a list of labels, or shapes."""

from __future__ import annotations

import ast
import json
import re
import unicodedata
from typing import Any

from edge.core.errors import UserError
from edge.data.named_files import looks_like_picture

# What tools call a shape or its coordinates in JSON, XML and YAML, with a value after it.
SHAPE = re.compile(
    r"(?i)(?:[\"'<]|\b(?=x_?min))(?:x|x_?min|x1|left|points|rle|b?box(?:es|2d)?|bndbox|bounding_?box(?:es)?|polygons?"
    r"|segmentation|coordinates|geometry|vertices|(?:rectangle|polygon|ellipse|brush|keypoint)labels)"
    r"""(?:["']?\s*:\s*(?:[-\d]|[\[{]\s*[^\s\]}])|>|\s+\w+=)"""
)
COORDINATES = re.compile(r"(?<![\w.:/-])(?:-?[\d.]+(?:[eE][-+]?\d+)?[\s,;\[\]()]+){3,8}-?[\d.]+")


def is_drawn(cell: str, may_name_mask: bool = True) -> bool:
    """True for boxes or outlines, and for the name of a mask. Numbers that are all 0 or 1 mark classes."""
    has_numbers = any(re.search(r"[2-9.]|\d\d", numbers) for numbers in COORDINATES.findall(cell[:500]))
    return has_numbers or bool(SHAPE.search(cell)) or (may_name_mask and looks_like_picture(cell))


def has_coordinates(text: str) -> bool:
    """Whether many of its first lines hold four numbers or more."""
    lines = [line for line in text[:5000].splitlines() if line.strip() and not line.startswith("#")]
    return 3 * sum(is_drawn(line, False) for line in lines) >= len(lines) > 0


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?", cell))


def number_in(cell: str) -> float:
    return float(cell.replace(",", "."))


def title_of(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def text_of(value: Any) -> str:
    """A value in JSON as a cell."""
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    return unicodedata.normalize("NFC", text).strip()


def labels_in(cell: str, where: str) -> list[str]:
    if not cell.startswith(("[", "{")):
        return [cell]
    # pandas writes a list as Python does.
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return words_of(value, where)
    return [cell]


def words_of(value: Any, where: str) -> list[str]:
    if isinstance(value, list):
        return [word for each in value for word in words_of(each, where)]
    if not isinstance(value, dict):
        return [] if value is None else [str(value).strip()]
    if "taxonomy" in value:
        # Label Studio gives each choice as its whole way down the tree.
        return [word for way in value["taxonomy"] for word in words_of(way, where)[-1:]]
    for key in ("choices", "label", "name"):
        if key in value:
            return words_of(value[key], where)
    raise UserError(f"{where}: the label is a record, not a word. Give each picture one class name.")
