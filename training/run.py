"""One training run, from a folder of photos to a checkpoint and its scores."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import torch

from edge.datasets import data_name, digest
from edge.errors import UserError, say
from edge.files import replace_keeping_earlier
from edge.record import Record
from training import team
from training.checkpoint import Checkpoint, checkpoint_bytes, photos_folder, pretrained_network
from training.curves import as_csv, as_plot
from training.data import Dataset, fingerprint, read_dataset
from training.device import choose_device
from training.fastest.search import Effort, search
from training.hub import timm_name
from training.inputs import Inputs
from training.network import Network
from training.report import training_report
from training.resume import Bookmark, start_afresh
from training.sample import is_synthetic
from training.teacher import embed_with, guide
from training.trained import Trained
from training.trainer import Recipe, fit, score_closely
from training.tunable import tunable
from training.unknown import estimate_left_out, rejection_of
from training.workspace import default_data, refuse_to_displace_real_model, remember_data

UNPRUNED_FOLDER = "unpruned"
DIGESTS = 64


@dataclass(frozen=True)
class TrainSettings:
    arch: str = "smobilenet"
    size_px: int = 160
    seed: int = 0
    recipe: Recipe = field(default_factory=Recipe)
    teacher: str | None = None
    fastest: bool = False


def train(given: Path | None, out: Path, settings: TrainSettings, resume: bool) -> Trained:
    if settings.fastest:
        team.refuse_torchrun("train --fastest")
        if settings.arch != "smobilenet":
            raise UserError(f"--fastest prunes S-MobileNet only. Leave out --arch {settings.arch}.")
    teacher = settings.teacher and timm_name(settings.teacher)
    root = given or team.by_leader(lambda: default_data(out))
    synthetic = is_synthetic(root)
    if synthetic:
        refuse_to_displace_real_model(out)
    data = read_dataset(root, settings.size_px, settings.seed)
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
    trial_marks = f"{settings.arch}.fastest-*.resume"
    if not resume and team.is_leader():
        start_afresh(out.glob(trial_marks))
    say(f"Training {settings.arch} at {settings.size_px} px on {device.type}")
    model = tunable(network)
    left_out = estimate_left_out(model, data)
    histories = {settings.arch: fit(model, data, settings.recipe, settings.seed, guidance, bookmark)}

    found = None
    if settings.fastest:
        whole = out / UNPRUNED_FOLDER / path.name
        whole.parent.mkdir(exist_ok=True)
        replace_keeping_earlier(
            {whole: checkpoint_bytes(checkpoint_of(network, root, data, settings.seed)[0])}
        )
        found = search(
            network,
            data,
            _effort(settings.recipe, len(data.train)),
            settings.seed,
            lambda name: Bookmark(out / trial_marks.replace("*", name), job, resume=True),
        )
        network, data = found.chosen.network, replace(data, inputs=Inputs(found.chosen.size_px))
    scored = score_closely(tunable(network), data, data.val)

    checkpoint, val_unknown = checkpoint_of(network, root, data, settings.seed)
    teachers = guidance.val_top1 if guidance else None
    trained = Trained(path, checkpoint.record, data, *scored, val_unknown, left_out, teachers, found)
    if team.is_leader():
        files = {
            path: checkpoint_bytes(checkpoint),
            path.with_suffix(".metrics.csv"): as_csv(histories, ["val_top1"]),
            # Not a PNG, which a later run in the photos' own folder would take for a photo.
            path.with_suffix(".metrics.svg"): as_plot(histories, ["val_top1"], "svg"),
            path.with_suffix(".report.html"): training_report(trained, network, histories[settings.arch]),
        }
        replace_keeping_earlier(files)
        for finished in (bookmark.path, *out.glob(trial_marks)):
            finished.unlink(missing_ok=True)
    return trained


def _effort(recipe: Recipe, photos: int) -> Effort:
    """Asking for fewer epochs than the default shortens the search in proportion."""
    return Effort().times(recipe.steps(photos) / replace(recipe, epochs=None).steps(photos))


def checkpoint_of(network: Network, root: Path, data: Dataset, seed: int) -> tuple[Checkpoint, float]:
    """With the share of the validation photos that it calls unknown."""
    rejection, val_unknown = rejection_of(tunable(network), data)
    record = Record(data.labels, data.inputs.size_px, network.arch, "", data_name(root), is_synthetic(root))
    digests = sorted(digest(photo.path) for photo in data.train[:: math.ceil(len(data.train) / DIGESTS)])
    record = replace(record, pruned=network.pruned, rejection=rejection.to_record(), digests=digests)
    folder = photos_folder(root)

    def name(path: Path) -> str:
        """What came from a zip or a video lies in the cache."""
        return (path.relative_to(folder) if path.is_relative_to(folder) else path.resolve()).as_posix()

    split = {
        role: [[name(photo.path), photo.label] for photo in photos]
        for role, photos in (("train", data.train), ("val", data.val))
    }
    return Checkpoint(network, record, root.resolve(), split, seed), val_unknown
