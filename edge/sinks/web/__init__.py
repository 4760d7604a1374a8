"""The page: the live picture, its figures, saving and teaching."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
