"""Classification, as `train` and `convert` see it."""

from __future__ import annotations

from training.models.network import Network
from training.tasks.classify.classifier import head_of
from training.tasks.classify.dataset import dataset_for
from training.tasks.classify.run import train
from training.tasks.classify.verify import ClassifierReference
from training.tasks.protocol import Task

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
    build=lambda metadata, width, layout, names: Network(metadata.arch, len(metadata.labels), width, layout),
    dataset_for=dataset_for,
    missing=lambda metadata, samples: sorted(set(metadata.labels) - {sample.target for sample in samples}),
    reference=ClassifierReference.of,
    columns={"top1": "top-1", "agreement": "agreement", "unknown": "unknown"},
    derived=lambda network: {"pruned": network.pruned, "head": head_of(network).to_stored()},
)
