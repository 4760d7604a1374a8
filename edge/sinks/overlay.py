"""What is drawn over a result's picture: its regions, lines and boxes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from edge.core.counts import Found, Line
from edge.core.results import Result
from edge.imaging.drawing import colour_of, draw_boxes, draw_lines
from edge.live.counts import zone_caption

ZONE_COLOUR = "#ffffff"


class Mark(NamedTuple):
    # "region", "line" or "box".
    kind: str
    # In shares of the picture.
    xyxy: Sequence[float]
    caption: str
    colour: str


def marks(result: Result) -> list[Mark]:
    if (counts := result.counts) is None:
        return list(map(_box, result.prediction.objects()))
    return [
        Mark(
            "line" if isinstance(zone, Line) else "region", zone.xyxy, zone_caption(counts, zone), ZONE_COLOUR
        )
        for zone in counts.zones.all
    ] + list(map(_box, counts.objects))


def _box(found: Found) -> Mark:
    identity = "" if found.tracker_id is None else f" #{found.tracker_id}"
    return Mark("box", found.xyxy, f"{found.label}{identity} {found.score:.0%}", colour_of(found.label))


def draw_marks(image: Image.Image, drawn: Sequence[Mark]) -> Image.Image:
    for kind, draw in (("region", draw_boxes), ("line", draw_lines), ("box", draw_boxes)):
        if some := [mark for mark in drawn if mark.kind == kind]:
            xyxy = [[share * side for share, side in zip(mark.xyxy, image.size * 2)] for mark in some]
            image = draw(image, xyxy, [mark.caption for mark in some], [mark.colour for mark in some])
    return image
