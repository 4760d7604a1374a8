"""Photos of one shape are all stretched alike. Those of mixed shapes are padded, which distorts none."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.core.errors import UserError
from edge.core.metadata import PAD, InputSpec, ModelMetadata
from edge.imaging.header import header_of
from edge.imaging.preprocessing import covered_shares
from edge.util.files import as_given

# Aspects, which are widths over heights, count as one shape up to this ratio.
SAME_SHAPE = 1.1


def aspects_of(paths: Iterable[Path]) -> dict[Path, float]:
    """Of those that can be read."""
    sizes = {path: header.upright for path in paths if (header := header_of(path))}
    return {path: round(width / height, 3) for path, (width, height) in sizes.items()}


def are_mixed(aspects: Collection[float]) -> bool:
    return bool(aspects) and max(aspects) > SAME_SHAPE * min(aspects)


def input_for(metadata: ModelMetadata, good: Iterable[Path]) -> InputSpec:
    """With which this model learns these photos. One that has a memory must keep its own."""
    spec, aspects = metadata.input, aspects_of(good)
    if not metadata.memory:
        return replace(spec, resize=PAD) if are_mixed(aspects.values()) else spec
    known = metadata.memory["aspects"]
    for path, aspect in aspects.items():
        if known and spec.resize != PAD and not known[0] / SAME_SHAPE <= aspect <= known[1] * SAME_SHAPE:
            raise UserError(
                f"{as_given(path)} has another shape than the photos that this model learned, and would be "
                "distorted. Crop it as they were, or give all the photos to `train` or to `teach "
                "pretrained-anomaly`."
            )
    return spec


def covered_by(spec: InputSpec, paths: Sequence[Path]) -> list[tuple[float, float]]:
    """The shares of the input's width and height that each photo fills."""
    aspects = aspects_of(paths) if spec.resize == PAD else {}
    return [covered_shares(aspects[path], spec) if path in aspects else (1, 1) for path in paths]


def on_picture(scores: np.ndarray, covered: tuple[float, float]) -> np.ndarray:
    """A map without its padding, whose scores go to the nearest cells of the picture."""
    for axis, share in enumerate(covered[::-1]):
        side = scores.shape[axis]
        if margin := min(round(side * (1 - share) / 2), (side - 1) // 2):
            scores = np.maximum.reduceat(scores, [0, *range(margin + 1, side - margin)], axis)
    return scores


def spread_out(patches: np.ndarray, covered: tuple[float, float]) -> np.ndarray:
    """The picture's own patches, interpolated over the whole grid. Padding makes different parts alike."""
    for axis, share in enumerate(covered[::-1]):
        if share < 1:
            last = patches.shape[axis] - 1
            # A patch is two cells wide, and the outermost must lie inside the picture.
            reach = max(share * (last + 2) - 2, 0) / 2
            places = np.linspace(last / 2 - reach, last / 2 + reach, last + 1)
            weights = np.maximum(1 - abs(places[:, None] - np.arange(last + 1)), 0).astype(np.float32)
            patches = np.moveaxis(np.tensordot(weights, patches, (1, axis)), 0, axis)
    return patches
