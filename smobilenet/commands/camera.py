"""Classify live, and log FPS and watts."""

from __future__ import annotations

import argparse

from edge import camera
from smobilenet.models import open_any_model

add_arguments = camera.add_arguments


def run(arguments: argparse.Namespace) -> int:
    return camera.run(arguments, open_any_model)
