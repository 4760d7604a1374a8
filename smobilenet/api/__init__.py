"""The Python interface. `smobilenet.__all__` lists these names."""

# ruff: noqa: F401
from edge.core.errors import UserError
from smobilenet.api.anomaly import AnomalyDetector, Inspection
from smobilenet.api.classifier import Classifier, Prediction
from smobilenet.api.detector import Detections, Detector
from smobilenet.api.network import create_model
from smobilenet.api.segmenter import Segmentation, Segmenter
