"""Whether a frame shows anything that the collected ones, reviewed or not, do not."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from edge.sinks.collect.record import Record
from edge.sinks.collect.signature import changed_shares

# Shares of changed cells. Up to the first it is the same picture, whatever the model says of it. The others
# are for a frame of which the model says the same as before: when it is in doubt, and when it is sure.
SAME_PICTURE, NEAR_DUPLICATE, FAMILIAR = 0.001, 0.03, 0.25
# The same two limits, as cosines of embeddings.
NEAR_DUPLICATE_COSINE, FAMILIAR_COSINE = 0.95, 0.8
# In shares of the picture.
NEARBY = 0.1
COMPARED, MOST_EMBEDDINGS = 24, 1000


def is_novel(frame: Record, earlier: Sequence[Record]) -> bool:
    if not earlier:
        return True
    sure = frame.reason == "new"

    def here(other: Record) -> bool:
        """A bird or a scratch in a new place changes few cells, and is still worth a look."""
        return frame.place is None or (
            other.place is not None and math.dist(frame.place, other.place) < NEARBY
        )

    def agrees(other: Record) -> bool:
        """What another model said cannot be compared, and must not bring a reviewed scene back."""
        return other.model != frame.model or (frame.said in (other.said, other.label) and here(other))

    nearest = [
        earlier[n] for n in np.argsort(-_cosines(frame.outline, [r.outline for r in earlier]))[:COMPARED]
    ]
    limits = [(FAMILIAR if sure else NEAR_DUPLICATE) if agrees(r) else SAME_PICTURE for r in nearest]
    if (changed_shares(frame.signature, [r.signature for r in nearest]) <= limits).any():
        return False
    alike = [r.embedding for r in earlier if r.embedding is not None and r.model == frame.model and agrees(r)]
    if frame.embedding is None or not alike:
        return True
    cosine = _cosines(frame.embedding, alike[-MOST_EMBEDDINGS:]).max()
    return bool(cosine < (FAMILIAR_COSINE if sure else NEAR_DUPLICATE_COSINE))


def _cosines(vector: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    # Not `@`: BLAS would wake threads, which then spin beside the model's.
    return np.einsum("ij,j", np.concatenate(others).reshape(len(others), -1), vector)
