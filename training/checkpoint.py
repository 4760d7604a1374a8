"""Checkpoints, and the ImageNet weights that training starts from."""

from __future__ import annotations

import io
import pickle
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch
import torch

from edge.errors import UserError
from edge.files import sha256
from edge.imagenet import PRETRAINED_FOLDER, imagenet_names
from edge.reading import Head
from edge.record import Record, require_known_version
from training.baseline import pretrained_mobilenetv2
from training.network import Layout, Network
from training.resume import load_whole

FORMAT_VERSION, WEIGHTS_VERSION = 2, 1
SHIPPED_WEIGHTS = PRETRAINED_FOLDER / "smobilenet.safetensors"
IMAGENET_SIZE_PX = 224
# The part of the model record that a .pt file stores.
RECORD_KEYS = ("arch", "labels", "size_px", "resize", "trained_on", "synthetic", "rejection", "digests")


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    record: Record
    # Where the photos were, and [path below that, label] for those of "train" and of "val".
    data_root: Path | None = None
    split: dict[str, list[list[str]]] = field(default_factory=dict)
    seed: int = 0


def head_of(network: Network) -> Head:
    weight, bias = (parameter.detach().cpu().numpy() for parameter in network.classifier.parameters())
    return Head(weight, bias, taught=[])


def photos_folder(data: Path) -> Path:
    """What the paths of a checkpoint's split start from."""
    return data.parent if data.is_file() else data


def checkpoint_bytes(checkpoint: Checkpoint) -> bytes:
    record, network = checkpoint.record, checkpoint.network
    stored = {
        "format_version": FORMAT_VERSION,
        **{key: getattr(record, key) for key in RECORD_KEYS},
        "width": network.width,
        "layout": network.layout._asdict(),
        "data_root": str(checkpoint.data_root),
        "split": checkpoint.split,
        "seed": checkpoint.seed,
        "state_dict": {name: value.cpu() for name, value in network.state_dict().items()},
    }
    buffer = io.BytesIO()
    torch.save(stored, buffer)
    return buffer.getvalue()


def load_checkpoint(path: Path) -> Checkpoint:
    """A .pt from `train`, or a .safetensors of ImageNet weights from `inherit`."""
    if not path.is_file():
        raise UserError(f"{path} is not a file. Make a checkpoint with `smobilenet train PHOTOS`.")
    content = path.read_bytes()
    try:
        return _from_weights(content) if path.suffix == ".safetensors" else _from_pt(path, content)
    except (
        pickle.UnpicklingError, safetensors.SafetensorError, zipfile.BadZipFile,
        EOFError, OSError, LookupError, RuntimeError, TypeError, ValueError,
    ) as error:  # fmt: skip
        raise UserError(
            f"{path} is damaged, or is not a smobilenet checkpoint. "
            "Copy it again, take an earlier one from runs/, or train again."
        ) from error


def _from_pt(path: Path, content: bytes) -> Checkpoint:
    stored = load_whole(content)
    require_known_version(stored["format_version"], FORMAT_VERSION, path)
    layout = Layout(**stored["layout"]) if stored["format_version"] >= 2 else None
    network = Network(stored["arch"], len(stored["labels"]), stored["width"], layout)
    network.load_state_dict(stored["state_dict"])
    described = {key: stored[key] for key in RECORD_KEYS if key in stored}
    head = head_of(network)
    record = Record(
        checkpoint_hash=sha256(content), pruned=network.pruned, head=head.to_record(), **described
    )
    return Checkpoint(network.eval(), record, Path(stored["data_root"]), stored["split"], stored["seed"])


def _from_weights(content: bytes) -> Checkpoint:
    network = Network()
    network.load_state_dict(safetensors.torch.load(content))
    labels = list(imagenet_names().values())
    record = Record(labels, IMAGENET_SIZE_PX, network.arch, sha256(content), "ImageNet", False)
    return Checkpoint(network.eval(), record)


def weights_bytes(network: Network) -> bytes:
    halved = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    metadata = {"format_version": str(WEIGHTS_VERSION)}
    return safetensors.torch.save(halved, metadata)


def pretrained_network(arch: str, classes: int) -> Network:
    """With ImageNet's weights, and a fresh classifier unless there are 1,000 classes."""
    network = pretrained_mobilenetv2() if arch == "mobilenetv2" else load_checkpoint(SHIPPED_WEIGHTS).network
    if classes != network.classifier.out_features:
        network.classifier = torch.nn.Linear(network.classifier.in_features, classes)
    return network
