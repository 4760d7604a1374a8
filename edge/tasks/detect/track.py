"""What is known of one object: where it is heading, how it looks, and what it is."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.core.counts import Found

# Standard deviations. Of a box's centre: as a share of the object's size, and of the box's error in that.
BOX_ERROR, SIZE_ERROR = 0.15, 0.75
# Of the speed, in the object's lengths a second: at first, and of its change within a second.
FIRST_SPEED, WANDER = 1.5, 0.2
# The speed also changes by this share of itself, as an object may stop or turn.
BRAKING = 0.25
# A miss of this many deviations means that it has started, stopped or turned within this time.
SURPRISE, TURN_S = 3.0, 0.3
# Those up and down are this much of those across, as a camera mostly looks along the ground.
DOWNWARD = 0.5
# The times over which the size and the colours are averaged.
SIZE_S, COLOUR_S = 0.2, 0.4
# A box is of the whole object while it has this share of its size.
WHOLE_SHARE = 0.9
# An object changes its class when another has this many times the votes.
LEAD = 1.3
# An object has parked if it keeps this overlap for this long. It stays so while most of it is in that place.
STILL_IOU, STILL_S, IN_PLACE_SHARE = 0.6, 1.0, 0.7
LEAST_SIZE = 1e-4


def box_variance(size: Any, box_size: Any) -> Any:
    """Of its centre. A box that is too small or too large may hold any part of the object."""
    return (BOX_ERROR * size) ** 2 + (SIZE_ERROR * (box_size - size)) ** 2


class Axis:
    """A Kalman filter of the box's centre and its speed, across or down."""

    def __init__(self, low: float, high: float, scale: float) -> None:
        self.centre, self.size, self.speed = (low + high) / 2, max(high - low, LEAST_SIZE), 0.0
        # The centre's variance, its covariance with the speed, and the speed's variance.
        self._spread = (BOX_ERROR * self.size) ** 2, 0.0, (FIRST_SPEED * scale) ** 2

    def ahead(self, gap_s: float, scale: float) -> tuple[float, float, float, float]:
        """The centre after this time, and its spread."""
        place, both, speed = self._spread
        wander = ((WANDER * scale) ** 2 + (BRAKING * self.speed) ** 2) * gap_s
        return (
            self.centre + gap_s * self.speed,
            place + gap_s * (2 * both + gap_s * (speed + wander / 3)),
            both + gap_s * (speed + wander / 2),
            speed + wander,
        )

    def observe(self, low: float, high: float, gap_s: float, scale: float, size_gain: float) -> None:
        centre, place, both, speed = self.ahead(gap_s, scale)
        total, miss = place + box_variance(self.size, high - low), (low + high) / 2 - centre
        # A box that has shrunk may be the part that is still in view, so the side that fits is believed.
        hidden = max(self.size * WHOLE_SHARE - (high - low), 0) / 2
        miss -= min(max(miss, -hidden), hidden)
        if miss**2 > SURPRISE**2 * total:
            span_s = max(gap_s, TURN_S)
            place, total = place + miss**2, total + miss**2
            both, speed = both + miss**2 / span_s, speed + 2 * (miss / span_s) ** 2
        self.centre, self.speed = centre + miss * place / total, self.speed + miss * both / total
        self._spread = place - place**2 / total, both - both * place / total, speed - both**2 / total
        self.size += size_gain * (max(high - low, LEAST_SIZE) - self.size)


class Track:
    def __init__(self, found: Found, colours: np.ndarray, now_s: float) -> None:
        self.found, self.colours, self.best_score = found, colours, found.score
        self.first, self.first_s, self.seen_s = found.xyxy, now_s, now_s
        left, top, right, bottom = found.xyxy
        scale = max(right - left, bottom - top)
        self.axes = Axis(left, right, scale), Axis(top, bottom, scale * DOWNWARD)
        self.frames, self.strong_frames, self.missed = 1, 1, 0
        # That it is an object: seconds of strong boxes, of which sure ones count many times over.
        self.evidence = 0.0
        # Its box, while it is parked. Something that passes in front of it may hide a part of that.
        self.place: Sequence[float] | None = None
        self._still_box, self._still_since_s = found.xyxy, now_s
        self._votes = defaultdict(float, {found.label: found.score})

    @property
    def confirmed(self) -> bool:
        return self.found.tracker_id is not None

    @property
    def scale(self) -> float:
        return max(self.axes[0].size, self.axes[1].size)

    @property
    def has_moved(self) -> bool:
        return not shared_area(self.first, self.found.xyxy)

    @property
    def sizes_a_second(self) -> float:
        """How fast it may be. The filter is slow to believe in a high speed, so its mean counts too."""
        if (age_s := self.seen_s - self.first_s) <= 0:
            return math.inf
        ways = zip(self.axes, centre(self.first), centre(self.found.xyxy))
        return max(max(abs(axis.speed), abs(now - first) / age_s) / axis.size for axis, first, now in ways)

    def expected(self, now_s: float) -> list[float]:
        """Its centre, the variances of that, and its size: each across and down."""
        (across, down), scale, gap_s = self.axes, self.scale, now_s - self.seen_s
        x, y = across.ahead(gap_s, scale), down.ahead(gap_s, scale * DOWNWARD)
        return [x[0], y[0], x[1], y[1], across.size, down.size]

    def continue_with(self, found: Found, strength: float, colours: np.ndarray, now_s: float) -> None:
        gap_s, scale = max(now_s - self.seen_s, 1e-3), self.scale
        if strength >= 1:
            self.strong_frames += 1
            self.evidence += gap_s / self.missed * strength**2 / max(1 - found.score, 0.05)
        self.frames += 1
        size_gain, colour_gain = (
            max(1 / self.frames, min(found.score * gap_s / span_s, 0.5)) for span_s in (SIZE_S, COLOUR_S)
        )
        for axis, low, high, share in zip(self.axes, found.xyxy, found.xyxy[2:], (1, DOWNWARD)):
            axis.observe(low, high, gap_s, scale * share, size_gain)
        self.colours = self.colours + colour_gain * (colours - self.colours)
        self._votes[found.label] += found.score
        leads = self._votes[found.label] > (LEAD if self.confirmed else 1) * self._votes[self.found.label]
        self.found = Found((found if leads else self.found).label, *found[1:3], self.found.tracker_id)
        self.seen_s, self.missed, self.best_score = now_s, 0, max(self.best_score, found.score)
        self._note_place(found.xyxy)

    def _note_place(self, box: Sequence[float]) -> None:
        if self.place and shared_area(box, self.place) < IN_PLACE_SHARE * area(box):
            self.place = None
        if overlap(box, self._still_box) < STILL_IOU:
            self._still_box, self._still_since_s = box, self.seen_s
        elif self.place is None and self.seen_s - self._still_since_s >= STILL_S:
            self.place = box


def centre(box: Sequence[float]) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def shared_area(first: Sequence[float], second: Sequence[float]) -> float:
    """`intersections` for one pair, for which NumPy is slow."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    return max(width, 0) * max(min(first[3], second[3]) - max(first[1], second[1]), 0)


def area(box: Sequence[float]) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap(first: Sequence[float], second: Sequence[float]) -> float:
    shared = shared_area(first, second)
    return shared and shared / (area(first) + area(second) - shared)
