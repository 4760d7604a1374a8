"""One run, from good photos to a checkpoint and a report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.torch

from edge.core.metadata import PAD
from edge.core.pretrained import ANOMALY_FOLDER
from edge.data import Sample
from edge.imaging.loading import load_picture
from edge.imaging.preprocessing import preprocess
from edge.tasks.anomaly.learning import learn
from edge.tasks.anomaly.memory import FEATURES, GOOD
from edge.tasks.anomaly.shapes import input_for
from edge.util.files import keep_in_runs, replace_keeping_earlier
from training.data.dataset import Dataset
from training.data.workspace import remember_data
from training.engine import distributed
from training.engine.checkpoint import Checkpoint
from training.engine.progress import progress
from training.engine.torch_backend import batched_outputs
from training.models.extractor import FeatureExtractor
from training.models.network import whole_layout
from training.models.pretrained import shipped
from training.tasks.anomaly.dataset import read_dataset
from training.tasks.anomaly.report import training_report
from training.tasks.describe import describe
from training.tasks.protocol import Summary, TrainSettings

PHOTOS_AT_ONCE = 4
# Good photos that `convert` compares its files on.
VERIFIED_PHOTOS = 100


def pretrained_extractor() -> FeatureExtractor:
    """A detector's backbone, whose features show small defects better than the classifier's."""
    network = FeatureExtractor("smobilenet", whole_layout("smobilenet", stem="fused"))
    network.load_state_dict(shipped(ANOMALY_FOLDER / "smobilenet.safetensors", safetensors.torch.load))
    return network.eval()


def train(roots: Sequence[Path], out: Path, settings: TrainSettings) -> Summary:
    data, path = read_dataset(roots, settings.size_px), out / f"{settings.arch}.pt"
    saved = describe(pretrained_extractor(), for_converting(data), roots, settings.seed, path)
    spec = input_for(saved.metadata, (photo.path for photo in data.train))
    saved = saved.with_metadata(task="anomaly", outputs=[FEATURES], input=spec)
    features = _features(saved, data)
    unseen = [features.pop(photo) for photo in data.val if photo.target == GOOD]

    def run(pixels: np.ndarray) -> dict[str, np.ndarray]:
        return {FEATURES: batched_outputs(saved, [pixels])[FEATURES][0]}

    learned = learn(features, settings.false_alarms, saved.metadata, run)
    saved = replace(saved.with_metadata(memory=learned.memory.to_stored()), learned_val=True)
    report = training_report(data, learned, unseen)
    if distributed.is_rank_zero():
        out.mkdir(parents=True, exist_ok=True)
        remember_data(out, settings.data or roots)
        replace_keeping_earlier(report.files(path, saved))
        if curves := sorted(out.glob(f"{path.stem}.metrics.*")):
            keep_in_runs(curves)
            for earlier in curves:
                earlier.unlink()
    return report.summary(path, saved)


def for_converting(data: Dataset) -> Dataset:
    """No good photo stays held out, so some of those that were learned verify the converted files."""
    return replace(data, val=data.val + data.train[:: 1 + len(data.train) // VERIFIED_PHOTOS])


def _features(checkpoint: Checkpoint, data: Dataset) -> dict[Sample, np.ndarray]:
    photos, spec = data.train + data.val, checkpoint.metadata.input

    def pixels(path: Path) -> np.ndarray:
        if spec.resize == PAD:
            return preprocess(load_picture(path, data.inputs.grey_bits), spec).pixels
        return data.inputs.plain(path)

    features: dict[Sample, np.ndarray] = {}
    for start in progress(
        range(0, len(photos), PHOTOS_AT_ONCE), "Looking", unit="batch", leave=False, delay=2
    ):
        some = photos[start : start + PHOTOS_AT_ONCE]
        got = batched_outputs(checkpoint, [pixels(photo.path) for photo in some])
        features.update(zip(some, got[FEATURES].astype(np.float16)))
    return features
