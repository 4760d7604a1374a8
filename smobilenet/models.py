"""Opening any kind of model, checkpoints included, without loading torch for those that need none."""

from __future__ import annotations

import gc
import importlib
from importlib.util import find_spec
from pathlib import Path

from edge.core.errors import UserError
from edge.core.pretrained import SHIPPED, STEM_SIZES_PX
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.litert import PACKAGES
from edge.runtime.foreign.options import ModelOptions
from edge.runtime.model import Model
from edge.runtime.selection import open_model, stale_warning

ARCHITECTURES = ("smobilenet", "mobilenetv2")
CHECKPOINT_SUFFIXES = (".pt", ".safetensors")
TRAINING_PACKAGES = ("torch", "safetensors", "tqdm", "matplotlib", "onnx", "onnxruntime", "ai_edge_litert")
MOST_EXACT_FIRST = {
    "onnxruntime": "smobilenet.fp16.onnx",
    **dict.fromkeys(PACKAGES.values(), "smobilenet.tflite"),
}


def require_stem(arch: str, stem: str) -> None:
    if stem not in STEM_SIZES_PX:
        raise UserError(f"There is no stem {stem!r}. Choose {' or '.join(STEM_SIZES_PX)}.")
    if stem == "fused" and arch != "smobilenet":
        raise UserError(f"Only S-MobileNet has the fused stem. Leave out either that or {arch}.")


def require_training_packages() -> None:
    missing = [name for name in TRAINING_PACKAGES if find_spec(name) is None]
    if missing:
        raise UserError(
            f"This needs packages that are not installed: {', '.join(missing)}. In the project's folder "
            'run `pip install ".[train]"` (Python 3.10 or later), or do this step on a PC.'
        )
    # The garbage collector would walk torch's objects again and again as they are made, and free none.
    collecting = gc.isenabled()
    gc.disable()
    try:
        importlib.import_module("torch")
    finally:
        if collecting:
            gc.enable()


def open_any_model(name: str, settings: RuntimeSettings, notes: list[str]) -> Model:
    path = Path(name)
    if path.suffix not in CHECKPOINT_SUFFIXES:
        return open_model(name, settings, notes)
    require_training_packages()
    from training.engine.torch_backend import as_model
    from training.tasks import load_checkpoint

    return as_model(path, load_checkpoint(path))


def open_for_scoring(name: str, notes: list[str], options: ModelOptions | None = None) -> Model:
    """As `open_any_model`, but a shipped model is its most exact file, whichever variant is quickest here."""
    if name in SHIPPED:
        usable = (file for package, file in MOST_EXACT_FIRST.items() if find_spec(package))
        name = str(SHIPPED[name] / next(usable, ""))
    model = open_any_model(name, RuntimeSettings(model_options=options or ModelOptions()), notes)
    if model.path.suffix not in CHECKPOINT_SUFFIXES and (stale := stale_warning(model.path, model.metadata)):
        notes.append(stale)
    return model
