"""From what the user typed as --source to a source."""

from __future__ import annotations

from pathlib import Path

from edge.errors import UserError
from edge.pictures import is_picture
from edge.sources import Source
from edge.sources.folder import PictureFolder
from edge.sources.paced import Paced
from edge.sources.usb import UsbCamera
from edge.sources.video import VideoFile


def open_source(name: str | None, realtime: bool) -> Source:
    if name is None:
        return UsbCamera()
    if name.isdecimal():
        return UsbCamera(int(name))
    if name.startswith(("/dev/video", "/dev/v4l/")):
        return UsbCamera(name)
    if "://" in name:
        # Not repeated in the message, as a URL may hold a password.
        raise UserError("Network streams cannot be read. Name a camera, a video file or a folder.")
    path = Path(name)
    if not path.exists():
        raise UserError(f"{path} does not exist. Name a camera number, a video file or a folder.")
    source = PictureFolder(path) if path.is_dir() or is_picture(path) else VideoFile(path)
    return Paced(source) if realtime else source
