"""Ten labels a class, with the rest of each set's `train` folder unlabelled.

python -m benchmarks.few_labels UNRELATED DATA... [--alone DRAW...] [--mixed DRAW...] [--teacher-only DATA...]

UNRELATED is a folder of at least 1,500 photos of other things. Finished runs are kept in bench/.
"""

from __future__ import annotations

import argparse
import json
import random
import resource
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks import publish, smobilenet
from benchmarks.trained import work_folder
from edge.data import Sample, Skipped
from edge.data.find import find_dataset
from edge.imaging.loading import find_pictures
from smobilenet import Classifier
from training.data.sampling import at_most
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.unlabelled.decide import LEARNED, decide
from training.tasks.classify.unlabelled.teacher import Teacher

LABELS_A_CLASS, DRAWS, UNSEEN_UNRELATED, RUN_FRAMES = 10, 3, 500, 1000
# The teacher alone is cheap, so it gets more draws. They are not those of the trained models.
TEACHER_DRAWS = range(10, 20)


def drawn(root: Path, draw: int) -> tuple[list[Sample], list[Sample]]:
    """The labelled photos, and the rest."""
    photos = find_dataset(root, Skipped())["train"].photos
    chosen = set(at_most(photos, LABELS_A_CLASS, draw))
    return [photos[n] for n in sorted(chosen)], [p for n, p in enumerate(photos) if n not in chosen]


def _cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def model_row(root: Path, draw: int, kind: str, unrelated: list[Path]) -> dict[str, Any]:
    out = work_folder(root) / f"few-labels-{kind}-{draw}"
    if (out / "row.json").exists():
        return json.loads((out / "row.json").read_text())
    labelled, rest = drawn(root, draw)
    pool = [photo.path for photo in rest] + unrelated[: len(rest) * (kind == "mixed")]
    copies = {out / "labelled" / photo.target / photo.path.name: photo.path for photo in labelled}
    if kind != "alone":
        copies |= {out / "unlabelled" / f"{n}{path.suffix}": path for n, path in enumerate(pool)}
    for copy, path in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    options, start_s = ["--unlabelled", out / "unlabelled"] * (kind != "alone"), _cpu_s()
    trained = smobilenet("train", out / "labelled", "--out", out, "--seed", draw, *options)
    smobilenet("convert", trained["checkpoint"])
    cpu_s, model = _cpu_s() - start_s, out / "smobilenet.tflite"
    scores, classify = smobilenet("evaluate", model, root), Classifier(model).classify
    row = {
        "data": root.name,
        "kind": kind,
        "draw": draw,
        **{key: scores[key] for key in ("top1", "unknown", "right_and_known")},
        "unrelated_unknown": np.mean([classify(p).unknown for p in unrelated[-UNSEEN_UNRELATED:]]),
        # With the teacher's embeddings in the cache.
        "cpu_s": cpu_s,
    }
    (out / "row.json").write_text(json.dumps(row))
    return row


def teacher_rows(root: Path, unrelated: list[Path], teacher: Teacher) -> list[dict[str, Any]]:
    """What share of each kind of photo it labels, and how many of the right photos' labels are right."""
    photos = find_dataset(root, Skipped())["train"].photos
    labels = sorted({photo.target for photo in photos})
    truth, own = class_numbers(photos, labels), teacher.embed([photo.path for photo in photos], None)
    others = teacher.embed(unrelated[: len(photos) - LABELS_A_CLASS * len(labels)], None)
    found: dict[str, list[list[float]]] = {}
    for draw in TEACHER_DRAWS:
        rng, known = np.random.default_rng(draw), at_most(photos, LABELS_A_CLASS, draw)
        rest = np.setdiff1d(np.arange(len(photos)), known)
        shares = rng.permutation(np.geomspace(1, 0.1, len(labels)))
        # One scene, with the jitter of a photo that is mostly the same from frame to frame.
        run = np.repeat(own[rng.choice(rest, 1)], RUN_FRAMES)
        for part in ("pooled", "details"):
            run[part] += 0.1 * own[part].astype(float).std(0) * rng.normal(size=run[part].shape)
        named = truth < len(labels) - 1
        cases = {
            "clean": (known, rest, own[:0]),
            "uneven": (known, rest[rng.random(len(rest)) < shares[truth[rest]]], own[:0]),
            "run": (known, rest, run),
            "unrelated": (known, rest, others),
            "unnamed": (known[named[known]], rest[named[rest]], own[~named]),
        }
        for case, (given, pool, extra) in list(cases.items())[: 4 + (len(labels) > 2)]:
            unlabelled = np.concatenate([own[pool], extra])
            copies, groups = np.zeros(len(unlabelled), int), [""] * len(given)
            decided = decide(own[given], truth[given], groups, unlabelled, copies, own[:0], own[:0])
            learned, strays = np.split(decided.status == LEARNED, [len(pool)])
            right = decided.scores.argmax(1)[: len(pool)] == truth[pool]
            figures = [learned.mean(), right[learned].mean(), strays.sum() / max(len(strays), 1)]
            found.setdefault(case, []).append(figures)
    return [
        {"data": root.name, "case": case, **dict(zip(("learned", "right", "strays"), np.mean(rows, 0)))}
        for case, rows in found.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("unrelated", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    for kind in ("--alone", "--mixed"):
        parser.add_argument(kind, type=int, nargs="*", default=range(DRAWS))
    parser.add_argument("--teacher-only", type=Path, nargs="+", default=[])
    arguments = parser.parse_args()
    random.Random(0).shuffle(unrelated := sorted(find_pictures(arguments.unrelated)))
    teacher, every = Teacher(None, torch.device("cpu")), arguments.data + arguments.teacher_only
    teachers = [row for root in every for row in teacher_rows(root, unrelated, teacher)]
    models = [
        model_row(root, draw, kind, unrelated)
        for kind, draws in (("clean", range(DRAWS)), ("alone", arguments.alone), ("mixed", arguments.mixed))
        for draw in draws
        for root in arguments.data
    ]
    publish("few_labels", {"teacher": teachers, "models": models}, ["timm"])


if __name__ == "__main__":
    main()
