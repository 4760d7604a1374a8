"""Score a model on labelled photos: the test folder if there is one."""

from __future__ import annotations

import argparse
import textwrap
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np

from edge.command import MODEL_HELP, report
from edge.datasets import Skipped, data_name, find_photos, find_splits, load_photos
from edge.errors import UserError, say
from edge.imagenet import imagenet_names
from edge.preprocess import preprocess
from edge.scores import score
from smobilenet.models import open_for_scoring

MOST_CLASSES_LISTED = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("data", type=Path, metavar="DATA", help="class folders, named as the model's classes")


def run(arguments: argparse.Namespace) -> int:
    splits = find_splits(arguments.data)
    held_out = splits.get("test") or splits.get("val")
    folder = held_out or splits.get("train") or arguments.data
    skipped = Skipped()
    photos = find_photos(folder, skipped)
    notes: list[str] = []
    with closing(open_for_scoring(arguments.model, notes)) as model:
        record = model.record
        say("\n".join([f"Scoring {model.path} on {model.runtime}, with {folder}", *notes]))
        index = _index_by_name(record.labels, {photo.label for photo in photos})
        logits, truth = [], []
        for photo, picture in load_photos(photos, skipped):
            logits.append(model.logits(preprocess(picture, record.size_px)))
            truth.append(index[photo.label])
    if not truth:
        raise UserError(f"No picture in {folder} can be read. Save them again as JPEG or PNG.")
    scores = score(np.stack(logits), np.array(truth), record.labels)
    text = (
        f"top-1 {scores.top1:.1%}, top-5 {scores.top5:.1%}, balanced {scores.balanced_accuracy:.1%}, "
        f"on {scores.count} pictures; the model was trained on {record.provenance}"
    )
    if len(scores.per_class) <= MOST_CLASSES_LISTED:
        text = f"{scores.table()}\n{text}"
    seen = not held_out and data_name(folder) in (record.trained_on, f"{record.trained_on}/train")
    if seen:
        text += "\nThese look like the training photos, which makes the score too good. Use new ones."
    extra = {
        "runtime": model.runtime,
        "looks_like_training_photos": seen,
        "synthetic": record.synthetic,
        "skipped": skipped.files,
    }
    report(arguments, {**asdict(scores), **extra}, text)
    return 0


def _index_by_name(labels: list[str], needed: set[str]) -> dict[str, int]:
    index = {label: number for number, label in enumerate(labels)}
    wordnet = imagenet_names()
    if labels == list(wordnet.values()):
        index.update({wordnet_id: index[name] for wordnet_id, name in wordnet.items()})
    if not needed <= index.keys():
        strangers, known = (
            textwrap.shorten(", ".join(names), 200) for names in (sorted(needed - index.keys()), labels)
        )
        raise UserError(f"The model has no class {strangers}. Name the folders as its classes: {known}")
    return index
