"""The anomaly model's network: a backbone that stops at stride 16, and gives its last feature map."""

from __future__ import annotations

from collections.abc import Sequence

from torch import nn

from edge.tasks.anomaly.memory import FEATURES
from training.models.network import STAGES, Apply, Backbone, ConvUnit, Layout, T

# Later stages know more of what a thing is, and less of its surface.
LAST_STAGE = 4


class FeatureExtractor(Backbone):
    def __init__(self, arch: str, layout: Layout | None) -> None:
        super().__init__(arch, 1.0, layout)
        del self.stages[LAST_STAGE + 1 :]
        # It changes nothing. A converted graph needs it to gather the shuffled channels into one tensor.
        self.gather = ConvUnit(STAGES[LAST_STAGE].channels, STAGES[LAST_STAGE].channels, linear=True)
        nn.init.dirac_(self.gather.conv.weight)

    def top(self, stages: Sequence[T], apply: Apply[T]) -> dict[str, T]:
        return {FEATURES: apply(FEATURES, self.gather, stages[-1])}
