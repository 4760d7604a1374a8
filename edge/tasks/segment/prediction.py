"""A segmenter's prediction for one picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.core.results import Appraisal, Layer, Measure, Prediction
from edge.tasks.segment.classes import absent, colours_of, tinted
from edge.tasks.segment.decode import STRIDE, upsampled

CAPTION_CLASSES = 4
# A cell is undecided if another class's logit is this near the best. A few such cells are only noise.
UNDECIDED_LOGITS, FEW_CELLS = 1.0, 4


def percent(share: float) -> str:
    """A crack covers a thousandth of a picture."""
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"


@dataclass
class Segmented(Prediction):
    labels: list[str]
    # The event key of each class but the background, by its number.
    keys: dict[int, str]
    logits: np.ndarray
    # The picture's width and height.
    size: tuple[int, int]
    # By class: its share of this picture, that share as it is reported, and the limit on that.
    own_shares: np.ndarray
    shares: np.ndarray
    limits: np.ndarray
    present: np.ndarray

    def coverage(self) -> dict[str, float]:
        return dict(zip(self.labels, self.shares.round(6).tolist()))

    def present_labels(self) -> list[str]:
        return [self.labels[number] for number in self._by_share() if self.present[number]]

    def _by_share(self) -> list[int]:
        return sorted(self.keys, key=lambda number: -self.shares[number])

    def _titled(self, number: int) -> str:
        return f"{self.labels[number]} {percent(self.shares[number])}"

    def values(self) -> dict[str, str]:
        return {
            key: self.labels[number] if self.present[number] else absent(self.labels[number])
            for number, key in self.keys.items()
        }

    def caption(self) -> str:
        seen = [self._titled(number) for number in self._by_share() if self.shares[number]]
        return ", ".join(seen[:CAPTION_CLASSES] + ["..."] * (len(seen) > CAPTION_CLASSES)) or "nothing"

    def facts(self) -> dict[str, Any]:
        return {"coverage": self.coverage()}

    def strength(self, key: str) -> float:
        number = next(number for number, its in self.keys.items() if its == key)
        return float(self.own_shares[number] if self.present[number] else 1 - self.own_shares[number])

    def details(self) -> dict[str, Any]:
        return self.facts()

    def printed(self) -> tuple[dict[str, Any], str]:
        seen = ", ".join(self._titled(number) for number in self._by_share() if self.shares[number])
        return {"coverage": self.coverage(), "present": self.present_labels()}, seen or "nothing"

    def measures(self) -> list[Measure]:
        return [
            Measure(f"{self.labels[number]} coverage", round(100 * float(self.shares[number]), 4), "%")
            for number in self.keys
        ]

    def _undecided(self) -> np.ndarray:
        # With the classes first, as NumPy is slow along a short last axis.
        planes = np.ascontiguousarray(self.logits.transpose(2, 0, 1))
        return (planes > planes.max(axis=0) - UNDECIDED_LOGITS).sum(axis=0, dtype=np.uint8) > 1

    def appraisal(self) -> Appraisal:
        """By how many cells are undecided, beside those that are not of the commonest class."""
        undecided = self._undecided()
        marked = (1 - self.own_shares.max()) * undecided.size
        return Appraisal(min(float(np.count_nonzero(undecided) / (marked + FEW_CELLS)), 1.0))

    def doubted_place(self) -> list[float] | None:
        cells = np.argwhere(self._undecided())
        return ((cells.mean(axis=0) + 0.5) / self.logits.shape[:2])[::-1].tolist() if len(cells) else None

    def layer(self) -> Layer:
        height, width = (STRIDE * side for side in self.logits.shape[:2])
        colours, shown = colours_of(self.labels), [n for n in self.keys if self.own_shares[n]]
        return Layer(
            tinted(self.mask((width, height)), self.labels), [(self.labels[n], colours[n]) for n in shown]
        )

    def mask(self, size: tuple[int, int] | None = None) -> np.ndarray:
        return upsampled(self.logits, self.own_shares, size or self.size)
