"""Keeping the frames that are worth a look, reviewing them, and packing a board's photos for the PC."""

from pathlib import Path

# The defaults of --collect and --saved.
COLLECTED, SAVED = Path("collected"), Path("saved")
# The names of saved photos.
SAVED_PHOTOS = "[0-9][0-9][0-9][0-9][0-9]-*.jpg"
