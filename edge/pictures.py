"""The one picture loader: any photo file becomes an upright RGB image."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from edge.errors import UserError, require

HEIF_SUFFIXES = {".heic", ".heif"}
PICTURE_SUFFIXES = HEIF_SUFFIXES | {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".webp", ".avif",
    ".tif", ".tiff", ".ppm", ".pgm",
}  # fmt: skip
# A large JPEG decodes several times faster at a fraction of its size. No model is larger than this.
MAX_INPUT_PX = 640
ORIENTATION_TAG = 0x0112
# From the tag's value to that of Image.Transpose, a name that Pillow before 9.1 lacks.
UPRIGHT_TURNS: dict[int, Any] = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}


class UnreadablePicture(UserError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot read {path}: {reason}. Save it again as JPEG or PNG.")
        self.reason = reason


def is_hidden(name: str) -> bool:
    """True for what operating systems and NAS boxes leave beside photos."""
    return name.startswith(".") or name.lower() in {"__macosx", "@eadir", "thumbs.db", "desktop.ini"}


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def visible_files(folder: Path) -> list[Path]:
    """Every file under `folder` that is not hidden, at any depth, in a fixed order."""
    found: list[Path] = []
    visited: set[str] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not is_hidden(name) and os.path.realpath(Path(parent, name)) not in visited
        )
        found += [Path(parent, name) for name in sorted(names) if not is_hidden(name)]
    return found


def find_pictures(path: Path) -> list[Path]:
    """The file itself, or the pictures under a folder."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Name a picture or a folder of pictures.")
    if not path.is_dir():
        return [path]
    pictures = [file for file in visible_files(path) if is_picture(file)]
    if not pictures:
        raise UserError(f"{path} holds no pictures. Name a folder with JPEG, PNG or HEIC files.")
    return pictures


def load_picture(path: Path) -> Image.Image:
    if path.suffix.lower() in HEIF_SUFFIXES:
        try:
            require("pillow_heif", "").register_heif_opener()
        except UserError:
            raise UnreadablePicture(path, "HEIC needs `pip install pillow-heif`") from None
    try:
        with Image.open(path) as image:
            image.draft(None, (MAX_INPUT_PX, MAX_INPUT_PX))
            return upright_rgb(image)
    except UnidentifiedImageError:
        raise UnreadablePicture(path, "it is empty or not a picture") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadablePicture(path, str(error).rstrip(".")) from error


def upright_rgb(image: Image.Image) -> Image.Image:
    """The picture as a viewer shows it: turned by its orientation tag, and on white if see-through."""
    image.load()
    # Not ImageOps.exif_transpose, which rewrites every other tag and fails on an odd one.
    turn = UPRIGHT_TURNS.get(image.getexif().get(ORIENTATION_TAG, 1))
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255 instead of scaling it.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.mode in {"RGBA", "LA", "PA"} or "transparency" in image.info:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    # Always a new image, so that it outlives its file; and a small one, where the photo is huge.
    image = image.reduce(max(1, min(image.size) // MAX_INPUT_PX))
    return image if turn is None else image.transpose(turn)
