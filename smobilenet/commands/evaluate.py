"""Score a model on labelled photos: the test folder if there is one."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from PIL import Image

from edge.app.camera_options import add_thresholds, thresholds
from edge.app.model_options import add_model_options, model_options
from edge.core.errors import UserError, say
from edge.core.frame import ModelInput
from edge.core.results import Prediction
from edge.data import Sample, Skipped, load_photos
from edge.data.names import data_name, role_of
from edge.data.provenance import has_learned
from edge.imaging.preprocessing import preprocess
from edge.util.command import MODEL_HELP, report
from smobilenet.models import open_for_scoring

# A stray duplicate among many photos does not move the score. Of a large set, the model knows only a sample.
STRAY_SHARE, STRAY_DUPLICATES = 0.005, 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="labelled photos, in any form that `train` takes"
    )
    add_thresholds(parser)
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> int:
    skipped = Skipped()
    notes: list[str] = []
    learned: list[bool] = []

    def prepare(path: Path, picture: Image.Image) -> tuple[ModelInput, bool]:
        return preprocess(picture, metadata.input), has_learned(metadata, path, picture)

    def predicted() -> Iterator[tuple[Sample, Prediction]]:
        for photo, (model_input, known) in load_photos(photos, skipped, metadata.grey_bits, prepare):
            learned.append(known)
            yield photo, model.predict_from(model_input, thresholds(arguments))
        if not learned:
            raise UserError(f"No picture in {origin} can be read. Save them again as JPEG or PNG.")

    with closing(open_for_scoring(arguments.model, notes, model_options(arguments))) as model:
        metadata = model.metadata
        parts = model.task.find(arguments.data, skipped, metadata.labels)
        role = next(role for role in ("test", "val", "train") if role in parts)
        photos, origin = parts[role]
        say("\n".join([f"Scoring {model.path} on {model.runtime}, with {origin}", *notes]))
        scores, lines = model.task.score(metadata, photos, predicted())
    ours = metadata.trained_on in (data_name(arguments.data), data_name(arguments.data).rpartition("/")[0])
    seen = ours and role == "train" and role_of(arguments.data.resolve().name) in (None, "train")
    if metadata.photos or metadata.digests:
        # Format 2 knows so few of its photos that each one counts.
        seen = sum(learned) > (min(STRAY_SHARE * len(learned), STRAY_DUPLICATES) if metadata.photos else 0)
    chose = ours and metadata.pruned and "val" in (role, role_of(arguments.data.resolve().name))
    lines += ["These seem to include training photos, which makes the score too good. Use new ones."] * seen
    lines += ["These photos also selected the pruned network, which flatters it a little."] * chose
    extra = {
        "runtime": model.runtime,
        "looks_like_training_photos": seen,
        "chose_model": chose,
        "synthetic": metadata.synthetic,
        "skipped": skipped.files,
        "ignored": skipped.ignored,
    }
    report(arguments, {**scores, **extra}, "\n".join(lines))
    return 0
