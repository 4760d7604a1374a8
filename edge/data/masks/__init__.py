"""Pictures labelled with masks or polygons, for segmentation. `find.find_masks` is the way in."""

from __future__ import annotations

from collections.abc import Sequence

from edge.data import Numbers, Sample
from edge.data.boxes import BoxSet
from edge.data.names import class_key

# The number of a pixel that is neither learned nor scored.
IGNORED = 255
BACKGROUND, FOREGROUND = "background", "foreground"
FORMATS = "Give images/ beside masks/, with the same names in both, or COCO or YOLO polygons."
# It has the same two fields.
MaskSet = BoxSet


def numbering(labels: Sequence[str]) -> Numbers:
    """From a class's name, in any spelling, to its number. Any other name is ignored."""
    numbers = {name: number for spell in (class_key, str) for number, name in enumerate(map(spell, labels))}
    return lambda name: numbers.get(name, numbers.get(class_key(name), IGNORED))


def classes_in(sample: Sample) -> frozenset[str]:
    return sample.mask.classes if sample.mask else frozenset()
