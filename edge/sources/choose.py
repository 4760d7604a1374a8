"""From what the user typed as --source to a source."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from edge.core.errors import UserError
from edge.core.protocols import Source
from edge.imaging.loading import FULL_SIZE, MAX_INPUT_PX, is_picture, load_picture, upright_rgb
from edge.sources import NoCamera
from edge.sources.folder import Folder
from edge.sources.framing import Framed, Framing
from edge.sources.gstreamer import jetson_camera, jetson_sensors, pipeline
from edge.sources.imx500 import SensorNetwork
from edge.sources.paced import Paced
from edge.sources.picamera import pi_camera, pi_sensors
from edge.sources.stream import NetworkStream, stream_url
from edge.sources.tape import Tape
from edge.sources.usb import usb_camera
from edge.sources.video import VideoFile
from edge.system.board import ROOT, detect_board

CSI = r"csi(?::(\d+))?"


@dataclass(frozen=True)
class SourceSettings:
    realtime: bool = False
    # The shorter side that is needed after cropping. Cameras are asked for no more, where they can be.
    least_px: int = 480
    framing: Framing = field(default_factory=Framing)
    root: Path = ROOT
    # Play a file at its own rate, again and again.
    repeat: bool = False
    # The scale of grey picture files of over 8 bits, as the model was trained on them.
    grey_bits: int | None = None
    # No more frames a second than this will be wanted.
    max_fps: float = math.inf
    hardware_decoder: bool = True
    # It gets the packets of a video or a stream, unless the framing changes what they show.
    tape: Tape | None = None
    # Whether a stream or a recording keeps all its pixels, however many.
    full_size: bool = False

    @property
    def decoded_px(self) -> int:
        return FULL_SIZE if self.full_size else self.least_px


def open_source(name: str | None, settings: SourceSettings) -> Source:
    least_px = math.ceil(settings.least_px / settings.framing.kept_share)
    whole = settings.framing == Framing()
    tape = settings.tape if whole else None
    source = source_opener(name, settings.root)(replace(settings, least_px=least_px, tape=tape))
    return source if whole else Framed(source, settings.framing)


def ai_camera(name: str | None, settings: SourceSettings, network: SensorNetwork) -> Source:
    csi = re.fullmatch(CSI, name or "csi")
    if not csi or settings.framing != Framing():
        raise UserError(
            "This model runs inside an AI Camera, on its whole picture. Give no --source other than csi:N, "
            "and no --rotate, --flip or --crop; or run the .tflite file."
        )
    for number, sensor in pi_sensors().items():
        if sensor == "imx500" and (csi[1] is None or int(csi[1]) == number):
            return pi_camera(number, settings.least_px, network)
    raise NoCamera(f"No AI Camera is at {csi[0]}. `rpicam-hello --list-cameras` should list an imx500.")


def source_opener(name: str | None, root: Path) -> Callable[[SourceSettings], Source]:
    """Tells what is meant, and opens nothing yet."""
    if name is None:
        return lambda settings: _first_camera(settings.least_px, root)
    if name.isdecimal() or name.startswith(("/dev/video", "/dev/v4l/")):
        return lambda settings: usb_camera(int(name) if name.isdecimal() else name, settings.least_px)
    if re.match(r"\w+://", name):
        return partial(_stream, stream_url(name), root)
    path = Path(name)
    if os.path.exists(path):
        return partial(_recording, path)
    if csi := re.fullmatch(CSI, name):
        number = int(csi[1] or 0)
        return lambda settings: _csi_camera(number, settings.least_px, root)
    if re.match(r"\s*\w+(\s.*)?!", name):
        return lambda _: pipeline(name)
    # A mistyped address may hold a password.
    shown = "The source" if re.search(r"[@=]|://", name) else path
    raise UserError(
        f"{shown} does not exist. Name a camera number, `csi`, a stream's address, "
        "a GStreamer pipeline, a video file or a folder."
    )


def _stream(url: str, root: Path, settings: SourceSettings) -> Source:
    board = root if settings.hardware_decoder else None
    return NetworkStream(url, settings.decoded_px, settings.max_fps, board, settings.tape)


def _recording(path: Path, settings: SourceSettings) -> Source:
    source: Folder | VideoFile
    bits, picture_px = settings.grey_bits, max(settings.decoded_px, MAX_INPUT_PX)
    scale = partial(upright_rgb, grey_bits=bits, least_px=picture_px)
    video = partial(VideoFile, least_px=settings.decoded_px, scale=scale)
    if path.is_dir() or is_picture(path):
        source = Folder(path, settings.repeat, lambda file: load_picture(file, bits, picture_px), video)
    else:
        source = video(path, repeat=settings.repeat, tape=settings.tape)
    return Paced(source) if settings.realtime or settings.repeat else source


def _csi_camera(number: int, least_px: int, root: Path) -> Source:
    if detect_board(root).kind == "jetson":
        return jetson_camera(number, least_px, root)
    return pi_camera(number, least_px)


def csi_sensors(root: Path) -> list[str]:
    """Raises UserError on a Pi whose picamera2 does not import."""
    kind = detect_board(root).kind
    return jetson_sensors(root) if kind == "jetson" else list(pi_sensors().values()) if kind == "pi" else []


def _first_camera(least_px: int, root: Path) -> Source:
    """A CSI camera if there is one, else a USB camera."""
    openers, reasons = [partial(usb_camera, None, least_px)], []
    try:
        openers[:0] = [partial(_csi_camera, 0, least_px, root)] if csi_sensors(root) else []
    except UserError as error:
        reasons.append(f"CSI cameras cannot be read. {error}")
    for opener in openers:
        try:
            return opener()
        except UserError as error:
            reasons.append(str(error))
    raise NoCamera("\n".join(reasons))
