"""The one picture loader: any photo file becomes an upright RGB image."""

from __future__ import annotations

import contextlib
import io
import os
import shlex
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image, ImageCms, UnidentifiedImageError

from edge.core.errors import UserError, require, say
from edge.imaging import bit_depth as grey
from edge.util.cores import available_cores
from edge.util.files import as_given
from edge.util.listing import folders_and_files
from edge.util.read_ahead import read_ahead

T = TypeVar("T")
HEIF_SUFFIXES = {".heic", ".heif", ".hif"}
PICTURE_SUFFIXES = HEIF_SUFFIXES | {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".webp", ".avif",
    ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".mpo", ".tga", ".dib",
}  # fmt: skip
VIDEO_SUFFIXES = {
    ".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".f4v",
    ".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".m2t", ".ogv", ".mxf", ".dv", ".dav", ".nut", ".ivf",
    ".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m",
}  # fmt: skip
DEEP_SUFFIXES = {".png", ".tif", ".tiff", ".pgm", ".pnm", ".ppm", ".jp2"}
# A large JPEG decodes several times faster at a fraction of its size. No model is larger than this.
MAX_INPUT_PX = 640
# As a least size, it keeps every picture whole.
FULL_SIZE = 2**31 - 1
MOST_PIXELS, HUGE_PIXELS, STRIP_PIXELS = 200_000_000, 30_000_000, 2_000_000
MOST_DEPTH = 100
ORIENTATION_TAG = 0x0112
# From the tag's value to that of Image.Transpose, a name that Pillow before 9.1 lacks.
UPRIGHT_TURNS: dict[int, Any] = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}

# Pillow's own limit would refuse the photos of a 200-megapixel phone. `load_picture` holds to ours.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Photos are read on many threads, which would each hold one.
_one_huge_picture = threading.Lock()


class UnreadablePicture(UserError):
    def __init__(self, path: Path, reason: str, cure: str = "Save it again as JPEG or PNG.") -> None:
        super().__init__(f"Cannot read {as_given(path)}: {reason}. {cure}")
        self.reason = reason


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def visible_files(folder: Path) -> list[Path]:
    """Every file under `folder` that is not hidden, at any depth, in a fixed order."""
    found: list[Path] = []
    visited: set[str] = set()

    def visit(parent: Path, depth: int) -> None:
        if depth > MOST_DEPTH:
            raise UserError(
                f"{folder} has folders nested over {MOST_DEPTH} deep. Move its photos further up."
            )
        try:
            folders, files = folders_and_files(parent)
        except OSError as error:
            # The page may delete a folder of shots at any time.
            if not isinstance(error, FileNotFoundError):
                say(f"Skipped {error.filename}: {error.strerror}")
            return
        visited.add(os.path.realpath(parent))
        found.extend(files)
        for inner in [inner for inner in folders if os.path.realpath(inner) not in visited]:
            visit(inner, depth + 1)

    visit(folder, 0)
    return found


def find_pictures(path: Path) -> list[Path]:
    """The file itself, or the pictures under a folder."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Name a picture or a folder of pictures.")
    if not path.is_dir():
        return [path]
    files = visible_files(path)
    if pictures := list(filter(is_picture, files)):
        return pictures
    video = next(filter(is_video, files), None)
    cure = _video_cure(video) if video else "Name a folder with JPEG, PNG or HEIC files."
    raise UserError(f"{path} holds no pictures. {cure}")


def _video_cure(video: Path) -> str:
    return f"To classify a video, run `smobilenet camera --engine MODEL --source {shlex.quote(str(video))}`."


def load_picture(path: Path, grey_bits: int | None = None, least_px: int = MAX_INPUT_PX) -> Image.Image:
    """A large picture is made smaller, but its shorter side keeps at least `least_px`."""
    if is_video(path) and path.exists():
        raise UnreadablePicture(path, "it is a video", _video_cure(path))
    with reading(path, least_px) as image:
        return upright_rgb(image, grey_bits, least_px)


def load_pictures(
    paths: Sequence[Path],
    grey_bits: int | None,
    prepare: Callable[[Path, Image.Image], T],
    least_px: int = MAX_INPUT_PX,
) -> Iterator[T | UnreadablePicture]:
    """In order, what `prepare` makes of each picture, or why there is none. It runs on several threads."""

    def load(path: Path) -> T | UnreadablePicture:
        try:
            return prepare(path, load_picture(path, grey_bits, least_px))
        except UnreadablePicture as error:
            return error

    threads = min(available_cores(), len(paths))
    return read_ahead(load, paths, threads) if threads > 1 else map(load, paths)


def grey_bits_of(paths: Iterable[Path]) -> int | None:
    """One scale for all of a set's grey pictures of over 8 bits. None if it has none."""
    depths = {}
    for path in paths:
        if path.suffix.lower() in DEEP_SUFFIXES:
            with contextlib.suppress(UnreadablePicture), reading(path) as image:
                if grey.is_deep(image):
                    depths[path] = grey.depth_of(image)
    if bits := grey.common_bits(list(depths.values())):
        grey.refuse_two_scales(depths, bits)
    return bits


@contextlib.contextmanager
def reading(path: Path, least_px: int = MAX_INPUT_PX) -> Iterator[Image.Image]:
    """A large JPEG decodes at a fraction of its size, down to `least_px`."""
    try:
        with opened_picture(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (least_px, least_px))
            if image.width * image.height < HUGE_PIXELS:
                yield image
            else:
                with _one_huge_picture, contextlib.closing(image):
                    yield image
    except MemoryError:
        raise UnreadablePicture(path, "it does not fit in memory", "Save a smaller copy.") from None
    except Image.DecompressionBombError:
        reason = f"it has over {MOST_PIXELS // 10**6} megapixels"
        raise UnreadablePicture(path, reason, "Save a smaller copy.") from None
    except UnidentifiedImageError:
        raise UnreadablePicture(path, "it is empty or not a picture") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UnreadablePicture(path, str(error).strip().rstrip(".")) from error


def opened_picture(path: Path) -> Image.Image:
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


def upright_rgb(
    image: Image.Image, grey_bits: int | None = None, least_px: int = MAX_INPUT_PX
) -> Image.Image:
    """The picture as a viewer shows it: turned by its orientation tag, in sRGB, on white if see-through.

    `grey_bits` is the scale of a grey picture of over 8 bits, from `grey_bits_of`.
    """
    bits = grey.bits_for(image, grey_bits) if grey.is_deep(image) else None
    image.load()
    # Not ImageOps.exif_transpose, which rewrites every other tag and fails on an odd one.
    turn = UPRIGHT_TURNS.get(image.getexif().get(ORIENTATION_TAG, 1))
    profile = image.info.get("icc_profile")
    image = _reduced(image, bits, least_px)
    if profile:
        # A viewer, too, passes over a profile that is damaged or is for another kind of picture.
        with contextlib.suppress(ImageCms.PyCMSError, OSError):
            image = ImageCms.applyTransform(image, _to_srgb(profile, image.mode)) or image
    image = image if image.mode == "RGB" else image.convert("RGB")
    image.info = {}
    return image if turn is None else image.transpose(turn)


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    """Building one takes longer than decoding a small photo, and a camera's photos all share it."""
    theirs = ImageCms.getOpenProfile(io.BytesIO(profile))
    return ImageCms.buildTransform(theirs, ImageCms.createProfile("sRGB"), mode, "RGB")


def _reduced(image: Image.Image, bits: int | None, least_px: int) -> Image.Image:
    """Always a new image, so that it outlives its file; and a small one, where the photo is huge."""
    factor = max(1, min(image.size) // least_px)
    see_through = not bits and (image.mode in {"RGBA", "LA", "PA"} or "transparency" in image.info)
    if image.mode in {"RGB", "CMYK"} and not see_through:
        return image.reduce(factor)
    small = Image.new("RGB", (-(-image.width // factor), -(-image.height // factor)))
    # In strips, as each step would copy a huge picture whole.
    rows = factor * max(1, STRIP_PIXELS // (image.width * factor))
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        if bits:
            strip = grey.eight_bits(strip, image, bits)
        if see_through:
            strip = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
        small.paste(strip.convert("RGB").reduce(factor), (0, top // factor))
    return small
