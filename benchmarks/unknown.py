"""What the default models score, what "unknown" catches and costs, and what teaching achieves.

python -m benchmarks.unknown FLOWERS BEANS PARKING IMAGENET_VAL [SEEDS]

The trained models are kept in bench/, so an interrupted run resumes.
"""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image

from benchmarks import publish, smobilenet
from benchmarks.trained import classifier, model_folder, trained
from edge.core.errors import say
from edge.core.pretrained import imagenet_names
from edge.data import Sample, Skipped
from edge.data.find import find_dataset
from edge.data.names import data_name
from edge.imaging.loading import load_picture
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.cpu import open_file
from edge.runtime.model import Model
from edge.tasks.classify.prediction import Classification
from training.data.sampling import at_most

SEEDS, SHOTS = range(3), 40
# ImageNet's vegetables, fruits, flowers, seeds and fungi, its hay, and its flower pot and greenhouse.
PLANTS = {*range(936, 959), *range(984, 999), 738, 580}


def classify(model: Model, picture: Image.Image) -> Classification:
    return cast(Classification, model.predict(picture))


def unknown_share(model: Model, pictures: Iterable[Image.Image]) -> float:
    return float(np.mean([(classify(model, picture).ood_score or 0) > 1 for picture in pictures]))


def pictures(photos: Iterable[Sample]) -> Iterable[Image.Image]:
    return (load_picture(photo.path) for photo in photos)


def blanks() -> dict[str, list[Image.Image]]:
    rng = np.random.default_rng(0)

    def noisy(level: float, spread: float) -> Image.Image:
        return Image.fromarray(rng.normal(level, spread, (480, 640, 3)).clip(0, 255).astype(np.uint8))

    return {
        "black": [noisy(level, spread) for level in (0, 4, 12) for spread in (0, 2, 6)],
        "noise": [noisy(128, spread) for spread in (10, 20, 40, 80, 160)],
    }


def int8(folder: Path) -> Model:
    return open_file(folder / "smobilenet.tflite", RuntimeSettings())


def rejection(root: Path, unrelated: Sequence[Sample], seed: int, name: str, folder: Path) -> dict[str, Any]:
    model, scores = int8(folder), smobilenet("evaluate", folder / "smobilenet.tflite", root)
    test = find_dataset(root, Skipped())["test"].photos
    grey = [(p, classify(model, load_picture(p.path).convert("L").convert("RGB"))) for p in test]
    named = [model.metadata.labels[r.scores.argmax()] == p.target for p, r in grey if (r.ood_score or 0) <= 1]
    row = {
        "data": data_name(root),
        "model": name,
        "seed": seed,
        **{key: scores[key] for key in ("count", "top1", "unknown", "right_and_known")},
        "unrelated_unknown": unknown_share(model, pictures(unrelated)),
        **{f"{kind}_unknown": unknown_share(model, its) for kind, its in blanks().items()},
        "grey_right": sum(named) / len(test),
        "grey_wrong": named.count(False) / len(test),
    }
    say(json.dumps(row))
    return row


def copied(photos: Iterable[Sample], folder: Path) -> Path:
    for photo in photos:
        (folder / photo.target).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo.path, folder / photo.target / photo.path.name)
    return folder


def without(root: Path, label: str) -> tuple[Path, dict[str, Any]]:
    """The folder of a model that never saw the class, and what its training printed."""
    out = model_folder(root, f"without-{label}")
    train = find_dataset(root, Skipped())["train"].photos
    trained(copied((photo for photo in train if photo.target != label), out / "photos"), out)
    return out, json.loads((out / "train.json").read_text())


def left_out(root: Path, label: str) -> dict[str, Any]:
    folder, printed = without(root, label)
    its = (photo for photo in find_dataset(root, Skipped())["test"].photos if photo.target == label)
    share = unknown_share(int8(folder), pictures(its))
    return {
        "data": root.name,
        "class": label,
        "unknown": share,
        "printed_estimate": printed["left_out_unknown"],
    }


def teach(model: object, shots: Sequence[Sample], root: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "taught.tflite")
        fit_s = smobilenet("teach", model, copied(shots, Path(scratch, "shots")), "--out", out)["fit_s"]
        scores = smobilenet("evaluate", out, root)
    recalls = {label: row["recall"] for label, row in scores["per_class"].items()}
    return {"fit_s": fit_s, "top1": scores["top1"], "unknown": scores["unknown"], "recalls": recalls}


def teaching(root: Path, labels: Sequence[str]) -> dict[str, Any]:
    parts = find_dataset(root, Skipped())
    train = parts["train"].photos
    draws = [[train[number] for number in at_most(train, SHOTS, seed)] for seed in SEEDS]
    added = []
    for label in labels:
        folder = without(root, label)[0]
        model, others = int8(folder), [photo for photo in parts["test"].photos if photo.target != label]
        right = [
            model.metadata.labels[classify(model, load_picture(p.path)).scores.argmax()] == p.target
            for p in others
        ]
        runs = [teach(folder, [photo for photo in shots if photo.target == label], root) for shots in draws]
        added.append({"class": label, "others_before": np.mean(right), "after": runs})
    return {"from_pretrained": [teach("pretrained", shots, root) for shots in draws], "one_more_class": added}


def main(flowers: Path, beans: Path, parking: Path, imagenet: Path, seeds: int = 3) -> None:
    plants = {name for number, name in enumerate(imagenet_names()) if number in PLANTS}
    unrelated = [p for p in find_dataset(imagenet, Skipped())["train"].photos if p.target not in plants]
    # The last class of each: neither was picked for its result.
    classes = {flowers: ["tulips"], beans: ["healthy"]}
    models = [(root, seed, "") for root in (parking, flowers, beans) for seed in range(seeds)]
    models += [(root, seed, "--fastest") for root in (flowers, beans) for seed in range(seeds)]
    rows = [
        rejection(root, unrelated, seed, option or "default", classifier(root, seed, *option.split()))
        for root, seed, option in [*models, (flowers, 0, "--grey")]
    ]
    figures = {
        "unrelated_photos": len(unrelated),
        "rejection": rows,
        "left_out": [left_out(root, label) for root, labels in classes.items() for label in labels],
        "teaching": teaching(flowers, classes[flowers]),
    }
    publish("unknown", figures)


if __name__ == "__main__":
    flowers, beans, parking, imagenet = map(Path, sys.argv[1:5])
    main(flowers, beans, parking, imagenet, *map(int, sys.argv[5:]))
