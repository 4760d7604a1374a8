"""The reference picture and outputs, by which a model is verified when it is opened."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from edge.core.metadata import InputSpec

# The largest `deviation` that rounding at each precision explains.
DEVIATION_LIMITS = {"float32": 0.02, "float16": 0.08, "int8": 0.35}


def reference_picture(spec: InputSpec) -> np.ndarray:
    """A fixed drawing. Model files store their outputs for it, so it must never change."""
    y, x = np.indices((spec.height, spec.width)) * 256 // np.array([spec.height, spec.width])[:, None, None]
    picture = np.stack([40 + x // 2, 60 + y // 2, 200 - (x + y) // 4], axis=-1)
    picture[(y > 170) & ((x + y) // 12 % 2 == 0)] = (50, 120, 40)
    picture[(abs(x - 185) < 35) & (abs(y - 120) < 70)] = (230, 220, 190)
    picture[(x - 90) ** 2 + (y - 100) ** 2 < 55**2] = (210, 50, 40)
    picture[(x - 75) ** 2 + (y - 85) ** 2 < 14**2] = (20, 20, 30)
    return picture.astype(np.uint8)


def sampled(outputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Of a map only every fourth row and column, which keeps the metadata small."""
    return {name: values[::4, ::4] if values.ndim == 3 else values for name, values in outputs.items()}


def reference_outputs(outputs: Mapping[str, np.ndarray]) -> dict[str, list[float]]:
    """A model's outputs for the reference picture, as its metadata stores them."""
    return {name: values.astype(float).round(4).tolist() for name, values in sampled(outputs).items()}
