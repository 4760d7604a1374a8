"""A drawn sample set and clip of parts on a conveyor belt, for trying things without photos."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from edge.core.errors import UserError
from edge.imaging.opencv import import_opencv

CLASSES = ("bolt", "empty belt", "nut", "washer")
MARKER = "SYNTHETIC.txt"
PHOTOS_A_CLASS = 40
SIZE_PX = (320, 240)
CLIP_FPS = 30
CLIP_ORDER = ("empty belt", "nut", "bolt", "washer")
CLIP_FRAMES_A_PART = 45


def is_synthetic(data: Path) -> bool:
    return any((folder / MARKER).exists() for folder in (data, data.resolve().parent))


def draw_sample(folder: Path) -> tuple[Path, Path]:
    """The photo folder and the clip, drawn into `folder` where they are not there yet."""
    photos, clip = folder / "parts", folder / "belt.avi"
    claim_folder(folder)
    if not clip.exists() or not photos.exists():
        rng = np.random.default_rng(0)
        for label in CLASSES:
            (photos / label).mkdir(parents=True, exist_ok=True)
            for number in range(PHOTOS_A_CLASS):
                centre = rng.uniform(0.25, 0.75) * SIZE_PX[0], rng.uniform(0.35, 0.65) * SIZE_PX[1]
                scene = _scene(label, centre, rng.uniform(0, 300), rng)
                scene.save(photos / label / f"{number:03}.jpg", quality=90)
        write_clip(clip, _clip_frames())
    return photos, clip


def claim_folder(folder: Path) -> None:
    """Marks it as a drawn sample, unless it holds anything else."""
    if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise UserError(f"{folder} exists and is not our sample. Rename it, or give another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).write_text("These pictures were drawn by smobilenet. They are not photos.\n")


def write_clip(path: Path, frames: Iterable[Image.Image]) -> None:
    cv2 = import_opencv()
    partial = path.with_name("partial.avi")
    writer = cv2.VideoWriter(str(partial), cv2.VideoWriter_fourcc(*"MJPG"), CLIP_FPS, SIZE_PX)
    for frame in frames:
        writer.write(np.ascontiguousarray(np.asarray(frame)[:, :, ::-1]))
    writer.release()
    partial.replace(path)


def _clip_frames() -> Iterator[Image.Image]:
    for part, label in enumerate(CLIP_ORDER):
        for step in range(CLIP_FRAMES_A_PART):
            x = SIZE_PX[0] * (0.2 + 0.6 * step / CLIP_FRAMES_A_PART)
            # The same seed keeps the same part and light while the belt moves.
            yield _scene(label, (x, SIZE_PX[1] / 2), x, np.random.default_rng([1, part]))


def _scene(
    label: str, centre: tuple[float, float], belt_shift_px: float, rng: np.random.Generator
) -> Image.Image:
    scene = draw_belt(belt_shift_px, rng)
    if label != "empty belt":
        place_part(scene, draw_part(label, (110, 170), rng), centre)
    return scene


def draw_belt(shift_px: float, rng: np.random.Generator) -> Image.Image:
    width, height = SIZE_PX
    y, x = np.indices((height, width))
    ribs = 8 * np.sin((x - shift_px) / rng.uniform(4, 7)) + rng.uniform(-0.1, 0.1) * (y - height / 2)
    belt = (
        ribs[..., None] + rng.uniform(45, 85) + rng.uniform(-10, 10, 3) + rng.normal(0, 3, (height, width, 1))
    )
    return Image.fromarray(belt.clip(0, 255).astype(np.uint8))


def draw_part(label: str, sides_px: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    """A see-through square with the part in it, whose side is between these two."""
    shape = _outline(label, rng).rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC)
    side_px = int(rng.uniform(*sides_px))
    tint = np.array([1, 0.85, 0.5]) if rng.random() < 0.3 else np.array([0.97, 0.98, 1])
    diagonals = np.indices((side_px, side_px)).sum(0)
    shine = rng.uniform(150, 200) + 40 * np.cos(diagonals / rng.uniform(15, 30))
    part = Image.fromarray((shine[..., None] * tint).astype(np.uint8))
    part.putalpha(shape.resize(part.size, Image.Resampling.LANCZOS))
    return part


def corner_of(part: Image.Image, centre: tuple[float, float]) -> tuple[int, int]:
    return int(centre[0] - part.width / 2), int(centre[1] - part.height / 2)


def place_part(scene: Image.Image, part: Image.Image, centre: tuple[float, float]) -> np.ndarray:
    """Gives its box in pixels, which may reach outside the scene."""
    left, top = corner_of(part, centre)
    shape = part.getchannel("A")
    scene.paste("black", (left + 4, top + 5), shape.filter(ImageFilter.GaussianBlur(3)))
    scene.paste(part, (left, top), shape)
    rows, columns = np.nonzero(np.asarray(shape) > 64)
    return np.add([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], [left, top] * 2)


def _outline(label: str, rng: np.random.Generator) -> Image.Image:
    """The part as a 400 px mask."""
    mask = Image.new("L", (400, 400))
    draw = ImageDraw.Draw(mask)
    if label == "bolt":
        half = rng.uniform(26, 38)
        draw.rectangle((30, 200 - 2 * half, 90, 200 + 2 * half), fill=255)
        draw.rectangle((90, 200 - half, 370, 200 + half), fill=255)
        for x in range(170, 370, 18):
            draw.line((x, 192 - half, x + 10, 208 + half), fill=130, width=7)
        return mask
    corners = 6 if label == "nut" else 60
    angles = [2 * math.pi * corner / corners for corner in range(corners)]
    draw.polygon([(200 + 150 * math.cos(a), 200 + 150 * math.sin(a)) for a in angles], fill=255)
    hole = rng.uniform(55, 75)
    if label == "nut":
        draw.ellipse((75, 75, 325, 325), outline=170, width=6)
    draw.ellipse((200 - hole, 200 - hole, 200 + hole, 200 + hole), fill=0)
    return mask
