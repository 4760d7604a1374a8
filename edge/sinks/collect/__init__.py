"""Keeping the frames that are worth a look, reviewing them, and packing a board's photos for the PC."""

from pathlib import Path

COLLECTED = Path("collected")
