"""Nearest-neighbour distances, and choosing a few points that lie near all the others."""

from __future__ import annotations

import numpy as np

# BLAS multiplies blocks this small on one thread. For larger ones it would wake more, which then spin
# beside the model's.
POINTS_A_BLOCK, BANK_A_BLOCK = 64, 32
POINTS_AT_ONCE = 1024
# A round of the coreset chooses this many points among the farthest candidates.
CHOSEN_A_ROUND, CANDIDATES = 64, 1024


class Bank:
    """Rows to search among."""

    def __init__(self, rows: np.ndarray) -> None:
        # The last column adds each row's squared length within the product.
        self._blocks = _in_blocks(np.c_[-2 * rows, _squares(rows)], BANK_A_BLOCK)[:, None]

    def distances(self, points: np.ndarray) -> np.ndarray:
        """From each point to its nearest row."""
        starts = range(0, len(points), POINTS_AT_ONCE)
        return np.concatenate([self._distances(points[start : start + POINTS_AT_ONCE]) for start in starts])

    def _distances(self, points: np.ndarray) -> np.ndarray:
        blocks = _in_blocks(np.c_[points, np.ones(len(points), np.float32)], POINTS_A_BLOCK)
        products = self._blocks @ np.ascontiguousarray(blocks.transpose(0, 2, 1))
        least = products.min(axis=0).min(axis=1).ravel()[: len(points)]
        return np.sqrt(np.maximum(least + _squares(points), 0))


def coreset(points: np.ndarray, count: int) -> np.ndarray:
    """Greedy k-centre selection. It reads all the points once a round, and not once for each choice."""
    if len(points) <= count:
        return points
    chosen = [int(_squares(points - points.mean(axis=0)).argmin())]
    distances = Bank(points[chosen]).distances(points)
    candidates = np.linspace(0, len(points) - 1, min(CANDIDATES, len(points))).astype(int)
    while len(chosen) < count:
        rows, left, new = points[candidates], distances[candidates], []
        for _ in range(min(CHOSEN_A_ROUND, count - len(chosen))):
            new.append(candidates[left.argmax()])
            left = np.minimum(left, distances_to(rows, points[new[-1]]))
        chosen += new
        distances = np.minimum(distances, Bank(points[new]).distances(points))
        candidates = np.argsort(-distances, kind="stable")[:CANDIDATES]
    return points[chosen]


def distances_to(points: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    return np.sqrt(_squares(points - other))


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", rows, rows)


def _in_blocks(rows: np.ndarray, size: int) -> np.ndarray:
    """The last block is filled up with the first rows."""
    return rows[np.arange(len(rows) + -len(rows) % size) % len(rows)].reshape(-1, size, rows.shape[1])
