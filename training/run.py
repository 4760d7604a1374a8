"""One training run, from a folder of photos to a checkpoint and its scores."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from edge.datasets import data_name
from edge.errors import say
from edge.files import replace_keeping_earlier
from edge.record import Record
from edge.scores import Scores
from training import team
from training.checkpoint import Checkpoint, checkpoint_bytes, pretrained_network
from training.curves import as_csv, as_plot
from training.data import Dataset, fingerprint, read_dataset
from training.device import choose_device
from training.hub import timm_name
from training.network import Network
from training.resume import Bookmark
from training.sample import is_synthetic
from training.teacher import embed_with, guide
from training.trainer import Recipe, fit, score_photos
from training.tunable import tunable
from training.workspace import default_data, refuse_to_displace_real_model, remember_data


@dataclass(frozen=True)
class TrainSettings:
    arch: str = "smobilenet"
    size_px: int = 160
    seed: int = 0
    recipe: Recipe = field(default_factory=Recipe)
    teacher: str | None = None


@dataclass(frozen=True)
class Trained:
    path: Path
    record: Record
    data: Dataset
    scores: Scores
    teacher_val_top1: float | None


def train(given: Path | None, out: Path, settings: TrainSettings, resume: bool) -> Trained:
    teacher = settings.teacher and timm_name(settings.teacher)
    root = given or team.by_leader(lambda: default_data(out))
    synthetic = is_synthetic(root)
    if synthetic:
        refuse_to_displace_real_model(out)
    data = read_dataset(root, settings.size_px, settings.seed)
    say("Classes:    " + ", ".join(f"{label} ({count})" for label, count in data.counts().items()))
    out.mkdir(parents=True, exist_ok=True)
    if given and not synthetic and team.is_leader():
        remember_data(out, given)

    device = choose_device()
    torch.manual_seed(settings.seed)
    network = pretrained_network(settings.arch, len(data.labels)).to(device)
    guidance = None
    if teacher:
        guidance = guide(embed_with(teacher, data.train + data.val, device), data)
    path = out / f"{settings.arch}.pt"
    job = {
        "photos": fingerprint(data.train),
        "size": settings.size_px,
        "seed": settings.seed,
        "teacher": teacher,
        **asdict(settings.recipe),
    }
    bookmark = Bookmark(path.with_suffix(".resume"), job, resume)
    say(f"Training {settings.arch} at {settings.size_px} px on {device.type}")
    model = tunable(network)
    histories = {settings.arch: fit(model, data, settings.recipe, settings.seed, guidance, bookmark)}
    scores = score_photos(model, data, data.val)

    checkpoint = checkpoint_of(network, root, data, settings.seed)
    if team.is_leader():
        files = {
            path: checkpoint_bytes(checkpoint),
            path.with_suffix(".metrics.csv"): as_csv(histories, ["val_top1"]),
            # Not a PNG, which a later run in the photos' own folder would take for a photo.
            path.with_suffix(".metrics.svg"): as_plot(histories, ["val_top1"], "svg"),
        }
        replace_keeping_earlier(files)
        bookmark.path.unlink(missing_ok=True)
    return Trained(path, checkpoint.record, data, scores, guidance.val_top1 if guidance else None)


def checkpoint_of(network: Network, root: Path, data: Dataset, seed: int) -> Checkpoint:
    record = Record(data.labels, data.inputs.size_px, network.arch, "", data_name(root), is_synthetic(root))
    split = {
        role: [[photo.path.relative_to(root).as_posix(), photo.label] for photo in photos]
        for role, photos in (("train", data.train), ("val", data.val))
    }
    return Checkpoint(network, record, root.resolve(), split, seed)
