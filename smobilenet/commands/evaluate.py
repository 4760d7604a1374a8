"""Score a model on labelled photos: the test folder if there is one."""

from __future__ import annotations

import argparse
from contextlib import ExitStack, closing
from pathlib import Path

from edge.app.camera_options import add_thresholds, thresholds
from edge.app.model_options import add_model_options, model_options
from edge.core.errors import say
from edge.data import Skipped, Tentative
from edge.data.fetched import is_model_drawn, labelled_only
from edge.data.names import data_name, role_of
from edge.util.command import MODEL_HELP, report
from smobilenet.models import open_for_scoring
from smobilenet.scoring import Scoring, compare, require_one_task

# A stray duplicate among many photos does not move the score. Of a large set, the model knows only a sample.
STRAY_SHARE, STRAY_DUPLICATES = 0.005, 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="labelled photos, in any form that `train` takes"
    )
    parser.add_argument(
        "--against", metavar="OLD", help="say whether MODEL is better than this model, and on which photos"
    )
    add_thresholds(parser)
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> int:
    skipped, options = Skipped(), model_options(arguments)
    names = [name for name in (arguments.model, arguments.against) if name is not None]
    notes: list[str] = []
    with ExitStack() as stack:
        models = [stack.enter_context(closing(open_for_scoring(name, notes, options))) for name in names]
        require_one_task(models)
        model, metadata = models[0], models[0].metadata
        model.require_fit(thresholds(arguments))
        labels = list(dict.fromkeys(label for each in models for label in each.metadata.labels))
        (data,) = labelled_only([arguments.data])
        parts = model.task.find(data, skipped, labels)
        role = next(role for role in ("test", "val", "train") if role in parts)
        scored = " and ".join(f"{each.path} on {each.runtime}" for each in models)
        say("\n".join([f"Scoring {scored}, with {parts[role].origin}", *notes]))
        new, *old = (Scoring(each, parts[role], thresholds(arguments), len(models) > 1) for each in models)
        scores, lines = new.run(skipped)
        for each in old:
            each.run(Tentative())
    ours = metadata.trained_on in (data_name(arguments.data), data_name(arguments.data).rpartition("/")[0])
    seen = ours and role == "train" and role_of(arguments.data.resolve().name) in (None, "train")
    if metadata.photos or metadata.digests:
        # Format 2 knows so few of its photos that each one counts.
        seen = len(new.learned) > (min(STRAY_SHARE * new.count, STRAY_DUPLICATES) if metadata.photos else 0)
    tuned = metadata.pruned or metadata.cascade is not None
    chose = ours and tuned and "val" in (role, role_of(arguments.data.resolve().name))
    lines += ["These seem to include training photos, which makes the score too good. Use new ones."] * seen
    lines += ["These photos also set how much time the model saves, which flatters it a little."] * chose
    extra = {
        "runtime": model.runtime,
        "looks_like_training_photos": seen,
        "chose_model": chose,
        "synthetic": metadata.synthetic,
        "skipped": skipped.files,
        "ignored": skipped.ignored,
    }
    if is_model_drawn(data):
        say("Warning: a model drew these labels, and will score too well on them. Use ones that you drew.")
    for each in old:
        extra["against"], verdict = compare(new, each)
        lines += [""] * bool(lines) + verdict
    report(arguments, {**scores, **extra}, "\n".join(lines))
    return 0
