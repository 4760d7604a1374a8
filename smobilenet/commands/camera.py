"""Run a model live, and log FPS and watts."""

from __future__ import annotations

import argparse

from edge.app import camera, camera_options
from smobilenet.models import open_any_model

add_arguments = camera_options.add_arguments


def run(arguments: argparse.Namespace) -> int:
    return camera.run(camera_options.read_settings(arguments), open_any_model)
