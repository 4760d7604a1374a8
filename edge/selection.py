"""From what the user typed as a model to the file and runtime that will run."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from edge.backends import RuntimeSettings
from edge.backends.trt.library import import_tensorrt, open_cuda
from edge.board import detect_board
from edge.engine import onnx_files, open_engine
from edge.errors import UserError
from edge.files import sha256
from edge.imagenet import PRETRAINED, PRETRAINED_FOLDER
from edge.model import CPU_BACKENDS, Model, open_file, time_in_turn
from edge.pictures import is_hidden
from edge.record import Record, read_record

MAKE_ONE = "Make a model with `make train convert DATA=photos`, copy one here, or use `pretrained`."


def open_model(name: str, settings: RuntimeSettings, notes: list[str]) -> Model:
    """A file, the fastest variant in a folder, or `pretrained`. Any choice is explained in `notes`."""
    path = PRETRAINED_FOLDER if name == PRETRAINED else Path(name)
    if path.is_dir():
        return _fastest(_only_model_in(path), settings, notes)
    if path.suffix == ".trt":
        return _engine_or_stand_in(path, settings, notes)
    if not path.exists():
        raise UserError(f"{path} does not exist. {MAKE_ONE}")
    if path.suffix == ".pt":
        raise UserError(f"{path} is a checkpoint, which a board cannot run. Run `make convert` first.")
    if path.suffix not in CPU_BACKENDS:
        raise UserError(f"{path} is not a model. Name a .pt, .tflite, .onnx or .trt file.")
    return open_file(path, settings)


def records_in(folder: Path) -> dict[Path, Record]:
    """The readable .tflite and .onnx models of a folder."""
    records = {}
    for path in sorted(folder.glob("*")):
        if path.suffix in CPU_BACKENDS and not is_hidden(path.name):
            with suppress(UserError):
                records[path] = read_record(path)
    return records


def stale_warning(model: Model) -> str | None:
    """What to say if the checkpoint beside a converted file is not the one that it came from."""
    checkpoint = model.path.with_name(model.path.name.split(".")[0] + ".pt")
    if not checkpoint.is_file() or sha256(checkpoint.read_bytes()) == model.record.checkpoint_hash:
        return None
    return (
        f"Warning: {checkpoint} is newer than, or other than, the checkpoint that {model.path.name} "
        f"came from. To run it, first do `smobilenet convert {checkpoint}`."
    )


def tensorrt_problem(settings: RuntimeSettings) -> UserError | None:
    try:
        import_tensorrt()
        with closing(open_cuda(settings.cuda)):
            return None
    except UserError as error:
        return error


def _only_model_in(folder: Path) -> list[Path]:
    records = records_in(folder)
    by_hash: dict[str, list[Path]] = {}
    for path, record in records.items():
        by_hash.setdefault(record.checkpoint_hash, []).append(path)
    if not by_hash:
        raise UserError(f"{folder.resolve()} holds no readable .tflite or .onnx model. {MAKE_ONE}")
    if len(by_hash) > 1:
        listing = "".join(
            f"\n  {', '.join(path.name for path in paths)}: trained on {records[paths[0]].provenance}"
            for paths in by_hash.values()
        )
        raise UserError(f"{folder.resolve()} holds several models. Name one file of these:{listing}")
    return list(records)


def _engine_or_stand_in(path: Path, settings: RuntimeSettings, notes: list[str]) -> Model:
    problem = tensorrt_problem(settings)
    if problem is None:
        return open_engine(path, onnx_files(path), settings)
    if detect_board().kind == "jetson":
        raise problem
    records = records_in(path.parent)
    suffixes = (".onnx", ".fp16.onnx", ".tflite", ".fp32.tflite")
    namesakes = [records[file] for file in map(path.with_suffix, suffixes) if file in records]
    if not namesakes:
        raise UserError(
            f"TensorRT cannot run here, and no readable {path.stem}.onnx or {path.stem}.tflite "
            f"lies beside {path} to run in its place. {MAKE_ONE}"
        )
    notes.append(f"TensorRT cannot run here, so another file stands in for {path.name}: {problem}")
    same = [p for p, r in records.items() if r.checkpoint_hash == namesakes[0].checkpoint_hash]
    return _fastest(same, settings, notes)


def _fastest(files: Sequence[Path], settings: RuntimeSettings, notes: list[str]) -> Model:
    openers: list[Callable[[], Model]] = [partial(open_file, file, settings) for file in files]
    onnx = next((file for file in files if file.suffix == ".onnx"), None)
    if onnx is not None:
        problem = tensorrt_problem(settings)
        if problem is None:
            openers.append(partial(_open_engine_for, onnx, settings))
        elif detect_board().kind == "jetson":
            notes.append(f"Warning: this Jetson's GPU is not used. {problem}")

    models, failures = [], []
    for opener in openers:
        try:
            models.append(opener())
        except UserError as error:
            failures.append(str(error))
    failures = list(dict.fromkeys(failures))
    if not models:
        raise UserError("None of the model's files can run here:\n  " + "\n  ".join(failures))
    notes += [f"Left out: {failure}" for failure in failures]
    if len(models) == 1:
        return models[0]
    timed = sorted(zip(time_in_turn(models, rounds=2), models), key=lambda pair: pair[0])
    notes.append("Timed here: " + ", ".join(f"{m.path.name} {ms:.1f} ms" for ms, m in timed))
    for _, slower in timed[1:]:
        slower.close()
    return timed[0][1]


def _open_engine_for(onnx: Path, settings: RuntimeSettings) -> Model:
    engine = onnx.with_name(onnx.name.replace(".fp16.onnx", ".onnx")).with_suffix(".trt")
    sources = onnx_files(engine)
    if onnx.parent == PRETRAINED_FOLDER:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        engine = cache / "smobilenet" / "pretrained.trt"
    return open_engine(engine, sources, settings)
