"""Drawn parts on a conveyor belt, with boxes or masks, and a clip in which a known number of them pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from training.data.synthetic import (
    SIZE_PX,
    claim_folder,
    corner_of,
    draw_belt,
    draw_part,
    place_part,
    write_clip,
)

PARTS = ("bolt", "nut", "washer")
PICTURES, BACKGROUND_EVERY, MOST_PARTS = 240, 12, 5
SIDES_PX = (55, 95)
# Parts may touch, but none hides another.
LEAST_GAP_PX = 70
CLIP_ORDER = ("nut", "bolt", "washer", "nut", "washer", "bolt", "nut", "nut", "washer")
CLIP_LANES, CLIP_SPACING_PX, CLIP_STEP_PX = (0.28, 0.72), 65, 4


def draw_parts_sample(folder: Path, masks: bool = False) -> None:
    """Draws the set into `folder`, unless it is there already. Its labels are YOLO's boxes, or `masks`."""
    claim_folder(folder)
    if (folder / "classes.txt").exists():
        return
    for name in ("images", "masks" if masks else "labels"):
        (folder / name).mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    for number in range(PICTURES):
        scene, mask, lines = draw_belt(rng.uniform(0, 300), rng), Image.new("L", SIZE_PX), []
        for centre in _centres(rng) if number % BACKGROUND_EVERY else []:
            kind = int(rng.integers(len(PARTS)))
            part = draw_part(PARTS[kind], SIDES_PX, rng)
            start, end = (place_part(scene, part, centre).reshape(2, 2) / SIZE_PX).clip(0, 1)
            lines.append(f"{kind} {' '.join(f'{v:.5f}' for v in (*(start + end) / 2, *(end - start)))}\n")
            mask.paste(
                kind + 1, corner_of(part, centre), part.getchannel("A").point(lambda v: 255 * (v > 100))
            )
        scene.save(folder / "images" / f"{number:03}.jpg", quality=90)
        if masks:
            mask.save(folder / "masks" / f"{number:03}.png")
        else:
            (folder / "labels" / f"{number:03}.txt").write_text("".join(lines))
    # Last, as it shows that the set is whole.
    (folder / "classes.txt").write_text("\n".join(("background",) * masks + PARTS) + "\n")


def _centres(rng: np.random.Generator) -> list[tuple[float, float]]:
    """Some lie at the very edge, as parts do when they come into view."""
    centres: list[tuple[float, float]] = []
    for x, y in rng.uniform((0, 0.12), (1, 0.88), (rng.integers(2, MOST_PARTS + 1), 2)) * SIZE_PX:
        if all(np.hypot(x - other_x, y - other_y) > LEAST_GAP_PX for other_x, other_y in centres):
            centres.append((x, y))
    return centres


def draw_counting_clip(path: Path) -> dict[str, int]:
    """Draws the clip unless it is there. Gives how many of each part cross the middle, from left to right."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_clip(path, _clip_frames())
    return dict(sorted(Counter(CLIP_ORDER).items()))


def _clip_frames() -> Iterator[Image.Image]:
    """The belt is empty at the start and at the end."""
    rng = np.random.default_rng(1)
    parts = [draw_part(label, SIDES_PX, rng) for label in CLIP_ORDER]
    width, height = SIZE_PX
    margin_px = SIDES_PX[1] // 2 + CLIP_STEP_PX
    for shift_px in range(-margin_px, width + margin_px + CLIP_SPACING_PX * (len(parts) - 1), CLIP_STEP_PX):
        # The same seed keeps the same light while the belt moves.
        scene = draw_belt(shift_px, np.random.default_rng(2))
        for number, part in enumerate(parts):
            lane = CLIP_LANES[number % len(CLIP_LANES)]
            place_part(scene, part, (shift_px - number * CLIP_SPACING_PX, lane * height))
        yield scene
