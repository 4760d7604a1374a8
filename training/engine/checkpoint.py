"""Saving and opening checkpoints."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors

from edge.core.errors import UserError
from edge.core.metadata import FORMAT_VERSION as METADATA_VERSION
from edge.core.metadata import ModelMetadata, require_known_version
from edge.util.files import sha256
from training.engine.resume import DAMAGE_ERRORS, load_whole, saved_bytes
from training.models.network import Backbone, Layout, is_finite
from training.models.pretrained import load_weights

FORMAT_VERSION = 4
# A .pt file stores the metadata, except for what follows from the weights or from conversion.
DERIVED_KEYS = {"checkpoint_hash", "precision", "check", "head", "pruned", "format_version"}
# Makes a task's untrained network from the metadata, the width, the layout and the names of the weights.
Build = Callable[[ModelMetadata, float, Layout | None, Collection[str]], Backbone]


@dataclass(frozen=True)
class Checkpoint:
    network: Backbone
    metadata: ModelMetadata
    # Where the sets of photos were, and [path below the first, target, *boxes] for "train" and for "val".
    data_roots: list[Path] = field(default_factory=list)
    split: dict[str, list[list[Any]]] = field(default_factory=dict)
    seed: int = 0
    # Whether the "val" photos were also trained on, after the score was taken.
    learned_val: bool = False

    def with_metadata(self, **fields: Any) -> Checkpoint:
        return replace(self, metadata=replace(self.metadata, **fields))


def photos_folder(data: Path) -> Path:
    """What the paths of a checkpoint's split start from."""
    return data.parent if data.is_file() else data


def checkpoint_bytes(checkpoint: Checkpoint) -> bytes:
    metadata, network = checkpoint.metadata, checkpoint.network
    if not is_finite(network):
        raise UserError("The weights hold NaN, so this model is not saved. Train again, with another --seed.")
    first, *more = [str(root) for root in checkpoint.data_roots] or [""]
    stored = {
        "format_version": FORMAT_VERSION,
        **{key: value for key, value in metadata.to_stored().items() if key not in DERIVED_KEYS},
        "width": network.width,
        "layout": network.layout._asdict(),
        "data_root": first,
        "more_data_roots": more,
        "learned_val": checkpoint.learned_val,
        "split": checkpoint.split,
        "seed": checkpoint.seed,
        "state_dict": {name: value.cpu() for name, value in network.state_dict().items()},
    }
    return saved_bytes(stored)


def read_checkpoint(path: Path, tasks: Mapping[str, Build]) -> Checkpoint:
    """A .pt from `train`, or a .safetensors of ImageNet weights from `inherit`."""
    with _opened(path) as content:
        if path.suffix == ".safetensors":
            return Checkpoint(*load_weights(content))
        stored, metadata = _unpack(path, content)
        layout = Layout(**stored["layout"]) if stored["format_version"] >= 2 else None
        if metadata.task not in tasks:
            raise UserError(f"{path} is for the task {metadata.task}, which needs a newer smobilenet.")
        network = tasks[metadata.task](metadata, stored["width"], layout, stored["state_dict"])
        network.load_state_dict(stored["state_dict"])
        roots = [Path(root) for root in (stored["data_root"], *stored.get("more_data_roots", []))]
        learned_val = stored.get("learned_val", False)
        return Checkpoint(network.eval(), metadata, roots, stored["split"], stored["seed"], learned_val)


def checkpoint_metadata(path: Path) -> ModelMetadata:
    """What a .pt file says of its model, without building the network."""
    with _opened(path) as content:
        return _unpack(path, content)[1]


@contextmanager
def _opened(path: Path) -> Iterator[bytes]:
    if not path.is_file():
        raise UserError(f"{path} is not a file. Make a checkpoint with `smobilenet train PHOTOS`.")
    content = path.read_bytes()
    try:
        yield content
    except (*DAMAGE_ERRORS, safetensors.SafetensorError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} is damaged, or is not a smobilenet checkpoint. "
            "Copy it again, take an earlier one from runs/, or train again."
        ) from error


def _unpack(path: Path, content: bytes) -> tuple[dict[str, Any], ModelMetadata]:
    stored = load_whole(content)
    require_known_version(stored["format_version"], FORMAT_VERSION, path)
    derived = {"checkpoint_hash": sha256(content), "format_version": METADATA_VERSION}
    return stored, ModelMetadata.from_stored({**stored, **derived})
