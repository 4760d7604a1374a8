"""The one picture loader: any photo file becomes an upright RGB image."""

from __future__ import annotations

import contextlib
import io
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError

from edge.errors import UserError, require

HEIF_SUFFIXES = {".heic", ".heif", ".hif"}
PICTURE_SUFFIXES = HEIF_SUFFIXES | {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".webp", ".avif",
    ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".mpo", ".tga", ".dib",
}  # fmt: skip
# A large JPEG decodes several times faster at a fraction of its size. No model is larger than this.
MAX_INPUT_PX = 640
MOST_PIXELS = 200_000_000
ORIENTATION_TAG = 0x0112
# From the tag's value to that of Image.Transpose, a name that Pillow before 9.1 lacks.
UPRIGHT_TURNS: dict[int, Any] = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}

# Pillow's own limit would refuse the photos of a 200-megapixel phone. `load_picture` holds to ours.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadablePicture(UserError):
    def __init__(self, path: Path, reason: str, cure: str = "Save it again as JPEG or PNG.") -> None:
        super().__init__(f"Cannot read {path}: {reason}. {cure}")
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
    try:
        with _opened(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (MAX_INPUT_PX, MAX_INPUT_PX))
            return upright_rgb(image)
    except Image.DecompressionBombError:
        reason = f"it has over {MOST_PIXELS // 10**6} megapixels"
        raise UnreadablePicture(path, reason, "Save a smaller copy.") from None
    except UnidentifiedImageError:
        raise UnreadablePicture(path, "it is empty or not a picture") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UnreadablePicture(path, str(error).strip().rstrip(".")) from error


def _opened(path: Path) -> Image.Image:
    if path.suffix.lower() not in HEIF_SUFFIXES:
        # Phones also save HEIC under the name .jpg.
        with contextlib.suppress(UnidentifiedImageError):
            return Image.open(path)
    try:
        require("pillow_heif", "").register_heif_opener()
    except UserError:
        if path.suffix.lower() in HEIF_SUFFIXES:
            raise UnreadablePicture(path, "HEIC needs `pip install pillow-heif`") from None
    return Image.open(path)


def upright_rgb(image: Image.Image) -> Image.Image:
    """The picture as a viewer shows it: turned by its orientation tag, in sRGB, on white if see-through."""
    image.load()
    # Not ImageOps.exif_transpose, which rewrites every other tag and fails on an odd one.
    turn = UPRIGHT_TURNS.get(image.getexif().get(ORIENTATION_TAG, 1))
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(np.asarray(image))
    if image.mode in {"RGBA", "LA", "PA"} or "transparency" in image.info:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    if image.mode not in {"RGB", "CMYK"}:
        image = image.convert("RGB")
    # Always a new image, so that it outlives its file; and a small one, where the photo is huge.
    image = image.reduce(max(1, min(image.size) // MAX_INPUT_PX))
    if profile:
        # A viewer, too, passes over a profile that is damaged or is for another kind of picture.
        with contextlib.suppress(ImageCms.PyCMSError, OSError):
            theirs, srgb = ImageCms.getOpenProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, theirs, srgb, outputMode="RGB") or image
    image = image if image.mode == "RGB" else image.convert("RGB")
    image.info = {}
    return image if turn is None else image.transpose(turn)


def _eight_bits(grey: np.ndarray) -> Image.Image:
    """Pillow's own conversion clips at 255. Industrial cameras put 12 bits in 16, and do not say so."""
    grey = np.nan_to_num(grey)
    brightest = grey.max()
    if grey.dtype.kind == "f" and brightest < 2:
        return Image.fromarray((grey.clip(0, 1) * 255).round().astype(np.uint8))
    # No finer guess: one glint must not change a picture's exposure. A true 16-bit one this dark is black.
    bits = 8 if brightest < 2**8 and grey.itemsize > 2 else 12 if brightest < 2**12 else 16
    return Image.fromarray((grey.clip(0, 65535) // 2 ** (bits - 8)).astype(np.uint8))
