"""What a trained network is saved with: its metadata, and where its photos were."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError
from edge.core.metadata import InputSpec, ModelMetadata
from edge.data import Sample
from edge.data.names import data_name
from edge.data.provenance import with_training_photos
from training.data.dataset import Dataset
from training.data.synthetic import is_synthetic
from training.engine import distributed
from training.engine.checkpoint import Checkpoint, checkpoint_metadata, photos_folder
from training.models.network import Backbone


def describe(
    network: Backbone,
    data: Dataset,
    roots: Sequence[Path],
    seed: int,
    path: Path,
    model_labelled: Sequence[Sample] = (),
) -> Checkpoint:
    """`path` is where the checkpoint will go, in place of one that may be this model's predecessor."""
    trained_on, synthetic = " + ".join(map(data_name, roots)), all(map(is_synthetic, roots))
    spec, grey_bits = InputSpec(*data.inputs.size), data.inputs.grey_bits
    bare = ModelMetadata(data.labels, spec, network.arch, "", trained_on, synthetic, grey_bits=grey_bits)
    earlier, folder, learned = None, photos_folder(roots[0]), [photo.path for photo in data.learned]
    with contextlib.suppress(UserError):
        earlier = checkpoint_metadata(path)
    more = [photo.path for photo in model_labelled]
    metadata = distributed.on_rank_zero(lambda: with_training_photos(bare, learned, earlier, more))

    def name(path: Path) -> str:
        """What came from an archive, a video or a further set lies elsewhere."""
        return (path.relative_to(folder) if path.is_relative_to(folder) else path.resolve()).as_posix()

    split = {
        role: [[name(p.path), p.target, *(list(box[:-1]) for box in p.boxes)] for p in getattr(data, role)]
        for role in ("train", "val")
    }
    if model_labelled:
        split["model_labelled"] = [[name(photo.path), photo.target] for photo in model_labelled]
    return Checkpoint(network, metadata, [root.resolve() for root in roots], split, seed, data.set_aside)
