"""Pictures labelled with boxes, for detection. `find.find_boxes` is the way in."""

from __future__ import annotations

from typing import NamedTuple

from edge.data import Part


class BoxSet(NamedTuple):
    # In the set's own order. Each has at least one box.
    labels: list[str]
    # By role.
    parts: dict[str, Part]
