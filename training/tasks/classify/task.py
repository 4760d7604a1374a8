"""Classification, as `train` and `convert` see it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.data.names import as_spelt_in
from training.models.network import Layout, Network
from training.tasks.classify.classifier import head_of
from training.tasks.classify.dataset import ClassDataset, read_dataset
from training.tasks.classify.run import train
from training.tasks.classify.verify import ClassifierReference
from training.tasks.protocol import Task


def _restore(
    metadata: ModelMetadata, width: float, layout: Layout | None, weights: dict[str, Any]
) -> tuple[Network, ModelMetadata]:
    network = Network(metadata.arch, len(metadata.labels), width, layout)
    network.load_state_dict(weights)
    return network, replace(metadata, pruned=network.pruned, head=head_of(network).to_stored())


def _dataset_for(metadata: ModelMetadata, roots: Sequence[Path], seed: int) -> ClassDataset:
    data = read_dataset(roots, metadata.input.side_px, seed)
    spelling = dict(zip(as_spelt_in(data.labels, metadata.labels), metadata.labels))
    if sorted(spelling) != data.labels:
        raise UserError(
            f"{roots[0]} has the classes {', '.join(data.labels)}, but the checkpoint's are "
            f"{', '.join(metadata.labels)}. Name photos of those with --data."
        )
    train, val = ([p._replace(target=spelling[p.target]) for p in part] for part in (data.train, data.val))
    return replace(data, train=train, val=val, labels=metadata.labels)


CLASSIFY = Task(
    fits=lambda roots: True,
    options=(
        "--fastest",
        "--teacher",
        "--unlabelled",
        "--epochs",
        "--epochs 0",
        "--grey",
        "--arch mobilenetv2",
        "--stem paper",
    ),
    train=train,
    restore=_restore,
    dataset_for=_dataset_for,
    missing=lambda metadata, samples: sorted(set(metadata.labels) - {sample.target for sample in samples}),
    reference=ClassifierReference.of,
    columns={"top1": "top-1", "agreement": "agreement", "unknown": "unknown"},
)
