"""Training a segmenter: its data, loss, limits, report and verification."""
