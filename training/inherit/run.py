"""Both steps of inheriting, from folders of photos to a weights file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from edge.datasets import Photo, Skipped, load_photos
from edge.errors import UserError, say
from edge.files import sha256
from edge.pictures import find_pictures
from edge.preprocess import preprocess
from training.baseline import pretrained_mobilenetv2
from training.checkpoint import IMAGENET_SIZE_PX, save_weights
from training.device import choose_device
from training.inherit.distil import distil
from training.inherit.stages import fit_stages
from training.network import Network, normalise

MIN_PHOTOS = 20
KEPT_SIDE_PX = 384


@dataclass(frozen=True)
class InheritSettings:
    stage_steps: int
    distil_steps: int
    seed: int


def inherit(folders: Sequence[Path], weights: Path, settings: InheritSettings) -> float:
    """Writes the weights. Gives their agreement with the teacher on photos set aside, 1 in 20."""
    paths = [path for folder in folders for path in find_pictures(folder)]
    photos = _load(paths)
    if len(photos) < MIN_PHOTOS:
        raise UserError(f"Found only {len(photos)} photos. Inheriting needs thousands of varied ones.")
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    photos = [photos[index] for index in rng.permutation(len(photos))]
    set_aside, photos = photos[: len(photos) // 20], photos[len(photos) // 20 :]

    device = choose_device()
    teacher = pretrained_mobilenetv2().to(device).requires_grad_(False)
    weights.parent.mkdir(parents=True, exist_ok=True)
    job = sha256(repr((settings, [path.name for path in paths])).encode())[:12]
    progress_file = weights.with_name(f"progress-{job}.pt")
    if progress_file.exists():
        say(f"Carrying on from {progress_file}")
        student = Network().to(device)
    else:
        student = fit_stages(teacher, photos, settings.stage_steps, rng)
    distil(student, teacher, photos, settings.distil_steps, settings.seed, progress_file)
    save_weights(student, weights)
    progress_file.unlink()
    return _agreement(student, teacher, set_aside)


def _load(paths: Sequence[Path]) -> list[Image.Image]:
    photos = []
    for _, picture in load_photos([Photo(path, "") for path in paths], Skipped()):
        picture.thumbnail((KEPT_SIDE_PX, KEPT_SIDE_PX))
        photos.append(picture)
    return photos


@torch.no_grad()
def _agreement(student: Network, teacher: Network, photos: Sequence[Image.Image]) -> float:
    pixels = torch.from_numpy(np.stack([preprocess(photo, IMAGENET_SIZE_PX) for photo in photos]))
    batches = [normalise(x.to(teacher.classifier.weight.device)) for x in pixels.split(16)]
    same = [student(x).argmax(1) == teacher(x).argmax(1) for x in batches]
    return torch.cat(same).float().mean().item()
