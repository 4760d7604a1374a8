"""One training run, from a folder of photos to a checkpoint and its scores."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import torch

from edge.datasets import data_name
from edge.errors import say
from edge.record import Record
from edge.scores import Scores, score
from training.checkpoint import Checkpoint, pretrained_network, save_checkpoint
from training.data import Dataset, read_dataset
from training.device import choose_device
from training.sample import is_synthetic
from training.trainer import Recipe, embed, fit
from training.workspace import default_data, refuse_to_displace_real_model, remember_data


@dataclass(frozen=True)
class TrainSettings:
    arch: str = "smobilenet"
    size_px: int = 160
    seed: int = 0
    recipe: Recipe = field(default_factory=Recipe)


@dataclass(frozen=True)
class Trained:
    path: Path
    record: Record
    data: Dataset
    scores: Scores


def train(given: Path | None, out: Path, settings: TrainSettings) -> Trained:
    root = given or default_data(out)
    synthetic = is_synthetic(root)
    if synthetic:
        refuse_to_displace_real_model(out)
    data = read_dataset(root, settings.size_px, settings.seed)
    say("Classes:    " + ", ".join(f"{label} ({count})" for label, count in data.counts().items()))
    out.mkdir(parents=True, exist_ok=True)
    if given and not synthetic:
        remember_data(out, given)

    device = choose_device()
    say(f"Training {settings.arch} at {settings.size_px} px on {device.type}")
    torch.manual_seed(settings.seed)
    network = pretrained_network(settings.arch, len(data.labels)).to(device)
    fit(network, data, settings.recipe, settings.seed)
    with torch.no_grad():
        logits = network.classifier(embed(network, data.val)).cpu().numpy()

    record = Record(data.labels, settings.size_px, settings.arch, "", data_name(root), synthetic)
    split = {
        role: [[e.photo.path.relative_to(root).as_posix(), e.photo.label] for e in examples]
        for role, examples in (("train", data.train), ("val", data.val))
    }
    path = out / f"{settings.arch}.pt"
    save_checkpoint(Checkpoint(network, record, root.resolve(), split, settings.seed), path)
    return Trained(path, record, data, score(logits, data.targets(data.val), data.labels))
