"""What good looks like, and how far a picture is from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from edge.tasks.anomaly.search import Bank, distances_to
from edge.tasks.false_alarms import FALSE_ALARMS, conformal_threshold
from edge.util.packing import pack, unpack

GOOD, DEFECT = "good", "defect"
# The model's one output, and how many pixels of the input lie between its cells.
FEATURES, STRIDE = "features", 16
LAYOUT_BLOCKS = 4
LEAST_SIDE_PX = STRIDE * (LAYOUT_BLOCKS + 1)
# This share of a picture's median distance is forgiven, as other light moves all its patches a little.
COMMON_SHARE = 0.5
# A mark also changes the layout and the spread. If its patches reach this share of those, they alone are
# mapped, or the whole picture would light up.
LOCAL_SHARE = 1 / 3
# Keeps the logarithm of a flat picture's spread finite.
LEAST_SPREAD = 0.05
# A picture that is accepted as good then scores at most this share of the threshold.
ACCEPTED_SHARE = 0.75
# Of a channel. Without it, the noise of a blank surface would count as much as a part's structure.
LEAST_SCALE = 0.3
# No threshold is lower, as a camera's own noise reaches this far.
LEAST_THRESHOLD = 3.5
# Fewer independent photos show nothing of how good parts vary. A shake or a flicker then stays below this.
FEW_GROUPS, STILL_THRESHOLD = 3, 5.0


class Descriptors(NamedTuple):
    """One picture, seen three ways. An empty belt has only good patches, but not a good layout or spread."""

    # (rows, columns, channels)
    patches: np.ndarray
    # (blocks, channels): the mean of each block of a coarse grid.
    layout: np.ndarray
    # (1, channels): how much each channel varies over the picture, wherever the part lies.
    spread: np.ndarray


def pooled(features: np.ndarray) -> np.ndarray:
    """The mean of each 2x2 cells, which is centred on one square of STRIDE pixels."""
    rows = features[:-1].astype(np.float32) + features[1:]
    return (rows[:, :-1] + rows[:, 1:]) / 4


def mean_and_scale(features: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Of each channel, over the patches of all these pictures."""
    moments = np.array([(each.mean((0, 1)), each.var((0, 1))) for each in map(pooled, features)])
    means, variances = moments.swapaxes(0, 1)
    scale = np.sqrt(variances.mean(axis=0) + means.var(axis=0))
    return means.mean(axis=0), np.maximum(scale, np.float32(LEAST_SCALE))


def describe(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> Descriptors:
    patches = (pooled(features) - mean) / scale
    layout = patches
    for axis, side in enumerate(patches.shape[:2]):
        starts = np.flatnonzero(np.diff(_block_numbers(side), prepend=-1))
        layout = np.add.reduceat(layout, starts, axis) * np.float32(LAYOUT_BLOCKS / side)
    spread = np.log(patches[1:-1, 1:-1].std(axis=(0, 1)) + np.float32(LEAST_SPREAD))
    return Descriptors(patches, layout.reshape(LAYOUT_BLOCKS**2, -1), spread[None])


def as_map(patches: np.ndarray, layout: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """A score for each square, from the three kinds of score. The largest is the picture's."""
    rows, columns = map(_block_numbers, patches.shape)
    scores = np.maximum(patches, np.maximum(layout, spread)[rows[:, None] * LAYOUT_BLOCKS + columns])
    if patches.max() > max(1, LOCAL_SHARE * scores.max()):
        scores = np.where(patches == patches.max(), scores.max(), patches)
    return np.pad(scores, (0, 1), "edge")


def _block_numbers(side: int) -> np.ndarray:
    return np.arange(side) * LAYOUT_BLOCKS // side


@dataclass(frozen=True, eq=False)
class Memory:
    # Of each channel, over the good photos.
    mean: np.ndarray
    scale: np.ndarray
    # Coresets of the good photos' descriptors. A patch may match a patch from any place.
    patches: np.ndarray
    layouts: np.ndarray
    spreads: np.ndarray
    # What brings distances of layout and of spread to the scale of the patches'.
    weights: tuple[float, float] = (1.0, 1.0)
    # The distances of good photos from memories that lacked them, in rising order, and allowing for noise.
    held_out: tuple[float, ...] = ()
    # As how many independent photos those count.
    groups: int = 0
    false_alarms: float = FALSE_ALARMS
    # The least and the most width over height among the good photos. Empty if that is not known.
    aspects: tuple[float, ...] = ()
    # Each held-out photo's share of its group. Empty if the groups are taken to be of one size.
    shares: tuple[float, ...] = ()

    @cached_property
    def _bank(self) -> Bank:
        return Bank(self.patches)

    @cached_property
    def threshold(self) -> float:
        return self.threshold_for(self.false_alarms)

    def threshold_for(self, false_alarms: float) -> float:
        known = np.array(self.held_out)
        shares = np.array(self.shares) if self.shares else np.full(len(known), self.groups / len(known))
        least = STILL_THRESHOLD if self.groups < FEW_GROUPS else LEAST_THRESHOLD
        return max(conformal_threshold(known, shares, false_alarms), least)

    def distances(self, seen: Descriptors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of each patch, of each block of the layout, and of the spread."""
        patches = self._bank.distances(seen.patches.reshape(-1, len(self.mean)))
        return (
            _forgiven(patches).reshape(seen.patches.shape[:2]),
            distances_to(self.layouts, seen.layout).min(axis=0) * self.weights[0],
            distances_to(self.spreads, seen.spread).min(axis=0) * self.weights[1],
        )

    def map(self, features: np.ndarray) -> np.ndarray:
        """For each square of STRIDE pixels, a score: its distance as a multiple of the threshold."""
        distances = self.distances(describe(features, self.mean, self.scale))
        return as_map(*(kind / self.threshold for kind in distances))

    def accepting(self, features: np.ndarray) -> Memory:
        """With as little of this picture as makes it clearly good. The threshold stays."""
        seen, most = describe(features, self.mean, self.scale), ACCEPTED_SHARE * self.threshold
        points, added = seen.patches.reshape(-1, len(self.mean)), []
        left = self._bank.distances(points)
        while _forgiven(left).max() > most:
            added.append(points[left.argmax()])
            left = np.minimum(left, distances_to(points, added[-1]))
        _, layout, spread = self.distances(seen)
        return replace(
            self,
            patches=np.vstack([self.patches, *added]),
            layouts=np.vstack([self.layouts, seen.layout[None]]) if layout.max() > most else self.layouts,
            spreads=np.vstack([self.spreads, seen.spread[None]]) if spread.max() > most else self.spreads,
        )

    def to_stored(self) -> dict[str, Any]:
        rows = {name: pack(getattr(self, name).reshape(-1, len(self.mean))) for name in _PACKED}
        return {
            **{
                name: list(map(float, getattr(self, name)))
                for name in ("mean", "scale", "weights", "held_out", "shares")
            },
            **rows,
            "aspects": list(self.aspects),
            "groups": self.groups,
            "false_alarms": float(self.false_alarms),
        }

    @staticmethod
    def from_stored(stored: dict[str, Any]) -> Memory:
        mean, scale = (np.array(stored[name], np.float32) for name in ("mean", "scale"))
        patches, layouts, spreads = (unpack(stored[name]) for name in _PACKED)
        return Memory(
            mean, scale, patches, layouts.reshape(-1, LAYOUT_BLOCKS**2, len(mean)), spreads[:, None],
            tuple(stored["weights"]), tuple(stored["held_out"]), stored["groups"], stored["false_alarms"],
            tuple(stored["aspects"]), tuple(stored.get("shares", ())),
        )  # fmt: skip


_PACKED = ("patches", "layouts", "spreads")


def _forgiven(distances: np.ndarray) -> np.ndarray:
    middle = len(distances) // 2
    return distances - np.float32(COMMON_SHARE) * np.partition(distances, middle)[middle]
