"""The ImageNet weights that training starts from, and their file format."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import cache
from pathlib import Path

import safetensors.torch
from torch import nn

from edge.core.errors import UserError
from edge.core.metadata import InputSpec, ModelMetadata
from edge.core.pretrained import PRETRAINED_FOLDER, imagenet_names
from edge.util.files import sha256
from training.models.baseline import pretrained_mobilenetv2
from training.models.network import Backbone, Network, T, whole_layout

FORMAT_VERSION = 1
WEIGHTS_NAMES = {"paper": "smobilenet.safetensors", "fused": "smobilenet-fused.safetensors"}
SHIPPED_WEIGHTS = {stem: PRETRAINED_FOLDER / name for stem, name in WEIGHTS_NAMES.items()}
IMAGENET_SIZE_PX = 224


def load_weights(content: bytes) -> tuple[Network, ModelMetadata]:
    weights = safetensors.torch.load(content)
    stem = "paper" if any(name.startswith("stages.0.") for name in weights) else "fused"
    network = Network(layout=whole_layout("smobilenet", stem=stem))
    network.load_state_dict(weights)
    labels, spec = list(imagenet_names().values()), InputSpec.square(IMAGENET_SIZE_PX)
    return network.eval(), ModelMetadata(labels, spec, network.arch, sha256(content), "ImageNet", False)


def weights_bytes(network: Backbone) -> bytes:
    halved = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    return safetensors.torch.save(halved, {"format_version": str(FORMAT_VERSION)})


def shipped(path: Path, load: Callable[[bytes], T]) -> T:
    try:
        return load(path.read_bytes())
    except (OSError, safetensors.SafetensorError) as error:
        raise UserError(f"{path} is missing or damaged. Install smobilenet again.") from error


@cache
def shipped_network(stem: str = "paper") -> Network:
    """It is shared, so copy it before changing it."""
    return shipped(SHIPPED_WEIGHTS[stem], load_weights)[0]


def pretrained_network(arch: str, classes: int, stem: str = "paper") -> Network:
    """With ImageNet's weights, and a fresh classifier unless there are 1,000 classes."""
    network = pretrained_mobilenetv2() if arch == "mobilenetv2" else copy.deepcopy(shipped_network(stem))
    if classes != network.classifier.out_features:
        network.classifier = nn.Linear(network.classifier.in_features, classes)
    return network
