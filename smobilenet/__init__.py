"""From a folder of photos to a Raspberry Pi or Jetson camera that classifies live."""

from smobilenet.api import Classifier, Prediction, UserError, create_model

__all__ = ["Classifier", "Prediction", "UserError", "create_model"]
