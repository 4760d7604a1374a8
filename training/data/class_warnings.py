"""The warnings about a data set's classes that every task gives."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping

MORE_PHOTOS = "Add photos from other takes, places and lighting."
CUT = (
    "The photos of {} cannot be split by whole bursts or groups, so the training and validation sets "
    f"hold near-duplicates of each other. {MORE_PHOTOS}"
)
UNSCORED = "No validation photo shows {}, so the score says nothing about it."


def listed(names: Iterable[str], width: int = 200) -> str:
    return textwrap.shorten(", ".join(names), width, placeholder=" ...")


def class_warnings(classes: Mapping[str, Iterable[str]]) -> list[str]:
    """Takes the classes that each warning is about. Its text has {} where they go."""
    names = {text: listed(filter(None, its)) for text, its in classes.items()}
    return [text.format(its) for text, its in names.items() if its]
