"""From what the user typed as a model to the file and runtime that will run."""

from __future__ import annotations

import re
from collections.abc import Container
from functools import partial
from pathlib import Path

from edge.core.errors import UserError
from edge.core.metadata import ModelMetadata
from edge.core.pretrained import SHIPPED
from edge.data.provenance import comes_from
from edge.runtime.backends import RUNTIMES, RuntimeSettings
from edge.runtime.backends.cpu import CPU_BACKENDS, open_file
from edge.runtime.backends.imx500 import IMX500, Imx500Backend
from edge.runtime.backends.trt.cache import ONNX_SUFFIXES, onnx_files, open_engine
from edge.runtime.backends.trt.library import open_cuda
from edge.runtime.foreign.describe import as_options
from edge.runtime.foreign.options import ModelOptions
from edge.runtime.model import Model
from edge.runtime.model_file import is_ours, read_model, without_metadata
from edge.runtime.variants import ENGINE, Candidate, select_variant
from edge.system.board import detect_board
from edge.util.files import cache_folder, is_hidden, sha256

VARIANT_SUFFIXES = (*ONNX_SUFFIXES.values(), ".tflite", ".fp16.tflite", ".fp32.tflite")
MAKE_ONE = "Make a model with `make train convert DATA=photos`, copy one here, or use `pretrained`."


def open_model(name: str, settings: RuntimeSettings, notes: list[str]) -> Model:
    """A file, the quickest variant in a folder, or a shipped model. Any choice is explained in `notes`."""
    model = _open(SHIPPED.get(name, Path(name)), settings, notes)
    notes += input_notes(model.path, model.metadata, settings.model_options)
    return model


def input_notes(path: Path, metadata: ModelMetadata, options: ModelOptions) -> list[str]:
    """Wrong scaling or resizing lowers accuracy without any error, so the user is told what is used."""
    if metadata.foreign:
        return [f"{path.name} was made by another tool, and runs with {as_options(metadata)}"]
    unused = ", ".join(f"--{name.replace('_', '-')}" for name, value in vars(options).items() if value)
    return [f"{path.name} describes itself, so it does not use {unused}."] if unused else []


def _open(path: Path, settings: RuntimeSettings, notes: list[str]) -> Model:
    if path.is_dir() and settings.name == "imx500":
        if len(found := files_in(path, [IMX500])) != 1:
            raise UserError(
                f"--runtime imx500 needs one file from `convert --for imx500`, and {path} has {len(found)}."
            )
        path = found[0]
    if path.is_dir():
        return _select(_only_model_in(path, notes, settings.model_options), settings, notes)
    if path.suffix == ".trt":
        return _engine_or_stand_in(path, settings, notes)
    if not path.exists():
        raise UserError(f"{path} does not exist. {MAKE_ONE}")
    if path.suffix == ".pt":
        raise UserError(
            f"{path} is a checkpoint, which needs torch. Run `make convert`, or use `smobilenet camera`."
        )
    if path.suffix not in (*CPU_BACKENDS, IMX500):
        raise UserError(f"{path} is not a model. Name a .pt file, or one of {', '.join(RUNTIMES.values())}.")
    if not _allows(settings, path.suffix):
        return _select(variants_of(str(path), notes, settings.model_options), settings, notes)
    if path.suffix == IMX500:
        content, metadata = read_model(path, None)
        return Model(path, metadata, Imx500Backend(without_metadata(path, content)))
    return open_file(path, settings)


def _allows(settings: RuntimeSettings, suffix: str) -> bool:
    return settings.name is None or RUNTIMES[settings.name] == suffix


def variants_of(
    name: str, notes: list[str], options: ModelOptions | None = None
) -> dict[Path, ModelMetadata]:
    """The files of one model: the only one in a folder, a shipped one, or the one that a file is of."""
    path = SHIPPED.get(name, Path(name))
    if path.is_dir():
        return _only_model_in(path, notes, options)
    if not path.is_file():
        raise UserError(f"{path} does not exist. {MAKE_ONE}")
    metadata = read_model(path, options)[1] if path.suffix in (*CPU_BACKENDS, IMX500) else None
    if metadata and metadata.foreign:
        return {path: metadata}
    wanted = metadata.checkpoint_hash if metadata else sha256(path.read_bytes())
    same = _with_hash(metadata_in(path.parent, notes), wanted)
    if not same:
        raise UserError(
            f"No .tflite or .onnx file beside {path} was made from it. Run `smobilenet convert` first."
        )
    return same


def metadata_in(
    folder: Path, notes: list[str], options: ModelOptions | None = None
) -> dict[Path, ModelMetadata]:
    """The readable .tflite and .onnx models of a folder. The others are explained in `notes`."""
    models = {}
    for path in files_in(folder):
        try:
            models[path] = read_model(path, options)[1]
        except UserError as error:
            notes.append(f"Left out: {error}")
    return models


def files_in(folder: Path, suffixes: Container[str] = CPU_BACKENDS) -> list[Path]:
    return [path for path in sorted(folder.glob("*")) if path.suffix in suffixes and not is_hidden(path.name)]


def stale_warning(path: Path, metadata: ModelMetadata) -> str | None:
    """What to say if the checkpoint beside a converted file is not the one that it came from."""
    checkpoint = path.with_name(path.name.split(".")[0] + ".pt")
    if metadata.foreign or not checkpoint.is_file() or comes_from(metadata, sha256(checkpoint.read_bytes())):
        return None
    return (
        f"Warning: {checkpoint} is newer than, or other than, the checkpoint that {path.name} "
        f"came from. To run it, first do `smobilenet convert {checkpoint}`."
    )


def tensorrt_problem(settings: RuntimeSettings) -> UserError | None:
    try:
        open_cuda(settings.cuda).close()
        return None
    except UserError as error:
        return error


def _only_model_in(folder: Path, notes: list[str], options: ModelOptions | None) -> dict[Path, ModelMetadata]:
    # Another tool's model is taken only from a folder that has none of ours, even a damaged one.
    ours = any(is_ours(path.read_bytes()) for path in files_in(folder))
    models = metadata_in(folder, notes, None if ours else options)
    by_hash: dict[str, list[Path]] = {}
    for path, metadata in models.items():
        by_hash.setdefault(metadata.checkpoint_hash, []).append(path)
    if not by_hash:
        what = "model that can be run." if notes else f".tflite or .onnx model. {MAKE_ONE}"
        raise UserError("\n".join([f"{folder.resolve()} holds no {what}", *notes]))
    if len(by_hash) > 1:
        listing = "".join(
            f"\n  {', '.join(path.name for path in paths)}: trained on {models[paths[0]].provenance}"
            for paths in by_hash.values()
        )
        raise UserError(f"{folder.resolve()} holds several models. Name one file of these:{listing}")
    return models


def _engine_or_stand_in(path: Path, settings: RuntimeSettings, notes: list[str]) -> Model:
    cause = f"--runtime is {settings.name}"
    if _allows(settings, ".trt"):
        if (problem := tensorrt_problem(settings)) is None:
            return open_engine(path, onnx_files(path, settings.model_options), settings)
        if settings.name or detect_board().kind == "jetson":
            raise problem
        cause = str(problem).partition(". ")[0]
    models = metadata_in(path.parent, notes, settings.model_options)
    namesakes = [models[file] for file in map(path.with_suffix, VARIANT_SUFFIXES) if file in models]
    if not namesakes:
        raise UserError(
            f"TensorRT cannot run here, and no readable {path.stem}.onnx or {path.stem}.tflite "
            f"lies beside {path} to run in its place. {MAKE_ONE}" + "".join(f"\n{note}" for note in notes)
        )
    notes.append(f"Another file stands in for {path.name}, as TensorRT cannot run here. {cause}.")
    return _select(_with_hash(models, namesakes[0].checkpoint_hash), settings, notes)


def _with_hash(models: dict[Path, ModelMetadata], wanted: str) -> dict[Path, ModelMetadata]:
    return {path: metadata for path, metadata in models.items() if metadata.checkpoint_hash == wanted}


def _select(models: dict[Path, ModelMetadata], settings: RuntimeSettings, notes: list[str]) -> Model:
    others = [path for path in models if path.suffix != ".onnx"]
    # One ONNX file is enough, the most exact: on a CPU the others only add casts.
    by_precision = list(ONNX_SUFFIXES).index
    onnx = sorted(models.keys() - set(others), key=lambda path: (by_precision(models[path].precision), path))
    files = [path for path in others + onnx[:1] if _allows(settings, path.suffix)]
    candidates = [Candidate(path.name, path, partial(open_file, path, settings)) for path in files]
    if onnx and _allows(settings, ".trt"):
        problem = tensorrt_problem(settings)
        if problem is None:
            candidates.append(Candidate(ENGINE, onnx[0], partial(_open_engine_for, onnx[0], settings)))
        elif settings.name:
            raise problem
        elif detect_board().kind == "jetson":
            notes.append(f"Warning: this Jetson's GPU is not used. {problem}")
    if not candidates:
        raise UserError(
            f"--runtime {settings.name} can run none of {', '.join(path.name for path in models)}. "
            "Leave it out, or copy the other files that `smobilenet convert` wrote."
        )
    return select_variant(candidates, settings, notes)


def _open_engine_for(onnx: Path, settings: RuntimeSettings) -> Model:
    engine = onnx.with_name(re.sub(r"(\.fp16|\.int8)?\.onnx$", ".trt", onnx.name))
    sources = onnx_files(engine, settings.model_options)
    for name in (name for name, folder in SHIPPED.items() if folder == onnx.parent):
        engine = cache_folder() / f"{name}.trt"
    return open_engine(engine, sources, settings)
