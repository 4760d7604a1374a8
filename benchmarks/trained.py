"""Models that were trained and converted as a user would, and are kept so that benchmarks can share them."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

import torch

from benchmarks import smobilenet
from edge.data import Skipped
from edge.data.find import find_dataset
from edge.util.files import sha256
from training.data.dataset import fingerprint
from training.models.pretrained import SHIPPED_WEIGHTS

WORK = Path("bench")


def work_folder(root: Path, work: Path = WORK) -> Path:
    return work / f"{root.name}-{fingerprint(find_dataset(root, Skipped())['train'].photos)[:8]}"


def model_folder(root: Path, name: str, work: Path = WORK) -> Path:
    return work_folder(root, work) / f"{name}-{sha256(SHIPPED_WEIGHTS['fused'].read_bytes())[:8]}"


def trained(data: Path | list[Path], out: Path, *options: object) -> Path:
    """`train.json` holds what the command printed, and what it took."""
    if not (out / "train.json").exists():
        resumed, start_s = any(out.glob("*.resume")), time.monotonic()
        before = os.times()
        sets = data if isinstance(data, list) else [data]
        printed = smobilenet("train", *sets, "--out", out, "--resume", *options)
        took = {
            "seconds": None if resumed else time.monotonic() - start_s,
            "cpu_seconds": None if resumed else sum(os.times()[2:4]) - sum(before[2:4]),
            "threads": torch.get_num_threads(),
        }
        (out / "train.json").write_text(json.dumps({**printed, **took}))
    if not (out / "smobilenet.tflite").exists():
        smobilenet("convert", out / "smobilenet.pt")
    return out


def classifier(root: Path, seed: int, *options: str, work: Path = WORK) -> Path:
    out = model_folder(root, f"seed{seed}{''.join(options)}", work)
    return trained(root, out, "--seed", seed, *options)
