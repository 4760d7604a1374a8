"""Anomaly detection: comparing each part of a picture with a memory of good ones, as PatchCore does."""
