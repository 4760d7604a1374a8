"""From photos to a Raspberry Pi or Jetson camera that classifies, counts, segments and finds defects."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge.core.errors import UserError
    from smobilenet.api.anomaly import AnomalyDetector, Inspection
    from smobilenet.api.classifier import Classifier, Prediction
    from smobilenet.api.detector import Detections, Detector
    from smobilenet.api.network import create_model
    from smobilenet.api.segmenter import Segmentation, Segmenter

__all__ = [
    "AnomalyDetector",
    "Classifier",
    "Detections",
    "Detector",
    "Inspection",
    "Prediction",
    "Segmentation",
    "Segmenter",
    "UserError",
    "create_model",
]


def __getattr__(name: str) -> Any:
    """On first use, as a board's installer imports from this package before NumPy is known to be there."""
    if name not in __all__:
        raise AttributeError(f"module 'smobilenet' has no attribute {name!r}")
    return getattr(importlib.import_module("smobilenet.api"), name)
