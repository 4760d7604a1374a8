"""The segmenter: the detector's backbone and neck, and a light path from there to a stride of 4."""

from __future__ import annotations

from collections.abc import Sequence

from torch import nn

from training.models.backbone import TAPPED_STAGES
from training.models.detector import NECK_CHANNELS, Merge, Neck, predictor, separable
from training.models.network import STAGES, Apply, Backbone, ConvUnit, Layout, T

FINE_STAGE, FINE_CHANNELS = TAPPED_STAGES[1], 32


class FinePath(nn.Module):
    """Without it, cracks and poles fall between the neck's cells."""

    def __init__(self) -> None:
        super().__init__()
        self.lateral = ConvUnit(STAGES[FINE_STAGE].channels, FINE_CHANNELS)
        self.narrow = ConvUnit(NECK_CHANNELS[0], FINE_CHANNELS)
        self.tower = nn.Sequential(*separable(FINE_CHANNELS))


class Segmenter(Backbone):
    """For each cell of 4x4 pixels it gives class logits."""

    def __init__(self, arch: str, classes: int, layout: Layout | None) -> None:
        super().__init__(arch, 1.0, layout)
        self.neck, self.fine = Neck(), FinePath()
        self.classes = predictor(FINE_CHANNELS, classes, 0.0)

    def train(self, mode: bool = True) -> Segmenter:
        """Only the neck and the fine path gather batch norm statistics."""
        super().train(False)
        self.neck.train(mode)
        self.fine.train(mode)
        return self

    def features(self, stages: Sequence[T], apply: Apply[T]) -> T:
        coarse = apply("fine.narrow", self.fine.narrow, self.neck.levels(stages, apply)[0])
        x = apply("fine.merge", Merge(), apply("fine.lateral", self.fine.lateral, stages[FINE_STAGE]), coarse)
        return apply("fine.tower", self.fine.tower, x)

    def top(self, stages: Sequence[T], apply: Apply[T]) -> dict[str, T]:
        return {"classes4": apply("classes4", self.classes, self.features(stages, apply))}
