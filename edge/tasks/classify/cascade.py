"""Most pictures are easy, so the network sees a small copy first, and the large one only if it is unsure."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from edge.core.metadata import ModelMetadata
from edge.tasks.classify.ood import directions
from edge.tasks.classify.prediction import Classification

# On video, an answer from the large input holds while the small one looks the same: its embedding keeps this
# cosine, and no score moves by more than this. But it holds for only so many frames, and seconds.
SAME_COSINE, SAME_SCORES = 0.9, 0.15
MOST_CONFIRMED_FRAMES, MOST_CONFIRMED_S = 9, 1.0


class _Settled(NamedTuple):
    small: Classification
    answer: Classification
    captured_s: float


class Cascade:
    """For one source, or one region of it."""

    def __init__(self, metadata: ModelMetadata) -> None:
        assert metadata.cascade
        self._least_margin = metadata.cascade["margin"]
        self._settled: _Settled | None = None
        self._confirmed = 0

    def answer(
        self, small: Classification, large: Callable[[], Classification], captured_s: float | None = None
    ) -> Classification:
        """Only a video's frames have a `captured_s`. Any other picture is judged alone."""
        if self._is_sure(small):
            self._settled = None
            return small
        if self._settled and captured_s is not None and self._confirms(small, self._settled, captured_s):
            self._confirmed += 1
            return self._settled.answer
        answer = large()
        self._settled, self._confirmed = _Settled(small, answer, captured_s or 0.0), 0
        return answer

    def _is_sure(self, small: Classification) -> bool:
        """Only the large input may call a picture unknown."""
        second, first = sorted(small.scores.tolist())[-2:]
        return first - second >= self._least_margin and (small.ood_score or 0) <= 1 and not small.unknown

    def _confirms(self, small: Classification, settled: _Settled, captured_s: float) -> bool:
        assert small.embedding is not None and settled.small.embedding is not None
        return (
            self._confirmed < MOST_CONFIRMED_FRAMES
            and captured_s - settled.captured_s < MOST_CONFIRMED_S
            and small.thresholds == settled.small.thresholds
            and small.advice == settled.small.advice
            and abs(small.scores - settled.small.scores).max() <= SAME_SCORES
            and directions(small.embedding).dot(directions(settled.small.embedding)) >= SAME_COSINE
        )
