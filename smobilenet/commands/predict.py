"""Classify pictures or detect objects in them, a line each."""

from __future__ import annotations

import argparse
from contextlib import closing
from pathlib import Path

from PIL import Image

from edge.app.camera_options import add_thresholds, thresholds
from edge.app.model_options import add_model_options, model_options
from edge.core.errors import UserError, say
from edge.core.frame import Frame, ModelInput
from edge.core.results import Prediction, Result
from edge.imaging.drawing import draw_caption
from edge.imaging.loading import UnreadablePicture, find_pictures, load_pictures
from edge.imaging.original import in_original_pixels
from edge.imaging.preprocessing import as_jpeg, preprocess
from edge.sinks.overlay import draw_marks, marks
from edge.util.command import MODEL_HELP, report
from edge.util.files import numbered, write_whole
from smobilenet.commands import user_path
from smobilenet.models import open_for_scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument(
        "--out", type=user_path, metavar="DIR", help="save each picture with its boxes or its label"
    )
    add_thresholds(parser)
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> int:
    files = [file for path in arguments.paths for file in find_pictures(path)]
    out: Path | None = arguments.out
    if out and out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder for the drawn pictures.")
    notes: list[str] = []
    status, advice = 0, set()
    with closing(open_for_scoring(arguments.model, notes, model_options(arguments))) as model:
        for note in notes:
            say(note)
        spec, limits = model.metadata.input, thresholds(arguments)

        def prepare(file: Path, picture: Image.Image) -> tuple[ModelInput, Image.Image]:
            model_input = preprocess(picture, spec)
            return in_original_pixels(
                model_input, picture, file
            ) if model.task.counter else model_input, picture

        for loaded, file in zip(load_pictures(files, model.metadata.grey_bits, prepare), files):
            if isinstance(loaded, UnreadablePicture):
                say(f"error: {loaded}")
                status = 2
                continue
            model_input, picture = loaded
            prediction = model.predict_from(model_input, limits)
            facts, text = prediction.printed()
            if out:
                facts["out"] = str(_save_drawn(picture, prediction, out / f"{file.stem}.jpg"))
            report(arguments, {"file": str(file), **facts}, f"{file}\t{text}")
            advice.add(prediction.advice)
    for note in filter(None, advice):
        say(note)
    return status


def _save_drawn(picture: Image.Image, prediction: Prediction, wanted: Path) -> Path:
    """No file is overwritten, as it may be an input or another of the user's photos."""
    boxes = marks(Result(Frame(picture, 0.0), prediction))
    drawn = draw_marks(picture, boxes) if boxes else draw_caption(picture, prediction.caption())
    path = next(path for path in numbered(wanted) if not path.exists())
    write_whole(path, as_jpeg(drawn, quality=90))
    return path
