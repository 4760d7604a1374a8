"""The whole experiment, and its results."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.core.metadata import InputSpec, ModelMetadata
from edge.util.files import replace_keeping_earlier
from edge.util.paired import Difference, paired_difference
from training.engine import distributed
from training.engine.checkpoint import Checkpoint, checkpoint_bytes
from training.engine.device import choose_device, describe
from training.engine.loop import Row
from training.engine.resume import start_afresh
from training.experiments.reproduce.photos import downloaded, open_splits
from training.experiments.reproduce.protocols import Protocol
from training.experiments.reproduce.scratch import Run, train_from_scratch
from training.models.network import REPEATED_BLOCK
from training.models.summary import count


@dataclass(frozen=True)
class NetworkResult:
    top1: float
    top5: float
    top1_by_seed: list[float]
    parameters: int
    macs: int
    train_seconds: float


@dataclass(frozen=True)
class Results:
    dataset: str
    classes: int
    train_photos: int
    test_photos: int
    schedule: Protocol
    seeds: int
    hardware: str
    networks: dict[str, NetworkResult]
    # S-MobileNet's score less MobileNetV2's.
    top1_difference: Difference
    top5_difference: Difference


@dataclass(frozen=True)
class Experiment:
    results: Results
    histories: dict[str, list[Row]]
    # Of the last seed: S-MobileNet, then MobileNetV2.
    checkpoints: list[Checkpoint]


def reproduce(
    dataset: str, root: Path | None, out: Path, protocol: Protocol, seeds: int, resume: bool
) -> Experiment:
    train, test = open_splits(dataset, root or downloaded(dataset), protocol)
    out.mkdir(parents=True, exist_ok=True)
    if not resume:
        distributed.on_rank_zero(lambda: start_afresh(out.glob(f"{dataset}-*.resume")))
    device = choose_device()
    runs: dict[str, list[Run]] = {arch: [] for arch in REPEATED_BLOCK}
    checkpoints = {}
    for seed in range(seeds):
        for arch in runs:
            path = out / f"{dataset}-{arch}-seed{seed}.pt"
            resume_state = path.with_suffix(".resume")
            run = train_from_scratch(arch, train, test, protocol, seed, device, resume_state)
            runs[arch].append(run)
            metadata = ModelMetadata(
                list(train.labels), InputSpec.square(protocol.size_px), arch, "", dataset, False
            )
            checkpoints[arch] = Checkpoint(run.network, metadata, seed=seed)
            if distributed.is_rank_zero():
                replace_keeping_earlier({path: checkpoint_bytes(checkpoints[arch])})

    results = Results(
        dataset=dataset,
        classes=len(train.labels),
        train_photos=len(train),
        test_photos=len(test),
        schedule=protocol,
        seeds=seeds,
        hardware=describe(device),
        networks={arch: _result(its_runs, protocol) for arch, its_runs in runs.items()},
        top1_difference=paired_difference(*(np.stack([run.top1 for run in r]) for r in runs.values())),
        top5_difference=paired_difference(*(np.stack([run.top5 for run in r]) for r in runs.values())),
    )
    histories = {f"{arch} seed {seed}": runs[arch][seed].history for arch in runs for seed in range(seeds)}
    return Experiment(results, histories, list(checkpoints.values()))


def _result(runs: list[Run], protocol: Protocol) -> NetworkResult:
    return NetworkResult(
        top1=float(np.mean([run.top1 for run in runs])),
        top5=float(np.mean([run.top5 for run in runs])),
        top1_by_seed=[float(run.top1.mean()) for run in runs],
        train_seconds=round(float(np.mean([run.history[-1]["seconds"] for run in runs]))),
        **count(runs[0].network, protocol.size_px),
    )
