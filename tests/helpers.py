"""Drawing test data, and running commands."""

import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

CLONE = Path(__file__).resolve().parent.parent
RED, BLUE = (200, 30, 30), (30, 30, 200)


def shared(name):
    path = CLONE.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs the real data in ../shared/{name}")
    return path


def tinted(rgb, seed=0, size=(96, 72)):
    rng = np.random.default_rng(seed)
    blotches = rng.normal(0, rng.uniform(0, 30), (6, 8, 3)) + rgb
    return Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize(size, Image.BICUBIC)


def write_classes(root, colours, count=10):
    for label, rgb in colours.items():
        (root / label).mkdir(parents=True)
        for number in range(count):
            tinted(rgb, [number, *rgb]).save(root / label / f"{number}.png")
    return root


def write_video(path, colours, fps=30):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), fps, (96, 72))
    for rgb in colours:
        writer.write(np.full((72, 96, 3), rgb[::-1], np.uint8))
    writer.release()
    return path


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
