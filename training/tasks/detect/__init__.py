"""Training a detector: its data, loss, thresholds, report and verification."""
