"""Detection: decoding boxes, scoring them, and tracking and counting them over time."""
