"""Shots on top of ImageNet's classes. No exemplars of those could hold a refitted classifier in place.

So the nearest shot decides for a picture that is like it, and all other predictions stay as they are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge.core.metadata import ModelMetadata
from edge.core.protocols import Outputs
from edge.tasks.classify.few_shot.fit import targets_of
from edge.tasks.classify.ood import directions
from edge.tasks.classify.postprocess import Postprocessor, softmax

# The cosines at which a shot begins to count, and at which it counts fully. Of ImageNet's photos, 99.9% of
# pairs lie under 0.5, and a photo lies at about 0.83 from itself turned, cropped and dimmed.
UNLIKE, ALIKE = 0.6, 0.8
MOST_SHARE = 0.99


class CorrectedPostprocessor(Postprocessor):
    def __init__(self, metadata: ModelMetadata, embeddings: np.ndarray, names: Sequence[str]) -> None:
        labels, targets, chosen = targets_of(metadata.labels, names)
        super().__init__(replace(metadata, labels=labels))
        self.taught, newest_first = True, chosen[::-1]
        self._shots, self._classes = directions(embeddings[newest_first]), targets[newest_first]

    def scores(self, outputs: Outputs) -> np.ndarray:
        cosines = np.einsum("ij,j", self._shots, directions(outputs["embedding"]))
        share = np.interp(cosines.max(), (UNLIKE, ALIKE), (0, MOST_SHARE))
        own, scores = softmax(outputs["logits"]), np.zeros(len(self.labels), np.float32)
        scores[: len(own)] = (1 - share) * own
        scores[self._classes[cosines.argmax()]] += share
        return scores
