"""Both steps of inheriting, from folders of photos to a weights file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from edge.core.errors import UserError
from edge.data import Sample, Skipped
from edge.imaging.loading import find_pictures, load_picture
from edge.imaging.preprocessing import stretch
from edge.util.files import replace_keeping_earlier, sha256
from training.data.dataset import readable
from training.engine.curves import curve_files
from training.engine.device import choose_device
from training.engine.loop import Row
from training.engine.resume import ResumeState
from training.experiments.inherit.distil import DISTILLING, FUSING, REFINING, distil
from training.experiments.inherit.stages import fit_stages
from training.experiments.inherit.stem import fit_stem
from training.models.baseline import pretrained_mobilenetv2
from training.models.network import Network, whole_layout
from training.models.pretrained import IMAGENET_SIZE_PX, pretrained_network, weights_bytes
from training.tasks.classify.evaluation import top_five

MIN_PHOTOS = 20
MOST_SET_ASIDE = 600
SCORES = {"agreement": "agreement with the teacher"}


@dataclass(frozen=True)
class InheritSettings:
    stem: str
    stage_steps: int
    distil_steps: int
    refine_steps: int
    seed: int


def inherit(folders: Sequence[Path], weights: Path, settings: InheritSettings) -> float:
    """Writes the weights. Gives their agreement with the teacher on the photos set aside."""
    set_aside, photos = _split([path for folder in folders for path in find_pictures(folder)], settings.seed)
    torch.manual_seed(settings.seed)
    device = choose_device()
    teacher = pretrained_mobilenetv2().to(device).requires_grad_(False)
    weights.parent.mkdir(parents=True, exist_ok=True)
    job = sha256(ascii((settings, [path.name for path in photos])).encode())[:12]
    rounds = {DISTILLING: settings.distil_steps, REFINING: settings.refine_steps}
    if settings.stem == "fused":
        rounds = {FUSING: settings.distil_steps}
    resume_states = {
        plan: ResumeState(weights.with_name(f"{job}.{plan.title}.resume"), {}, True) for plan in rounds
    }
    rng = np.random.default_rng(settings.seed)
    if any(resume_state.path.exists() for resume_state in resume_states.values()):
        student = Network(layout=whole_layout("smobilenet", stem=settings.stem)).to(device)
    elif settings.stem == "fused":
        paper = pretrained_network("smobilenet", 1000).to(device)
        torch.manual_seed(settings.seed)  # Loading draws random numbers only the first time.
        student = fit_stem(paper, photos, settings.stage_steps, rng)
    else:
        student = fit_stages(teacher, photos, settings.stage_steps, rng)

    def load(number: int) -> np.ndarray:
        return stretch(load_picture(set_aside[number]), IMAGENET_SIZE_PX)

    def best(network: Network) -> np.ndarray:
        return top_five(network, load, len(set_aside))[:, 0]

    wanted = best(teacher)

    def measure() -> Row:
        return {"agreement": float((best(student) == wanted).mean())}

    histories = {
        plan.title: distil(student, teacher, photos, plan, steps, settings.seed, measure, resume_states[plan])
        for plan, steps in rounds.items()
    }
    replace_keeping_earlier({weights: weights_bytes(student), **curve_files(weights, histories, SCORES)})
    for resume_state in resume_states.values():
        resume_state.path.unlink()
    return [*histories.values()][-1][-1]["agreement"]


def _split(paths: Sequence[Path], seed: int) -> tuple[list[Path], list[Path]]:
    """One photo in 20 is set aside. A photo named twice stays on one side, and trains twice as often."""
    distinct = [Sample(path, "") for path in dict.fromkeys(paths)]
    good = [photo.path for photo in readable(distinct, load_picture, Skipped())]
    if len(good) < MIN_PHOTOS:
        raise UserError(f"Found only {len(good)} photos. Inheriting needs thousands of varied ones.")
    chosen = np.random.default_rng(seed).permutation(len(good))[: min(len(good) // 20, MOST_SET_ASIDE)]
    set_aside = [good[index] for index in chosen]
    training = set(good) - set(set_aside)
    return set_aside, [path for path in paths if path in training]
