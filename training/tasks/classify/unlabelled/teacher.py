"""A large pretrained model's embeddings of photos, cached by their content."""

from __future__ import annotations

import io
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edge.imaging.loading import load_picture
from edge.imaging.preprocessing import stretch
from edge.util.files import cache_folder, sha256, write_whole
from training.engine import distributed
from training.engine.batches import outputs
from training.engine.progress import progress
from training.models.hub import hub_model, input_px_of, timm_name
from training.models.network import PIXEL_MEAN, PIXEL_STD

DEFAULT_TEACHER = "dinov2-small"
CACHE_VERSION = 1
# An interruption loses at most so many embeddings.
SAVED_AT_ONCE = 64
DETAILED_BLOCKS = 2


def as_embeddings(pooled: np.ndarray, details: np.ndarray) -> np.ndarray:
    """A record for each photo. `pooled` says what it shows, and `details` also tell like things apart."""
    parts = {"pooled": pooled, "details": details}
    records = np.empty(len(pooled), [(name, np.float16, part.shape[1:]) for name, part in parts.items()])
    for name, part in parts.items():
        records[name] = part.clip(-6e4, 6e4)
    return records


class Teacher:
    """The model is loaded only if the cache lacks a photo."""

    def __init__(self, name: str | None, device: torch.device) -> None:
        self.name, self._device = timm_name(name or DEFAULT_TEACHER), device
        self._size_px = input_px_of(self.name)
        self._folder = cache_folder() / f"embeddings-{CACHE_VERSION}" / f"{self.name}-{self._size_px}px"

    def embed(self, photos: Sequence[Path], grey_bits: int | None) -> np.ndarray:
        files = [self.cache_file(photo, grey_bits) for photo in photos]
        found = distributed.on_rank_zero(lambda: {file.name: _cached(file) for file in files})
        missing = list({f: photo for f, photo in zip(files, photos) if found[f.name] is None}.items())
        title = f"Running {self.name}"
        with progress(None, title, total=len(missing), unit="photo", leave=False, delay=2) as bar:
            for start in range(0, len(missing), SAVED_AT_ONCE):
                some = missing[start : start + SAVED_AT_ONCE]
                for (file, _), embedding in zip(some, self._run([photo for _, photo in some], grey_bits)):
                    found[file.name] = np.array([embedding])
                    if distributed.is_rank_zero():
                        np.save(content := io.BytesIO(), np.array([embedding]))
                        write_whole(file, content.getvalue())
                bar.update(len(some))
        return np.concatenate([found[file.name] for file in files])

    def cache_file(self, photo: Path, grey_bits: int | None) -> Path:
        return self._folder / f"{sha256(photo.read_bytes())[:32]}{f'-{grey_bits}' * bool(grey_bits)}.npy"

    def unload(self) -> None:
        vars(self).pop("_model", None)

    @cached_property
    def _model(self) -> Any:
        return hub_model(self.name, classes=0).to(self._device)

    def _run(self, photos: Sequence[Path], grey_bits: int | None) -> np.ndarray:
        model = self._model
        ours_mean, ours_std, mean, std = (
            torch.tensor(values, device=self._device).view(3, 1, 1)
            for values in (PIXEL_MEAN, PIXEL_STD, model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
        )

        def load(number: int) -> np.ndarray:
            return stretch(load_picture(photos[number], grey_bits), self._size_px)

        def embed(x: Tensor) -> np.ndarray:
            return _embeddings(model, ((x * ours_std + ours_mean) / 255 - mean) / std)

        return outputs(embed, load, len(photos), self._device)


def _embeddings(model: Any, x: Tensor) -> np.ndarray:
    """A small thing, such as a spot on a leaf, shows in the patches' maximum and spread, not their mean."""
    if hasattr(model, "forward_intermediates"):
        last, maps = model.forward_intermediates(x, indices=DETAILED_BLOCKS, norm=True)
        output = model.forward_head(last, pre_logits=True)
    else:
        output, maps = model(x), []
    # A few encoders give a vector for each patch.
    pooled = output.reshape(len(x), -1, output.shape[-1]).mean(1)
    patches = [each.flatten(2) for each in maps]
    details = [part for each in patches for part in (each.mean(2), each.amax(2), each.std(2, correction=0))]
    return as_embeddings(pooled.cpu().numpy(), torch.cat(details or [pooled], 1).cpu().numpy())


def _cached(file: Path) -> np.ndarray | None:
    try:
        return np.load(file)
    except (OSError, ValueError, EOFError):
        return None
