"""How figures are written in a table."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import mean
from typing import Any

# The manual's name for a data set, where its folder has another.
DATA_NAMES = {"spaces": "parking", "photos": "tiles"}
Rows = list[Sequence[str]]


def data_name(row: dict[str, Any]) -> str:
    return DATA_NAMES.get(row["data"], row["data"])


def mean_share(rows: Sequence[dict[str, Any]], key: str, with_range: bool = True) -> str:
    """The mean over the rows, and the range where they differ."""
    values = [row[key] for row in rows]
    low, high = f"{100 * min(values):.1f}", f"{100 * max(values):.1f}"
    return f"{mean(values):.1%}" + (f" ({low} to {high})" if with_range and low != high else "")


def points(difference: dict[str, float]) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * difference[key] for key in ("mean", "low", "high")))
