"""One conversion: write every variant, verify each, and swap in those that pass."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from convert.graph import Graph, trace
from convert.imx500 import run as imx500
from convert.imx500.toolchain import set_up
from convert.onnx_writer import write_onnx, write_onnx_int8
from convert.photos import choose_photos
from convert.quantise import Quantised, quantise
from convert.tflite import write_float16, write_float32, write_int8
from convert.tune import tune
from convert.verify import Verifier, shrunk
from edge.core.errors import UserError, say
from edge.core.metadata import ModelMetadata
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.cpu import CPU_BACKENDS, on_cpu
from edge.runtime.backends.imx500 import IMX500
from edge.runtime.backends.trt.cache import onnx_files, open_engine
from edge.runtime.model import Model, time_in_turn
from edge.runtime.model_file import sidecar_path, with_metadata
from edge.runtime.selection import VARIANT_SUFFIXES, tensorrt_problem
from edge.util.cores import available_cores
from edge.util.files import keep_in_runs, write_whole
from edge.util.read_ahead import read_ahead
from edge.util.scratch import scratch_folder
from training.data.outliers import draw_outlier
from training.data.workspace import refuse_to_displace_real_model
from training.tasks import load_checkpoint
from training.tasks.protocol import ConversionPhotos, Verdict

SUFFIXES = (*VARIANT_SUFFIXES, ".trt", ".trt.json", IMX500)
PHOTOS_AN_OUTLIER = 8


@dataclass(frozen=True)
class Outcome:
    name: str
    runtime: str
    verdict: Verdict
    # None if it cannot run on this machine.
    latency_ms: float | None
    size_bytes: int


@dataclass(frozen=True)
class Conversion:
    metadata: ModelMetadata
    photos: int
    outcomes: list[Outcome]
    # Whether the model was trained on the photos that verified the files.
    learned: bool


def convert(path: Path, out: Path, data: Sequence[Path], for_imx500: bool = False) -> Conversion:
    checkpoint = load_checkpoint(path)
    metadata = checkpoint.metadata
    if metadata.synthetic:
        refuse_to_displace_real_model(out)
    if for_imx500 and metadata.task not in imx500.TASKS:
        raise UserError(f"--for imx500 takes a classifier or a detector, and {path} is neither.")
    photos = choose_photos(checkpoint, data)
    programs = set_up() if for_imx500 else None
    calibrating, verifying = map(len, photos)
    say(f"Converting {path}, with {calibrating} photos for calibration and {verifying} for verification")
    out.mkdir(parents=True, exist_ok=True)
    verifier = Verifier(checkpoint, photos)

    with scratch_folder(".converting-", out) as staging, ExitStack() as stack:
        stem = Path(staging, metadata.arch)
        graph = trace(checkpoint.network, metadata.input)
        int8, verdict = _best_int8(graph, metadata, photos, verifier)
        verified = _write_variants(graph, int8, verdict, metadata, stem, verifier)
        verified += _build_engine(stem, verifier)
        models = [stack.enter_context(closing(model)) for model, _ in verified]
        outcomes = [
            Outcome(model.path.name, model.runtime, verdict, latency_ms, model.path.stat().st_size)
            for (model, verdict), latency_ms in zip(verified, time_in_turn(models, rounds=8))
        ]
        if programs:
            content, verdict = imx500.write_imx500(graph, metadata, photos, verifier, programs)
            write_whole(file := stem.with_suffix(IMX500), content)
            outcomes.append(Outcome(file.name, "IMX500 int8, simulated", verdict, None, len(content)))
        passed = [Path(staging, o.name) for o in outcomes if not o.verdict.failure]
        _swap_in(passed + [sidecar_path(p) for p in passed if p.suffix == ".trt"], out / metadata.arch)
    return Conversion(metadata, verifying, outcomes, checkpoint.learned_val)


def _best_int8(
    graph: Graph, metadata: ModelMetadata, photos: ConversionPhotos, verifier: Verifier
) -> tuple[Quantised, Verdict]:
    def verdict(quantised: Quantised) -> Verdict:
        int8 = replace(metadata, precision="int8")
        with closing(on_cpu(Path("int8.tflite"), write_int8(quantised), int8, available_cores())) as model:
            return verifier.of(model)

    pictures = list(photos.calibration.values())
    small = metadata.small
    # Ranges from plain photos alone would clip a strange picture until it looked like one of them.
    rng, count = np.random.default_rng(0), len(pictures) // PHOTOS_AN_OUTLIER + 1 if metadata.rejection else 0
    shown = pictures + [
        draw_outlier(lambda its: pictures[its.integers(len(pictures))], rng) for _ in range(count)
    ]
    rounded = quantise(graph, shown + [shrunk(pixels, small) for pixels in shown[::2] if small])
    before = verdict(rounded)
    if not before.doubtful:
        return rounded, before
    say("int8 loses too much accuracy, so it is fine-tuned on the training photos.")
    tuned = tune(rounded, pictures)
    after = verdict(tuned)
    say(f"Its deviation went from {before.deviation:.3f} to {after.deviation:.3f}.")
    # By deviation, as choosing by accuracy would bias the score that is then reported.
    return (tuned, after) if after.deviation < before.deviation else (rounded, before)


def _write_variants(
    graph: Graph,
    int8: Quantised,
    its_verdict: Verdict,
    described: ModelMetadata,
    stem: Path,
    verifier: Verifier,
) -> list[tuple[Model, Verdict]]:
    variants = (
        (".tflite", "int8", write_int8(int8)),
        (".fp16.tflite", "float16", write_float16(graph)),
        (".fp32.tflite", "float32", write_float32(graph)),
        (".onnx", "float32", write_onnx(graph, "float32")),
        (".fp16.onnx", "float16", write_onnx(graph, "float16")),
        (".int8.onnx", "int8", write_onnx_int8(int8)),
    )
    trials = [
        on_cpu(stem.with_suffix(suffix), bare, replace(described, precision=precision), 1)
        for suffix, precision, bare in variants
    ]
    models = []
    # Side by side on a thread each, as the threads of one model spend much of their time waiting.
    verdicts = [its_verdict, *read_ahead(verifier.of, trials[1:], available_cores())]
    for (*_, bare), trial, verdict in zip(variants, trials, verdicts):
        with closing(trial):
            check = trial.reference_outputs()
        path, metadata = trial.path, replace(trial.metadata, check=check, **verdict.recalibrated)
        write_whole(path, content := with_metadata(path, bare, metadata))
        models.append((Model(path, metadata, CPU_BACKENDS[path.suffix](content, available_cores())), verdict))
    return models


def _build_engine(stem: Path, verifier: Verifier) -> list[tuple[Model, Verdict]]:
    if tensorrt_problem(settings := RuntimeSettings()) is not None:
        return []
    engine, verdicts = stem.with_suffix(".trt"), []

    def fault(model: Model) -> str | None:
        verdicts.append(verifier.of(model))
        return verdicts[-1].failure

    try:
        return [(open_engine(engine, onnx_files(engine), settings, fault), verdicts[-1])]
    except UserError as error:
        say(f"Warning: no engine was made. {error}")
        return []


def _swap_in(staged: list[Path], stem: Path) -> None:
    """Clear the whole earlier set first, so that files of two checkpoints never lie side by side."""
    new = {path.name: path.read_bytes() for path in staged}
    earlier = [path for path in map(stem.with_suffix, SUFFIXES) if path.exists()]
    if any(new.get(path.name) != path.read_bytes() for path in earlier):
        say(f"The earlier files are kept in {keep_in_runs(earlier)}")
        for path in earlier:
            path.unlink()
    for path in staged:
        path.replace(stem.with_name(path.name))
