"""Drawing test data, and running commands."""

import csv
import json
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

CLONE = Path(__file__).resolve().parent.parent
RED, BLUE = (200, 30, 30), (30, 30, 200)
HALVES = ("--region", "left=0,0,0.5,1", "--region", "right=0.5,0,1,1")


def shared(name):
    path = CLONE.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs the real data in ../shared/{name}")
    return path


def tinted(rgb, seed=0, size=(96, 72)):
    rng = np.random.default_rng(seed)
    blotches = rng.normal(0, rng.uniform(0, 30), (6, 8, 3)) + rgb
    return Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize(size, Image.BICUBIC)


def side_by_side(left, right):
    """Each of HALVES has its colour."""
    return Image.fromarray(np.hstack([tinted(rgb, [0, *rgb]) for rgb in (left, right)]))


def write_classes(root, colours, count=10):
    for label, rgb in colours.items():
        (root / label).mkdir(parents=True)
        for number in range(count):
            tinted(rgb, [number, *rgb]).save(root / label / f"{number}.png")
    return root


def stripes(rgb=(20, 200, 40), seed=0):
    """Like no picture that `tinted` draws."""
    y, x = np.indices((72, 96)) + seed
    return Image.fromarray(
        np.where(((x + y) // 7 % 2 == 0)[..., None], rgb, (250, 250, 250)).astype(np.uint8)
    )


def squares(seed, size=(96, 96)):
    """A picture with a square in each half, and their classes and boxes."""
    rng = np.random.default_rng(seed)
    picture, boxes = tinted((120, 140, 120), seed, size), []
    for half in (0, 0.5):
        label, side = ("red", "blue")[rng.integers(2)], rng.uniform(0.3, 0.42)
        left, top = half + rng.uniform(0.02, 0.48 - side), rng.uniform(0.02, 0.98 - side)
        box = (np.array([left, top, left + side, top + side]) * (*size, *size)).round().astype(int).tolist()
        picture.paste({"red": RED, "blue": BLUE}[label], box)
        boxes.append((label, box))
    return picture, boxes


def write_boxes(root, seeds, names=("red", "blue")):
    """As YOLO."""
    root.mkdir(parents=True)
    (root / "classes.txt").write_text("\n".join(names))
    for seed in seeds:
        picture, boxes = squares(seed)
        picture.save(root / f"{seed}.png")
        lines = (
            f"{int(label == 'blue')} {(x1 + x2) / 192} {(y1 + y2) / 192} {(x2 - x1) / 96} {(y2 - y1) / 96}"
            for label, (x1, y1, x2, y2) in boxes
        )
        (root / f"{seed}.txt").write_text("\n".join(lines))
    return root


def write_polygons(root, seeds):
    """The squares with a corner cut off, as YOLO. Every fourth picture has none."""
    root.mkdir(parents=True)
    (root / "classes.txt").write_text("red\nblue")
    for seed in seeds:
        picture, lines = tinted((120, 140, 120), seed, (96, 96)), []
        for label, (x1, y1, x2, y2) in squares(seed)[1] if seed % 4 else ():
            corners = [x1, y1, x2 - 8, y1, x2, y1 + 8, x2, y2, x1, y2]
            ImageDraw.Draw(picture).polygon(corners, {"red": RED, "blue": BLUE}[label])
            lines.append(f"{int(label == 'blue')} {' '.join(f'{(at + 0.5) / 96:.5f}' for at in corners)}")
        picture.save(root / f"{seed}.png")
        (root / f"{seed}.txt").write_text("\n".join(lines))
    return root


def plate(seed, stain=False, present=True, size=(160, 128)):
    """A mottled plate with a hole, lying loosely on a belt. A stain is at about (0.69, 0.38)."""
    rng = np.random.default_rng(seed)
    picture, (x, y) = Image.new("RGB", (160, 128), (40, 44, 50)), rng.integers(-3, 4, 2).tolist()
    mottle = Image.fromarray(rng.normal(170, 9, (22, 28)).astype(np.uint8)).resize((112, 88), Image.BICUBIC)
    pen = ImageDraw.Draw(picture)
    if present:
        picture.paste(mottle, (24 + x, 20 + y))
        pen.ellipse((40 + x, 66 + y, 64 + x, 90 + y), (40, 44, 50))
    if stain:
        pen.line([(100, 40), (120, 56), (104, 54), (118, 42)], (150, 20, 20), 4)
    return picture.resize(size)


def write_plates(folder, seeds, **options):
    folder.mkdir(parents=True)
    for seed in seeds:
        plate(seed, **options).save(folder / f"{seed:03}.png")
    return folder


def write_clip(path, pictures, fps=30):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), fps, pictures[0].size)
    for picture in pictures:
        writer.write(np.asarray(picture)[:, :, ::-1].copy())
    writer.release()
    return path


def write_video(path, colours, fps=30):
    return write_clip(path, [Image.new("RGB", (96, 72), rgb) for rgb in colours], fps)


def eventually(condition, timeout_s=30):
    """Its first true value."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return value


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *phrases):
        return self.status == 2 and all(phrase in self.err for phrase in phrases)
