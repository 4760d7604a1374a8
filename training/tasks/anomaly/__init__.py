"""Anomaly detection on the PC. Nothing is trained by gradients: it fits the same memory as the board does."""
