"""Comparing two runtimes' outputs, for the tasks whose outputs are maps of logits."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np


def map_deviation(got: Mapping[str, np.ndarray], wanted: Mapping[str, np.ndarray]) -> float:
    """The largest root-mean-square error of any map, relative to its spread where that exceeds 1."""
    errors = [np.sqrt(np.square(got[n] - wanted[n]).mean() / max(wanted[n].var(), 1)) for n in wanted]
    return float(max(errors)) if np.isfinite(errors).all() else math.inf
