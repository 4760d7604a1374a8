"""The camera command: run models live on one camera or several, and log FPS and watts."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from edge.app.board import Board
from edge.app.camera import Camera
from edge.app.camera_list import read_cameras
from edge.app.camera_options import add_arguments
from edge.app.camera_settings import CameraSettings
from edge.app.camera_threads import WAIT_S, CameraThreads
from edge.app.shared_models import Opener, SharedModels
from edge.core.errors import say, speaking_as
from edge.live.summary import describe
from edge.runtime.backends.imx500 import IMX500
from edge.runtime.selection import open_model
from edge.sinks.collect.places import Places
from edge.sinks.watchdog import Watchdog
from edge.sinks.web.server import Server
from edge.sources import NoCamera
from edge.sources.picamera import UPLOAD_S
from edge.sources.reconnecting import CONNECT_S
from edge.system.power.monitor import Monitor
from edge.util.command import add_json_option, run_command
from edge.util.memory import share_one_heap
from edge.util.stopping import exit_status, on_stop


def run(given: Sequence[CameraSettings], opener: Opener = open_model) -> int:
    share_one_heap()
    # The board's options are the same in all.
    first, cameras = given[0], []
    with ExitStack() as stack:
        models = stack.enter_context(closing(SharedModels(given, opener)))
        for settings in given:
            with speaking_as(settings.speaker):
                cameras.append(Camera(settings, models))
        on_gpu = any(camera.first.manager.model.on_gpu for camera in cameras)
        board = Board(first, stack.enter_context(closing(Monitor(first.root, first.meter, on_gpu))))
        places = _note_places(given)
        for camera in cameras:
            with speaking_as(camera.settings.speaker):
                camera.open(places, stack)
        if first.web:
            server = Server(lambda: [camera.page for camera in cameras], first.web_host, first.web_port)
            stack.callback(server.close)
        if address := os.environ.get("NOTIFY_SOCKET"):
            # Ready already, or a missing camera would hold up the rest of the boot.
            board.watchdog = stack.enter_context(closing(Watchdog(address)))
            if any(camera.first.manager.model.path.suffix == IMX500 for camera in cameras):
                board.watchdog.allow(CONNECT_S + UPLOAD_S)
        if cameras[1:]:
            models.start()
            summary = CameraThreads(cameras, board).run()
        else:
            summary = _run_alone(cameras[0], board)
    if any(each.events for each in given) and not first.json:
        say(describe(summary))
    else:
        print(json.dumps(summary) if first.json else describe(summary), flush=True)
    return exit_status()


def _note_places(cameras: Sequence[CameraSettings]) -> Places:
    """For `fetch`, if these cameras may keep any photos."""
    kinds = zip(*((each.collect, each.taught_root, each.saved, each.taught) for each in cameras))
    places = Places(*(list(dict.fromkeys(filter(None, folders))) for folders in kinds))
    return places.note(Path.cwd()) if any(each.web or each.collect for each in cameras) else places


def _run_alone(camera: Camera, board: Board) -> dict[str, Any]:
    """On the main thread, which a window needs."""
    for attempt in itertools.count():
        try:
            source = camera.connect()
            break
        except NoCamera as absent:
            if not camera.settings.wait:
                raise NoCamera(f"{absent}\nTo wait until the camera is there, add --wait.") from absent
            if not attempt:
                say(f"{absent}\nWaiting for the camera.")
            if board.watchdog:
                board.watchdog.feed()
            time.sleep(WAIT_S)
    camera.run(source, board, on_stop)
    return camera.summary(board.idle_w)


def main() -> int:
    parser = argparse.ArgumentParser(description="Run a model live, and log FPS and watts.")
    add_arguments(parser)
    add_json_option(parser)
    return run_command(lambda arguments: run(read_cameras(arguments)), parser.parse_args())
