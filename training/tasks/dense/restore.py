"""Building a detector or a segmenter again from its checkpoint."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from edge.core.metadata import ModelMetadata
from training.models.network import Backbone, Layout


def restore(
    kind: Callable[[str, int, Layout | None], Backbone],
    metadata: ModelMetadata,
    width: float,
    layout: Layout | None,
    weights: dict[str, Any],
) -> tuple[Backbone, ModelMetadata]:
    network = kind(metadata.arch, len(metadata.labels), layout)
    network.load_state_dict(weights)
    return network, metadata
