"""Classes that were renamed when `pretrained-detector` went from VOC's to COCO's.

What was stored keeps its names and is renamed as it is read, so a model with VOC's names still finds its own.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Mapping

from edge.core.pretrained import VOC_TO_COCO

# How the checkpoint's hash begins, for the detector that release 0.4.0 shipped.
VOC_DETECTOR = "60f405f92db2d3de"
# Each class's present name, by its earlier one.
Renamed = Mapping[str, str]


def renamed_in(labels: Collection[str]) -> Renamed:
    """Those that a model with these `labels` knows only by their present names."""
    return {old: new for old, new in VOC_TO_COCO.items() if new in labels and old not in labels}
