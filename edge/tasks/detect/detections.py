"""Boxes with their classes and scores, under supervision's field names, and non-maximum suppression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

# Comparing all pairs at once would take time by the square of their number.
SUPPRESSED_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Detections:
    # Left, top, right and bottom, in the picture's pixels, of shape (n, 4).
    xyxy: np.ndarray
    confidence: np.ndarray
    class_id: np.ndarray
    # None unless they are tracked.
    tracker_id: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, chosen: Any) -> Detections:
        """Takes a mask, a slice or a list of indices."""
        tracker_id = None if self.tracker_id is None else self.tracker_id[chosen]
        return Detections(self.xyxy[chosen], self.confidence[chosen], self.class_id[chosen], tracker_id)


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area that each pair shares, with a row for each of `first`."""
    width, height = (
        np.minimum(first[:, n + 2, None], second[:, n + 2]) - np.maximum(first[:, n, None], second[:, n])
        for n in (0, 1)
    )
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of each pair, with a row for each of `first`."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-12)


def suppress(ranked: Detections, same_class_iou: float, other_class_iou: float, most: int) -> Detections:
    """Greedy non-maximum suppression, of detections that come best first. It keeps the first `most`."""

    def covers(first: Detections, second: Detections) -> np.ndarray:
        limits = np.where(first.class_id[:, None] == second.class_id, same_class_iou, other_class_iou)
        return iou(first.xyxy, second.xyxy) > limits

    kept: list[int] = []
    for start in range(0, len(ranked), SUPPRESSED_AT_ONCE):
        some = ranked[start : start + SUPPRESSED_AT_ONCE]
        covered: Any = covers(ranked[kept], some).any(axis=0) if kept else np.zeros(len(some), bool)
        for number, row in enumerate(covers(some, some)):
            if not covered[number]:
                kept.append(start + number)
                covered |= row
        if len(kept) >= most:
            break
    return ranked[np.array(kept[:most], int)]
