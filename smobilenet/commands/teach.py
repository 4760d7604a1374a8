"""Teach a converted model new classes from photos, in seconds and without torch."""

from __future__ import annotations

import argparse
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from edge.core.errors import UserError, say
from edge.core.metadata import ModelMetadata
from edge.data import Skipped, load_photos
from edge.data.find import CLASS_OR_SET, find_dataset
from edge.data.folders import past_wrappers
from edge.data.names import data_name
from edge.data.provenance import with_taught_photos
from edge.imaging.loading import grey_bits_of
from edge.imaging.perceptual_hash import perceptual_hash
from edge.imaging.preprocessing import preprocess
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.cpu import CPU_BACKENDS, open_file
from edge.runtime.model import Model
from edge.runtime.model_file import is_ours, with_metadata, without_metadata
from edge.runtime.selection import variants_of
from edge.runtime.self_test import reference_outputs, reference_picture
from edge.tasks.classify.few_shot.export import taught_graph
from edge.tasks.classify.few_shot.fit import NOT_TEACHABLE, keeps_its_classes, shows_grey, taught
from edge.tasks.classify.few_shot.shots import class_name
from edge.util.command import report
from edge.util.files import replace_keeping_earlier, sha256
from smobilenet.commands import user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .tflite or .onnx file, a folder, or `pretrained`")
    parser.add_argument("data", type=user_path, metavar="DATA", help="in any form that `train` takes")
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="FILE", help="a .tflite or .onnx file"
    )


def run(arguments: argparse.Namespace) -> int:
    out: Path = arguments.out
    source, skipped = _source(arguments.model, out), Skipped()
    with closing(open_file(source, RuntimeSettings())) as model:
        base = model.metadata
        if model.task.counter:
            raise UserError(
                f"{source.name} is a detector, and only a classifier can be taught from a few photos. "
                "Label boxes, and run `smobilenet train` on them."
            )
        kept = base.labels if keeps_its_classes(base) else []
        parts = find_dataset(arguments.data, skipped, kept)
        inner = past_wrappers(arguments.data, kept) if arguments.data.is_dir() else arguments.data
        if inner != arguments.data and any(part.origin == str(inner) for part in parts.values()):
            raise UserError(f"{inner} {CLASS_OR_SET}")
        if "train" not in parts:
            raise UserError(
                f"{arguments.data} has {' and '.join(parts)} photos but no train folder. Add one."
            )
        say(f"Teaching {source.name} from {len(parts['train'].photos)} photos of {parts['train'].origin}")
        in_order = sorted(parts["train"].photos, key=lambda photo: (photo.group, photo.path))
        known = {label: class_name(label, kept) for label in {photo.target for photo in in_order}}
        grey_bits = base.grey_bits or grey_bits_of(photo.path for photo in in_order)
        shots, hashes, grey = [], {}, False

        def prepare(path: Path, picture: Image.Image) -> np.ndarray:
            hashes[path] = perceptual_hash(picture)
            return preprocess(picture, base.input).pixels

        for photo, pixels in load_photos(in_order, skipped, grey_bits, prepare):
            shots.append((photo.path, known[photo.target], model.outputs(pixels)["embedding"]))
            grey |= shows_grey(pixels)
    if not shots:
        raise UserError(f"No picture in {arguments.data} can be read. Save them again as JPEG or PNG.")
    paths, names, embeddings = zip(*shots)
    start_s = time.perf_counter()
    metadata = taught(base, np.stack(embeddings), names, grey)
    fit_s = time.perf_counter() - start_s
    metadata = replace(
        metadata, trained_on=f"{base.trained_on} + {data_name(arguments.data)}", grey_bits=grey_bits
    )
    metadata = with_taught_photos(metadata, base, paths, names, hashes)
    content = _taught_file(source, metadata, np.stack(embeddings))
    replace_keeping_earlier({out: content})
    counts: Counter[str] = Counter(names)
    result = {
        "classes": metadata.labels,
        "counts": counts,
        "skipped": skipped.files,
        "fit_s": fit_s,
        "model": str(out),
    }
    summary = ", ".join(f"{label} ({count})" for label, count in sorted(counts.items()))
    text = f"Taught {summary} in {fit_s:.2f} s. Wrote {out}, with {len(metadata.labels)} classes."
    report(arguments, result, text)
    return 0


def _taught_file(source: Path, metadata: ModelMetadata, shots: np.ndarray) -> bytes:
    def outputs(graph: bytes) -> dict[str, np.ndarray]:
        with closing(Model(source, metadata, CPU_BACKENDS[source.suffix](graph, 1))) as model:
            return model.outputs(reference_picture(metadata.input))

    bare = without_metadata(source, source.read_bytes())
    bare, new, got = taught_graph(source, bare, metadata, shots, outputs)
    new = replace(new, check=reference_outputs(got))
    # It is another model, and must not be taken for a variant of the one that it came from.
    return with_metadata(source, bare, replace(new, checkpoint_hash=sha256(new.to_json().encode())))


def _source(name: str, out: Path) -> Path:
    """The file named, or else its variant of the kind that `out` is."""
    if out.suffix not in CPU_BACKENDS:
        raise UserError(f"{out} must end in .tflite or .onnx. A Jetson builds its engine from the .onnx.")
    named = Path(name)
    if named.suffix in CPU_BACKENDS and named.is_file() and not is_ours(named.read_bytes()):
        raise UserError(NOT_TEACHABLE)
    variants = variants_of(str(named.with_suffix(".onnx") if named.suffix == ".trt" else name), [])
    if any(out.exists() and out.samefile(path) for path in variants):
        raise UserError(f"{out} is the model itself, which is never overwritten. Give --out a new name.")
    fitting = [path for path in variants if path.suffix == out.suffix]
    if not fitting:
        raise UserError(f"{name} has no {out.suffix} file. End --out in {next(iter(variants)).suffix}.")
    return named if named in fitting else min(fitting, key=lambda path: len(path.name))
