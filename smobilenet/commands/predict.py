"""Run a model on pictures and videos, or on their regions, a line each."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from edge.app import camera_options
from edge.app.config import apply_file
from edge.app.model_options import add_model_options, model_options
from edge.core.counts import Zones, counted
from edge.core.errors import UserError, say
from edge.core.frame import Frame, ModelInput
from edge.core.protocols import CountSettings
from edge.core.regions import ByRegion, parts
from edge.core.results import Result
from edge.imaging.cutting import cut, needed_px
from edge.imaging.loading import FULL_SIZE, MAX_INPUT_PX, is_video, load_pictures, upright_rgb
from edge.imaging.original import in_original_pixels
from edge.live import zones
from edge.live.counts import as_json, caption
from edge.live.figures import Period
from edge.live.predictor import Predictor
from edge.runtime.model import Model
from edge.sinks.pictures import save_crop, save_drawn
from edge.sources import NoFrameYet
from edge.sources.folder import find_recordings
from edge.sources.framing import Framed, Framing
from edge.sources.video import UnreadableVideo, VideoFile
from edge.util.command import MODEL_HELP, number, report
from smobilenet.commands import user_path
from smobilenet.models import open_for_scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    camera_options.add_config(parser)
    add = parser.add_argument
    add("model", metavar="MODEL", help=MODEL_HELP)
    add("paths", type=Path, nargs="+", action="extend", metavar="PATH")
    add("--out", type=user_path, metavar="DIR", help="save each picture drawn, and its mask if it has one")
    add("--crops", type=user_path, metavar="DIR",
        help="save each region's crop, sorted by class; a video then gets a line a frame")  # fmt: skip
    add("--every", type=number(float, 0), default=1.0, metavar="SECONDS",
        help="the time between a video's frames, for --crops (default: 1)")  # fmt: skip
    camera_options.add_framing(parser.add_argument_group("the picture, as for `camera`").add_argument)
    camera_options.add_thresholds(parser)
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.config:
        # The camera's file serves. What it says of sources and triggers is checked, and has no effect.
        camera_options.add_arguments(camera := argparse.ArgumentParser())
        apply_file(arguments.config, arguments, camera)
    files = [file for path in arguments.paths for file in find_recordings(path)]
    for option, folder in (("--out", arguments.out), ("--crops", arguments.crops)):
        if folder and folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file. Give {option} a folder for the pictures.")
    wanted = zones.zones([], arguments.region)
    notes: list[str] = []
    status, advice = 0, set()
    with closing(open_for_scoring(arguments.model, notes, model_options(arguments))) as model:
        for note in notes:
            say(note)
        # A file may be meant for a model that is yet to be trained on these crops.
        if not arguments.config:
            model.require_fit(camera_options.thresholds(arguments))
        judge = _Judge(model, wanted, camera_options.framing(arguments), arguments)
        for line in judge.lines(files):
            if isinstance(line, UserError):
                say(f"error: {line}")
                status = 2
                continue
            _report(line, arguments)
            advice.add(line.result.prediction.advice)
    for note in filter(None, advice):
        say(note)
    return status


class _Prepared(NamedTuple):
    frame: Frame
    # Each region's crop, or else the frame itself, with the model's input.
    inputs: list[tuple[Frame, ModelInput]]


class _Line(NamedTuple):
    # For a whole video, that of the frame which stands for it.
    result: Result
    of_video: dict[str, Any] | None = None


class _Judge:
    def __init__(self, model: Model, wanted: Zones, framing: Framing, arguments: argparse.Namespace) -> None:
        self._model, self._zones, self._framing = model, wanted, framing
        self._thresholds = camera_options.thresholds(arguments)
        self._regions, self._every_s = zones.cut_out(model, wanted), arguments.crops and arguments.every
        # Boxes and masks are in the pixels of the original. A part of it has those only at full size.
        exact = bool(model.task.counter or arguments.out or arguments.crops)
        in_parts = bool(wanted.regions) or framing != Framing()
        self._scaled_back = exact and not in_parts
        needed = round(needed_px(model.metadata.input.side_px, self._regions) / framing.kept_share)
        self._least_px = MAX_INPUT_PX if not in_parts else FULL_SIZE if exact else max(needed, MAX_INPUT_PX)

    def lines(self, files: Sequence[Path]) -> Iterator[_Line | UserError]:
        for videos, some in groupby(files, is_video):
            if videos:
                yield from (line for video in some for line in self._from_video(video))
                continue
            bits = self._model.metadata.grey_bits
            for each in load_pictures(list(some), bits, self._from_photo, self._least_px):
                yield each if isinstance(each, UserError) else _Line(self._result(each))

    def _from_photo(self, file: Path, picture: Image.Image) -> _Prepared:
        prepared = self._prepare(Frame(picture, 0.0, file=str(file)))
        if not self._scaled_back:
            return prepared
        return prepared._replace(
            inputs=[(f, in_original_pixels(x, picture, file)) for f, x in prepared.inputs]
        )

    def _from_video(self, file: Path) -> Iterator[_Line | UserError]:
        scale = partial(upright_rgb, grey_bits=self._model.metadata.grey_bits, least_px=FULL_SIZE)
        try:
            video = VideoFile(file, FULL_SIZE, scale=scale)
        except UnreadableVideo as error:
            yield error
            return
        with closing(video):
            yield from [self._whole(video)] if self._every_s is None else self._sampled(video)

    def _whole(self, video: VideoFile) -> _Line:
        """As the camera sees it. A frame with the most objects, or the usual value, stands for it."""
        source = video if self._framing == Framing() else Framed(video, self._framing)
        counter = zones.counter_for(self._model, source, CountSettings(self._zones))
        predictor = Predictor(self._model, source, self._thresholds, counter=counter, regions=self._regions)
        values: Counter[str] = Counter()
        period, most = Period(), -1
        for frame in iter(source.read, None):
            result = predictor.predict(frame._replace(file=video.name), period)
            seen = [value for part in parts(result) for value in part.prediction.values().values()]
            values.update(seen)
            if (merit := len(result.prediction.objects()) + sum(map(values.__getitem__, seen))) > most:
                typical, most = result, merit
        counts = as_json(result.counts) if counter else {"counts": dict(values.most_common())}
        return _Line(typical, {**counts, "seconds": round(video.position_s + 1 / video.fps, 3)})

    def _sampled(self, video: VideoFile) -> Iterator[_Line]:
        due_s = 0.0

        def wanted() -> bool:
            # Some formats round their times to a millisecond.
            return video.position_s + 0.002 >= due_s

        while True:
            with suppress(NoFrameYet):
                if (frame := video.read(wanted)) is None:
                    return
                due_s = video.position_s + self._every_s
                yield _Line(self._result(self._prepare(frame._replace(file=video.name))))

    def _prepare(self, frame: Frame) -> _Prepared:
        if self._framing != Framing():
            frame = frame._replace(picture=self._framing.apply(frame.picture))
        crops = cut(frame, self._regions)
        return _Prepared(frame, [(each, self._model.prepare(each.picture)) for each in crops])

    def _result(self, prepared: _Prepared) -> Result:
        predict = self._model.predict
        found = [Result(part, predict(part.picture, self._thresholds, x)) for part, x in prepared.inputs]
        if self._regions:
            named = {region: each._replace(region=region.name) for region, each in zip(self._regions, found)}
            return Result(prepared.frame, ByRegion(named))
        if self._zones.regions and (counter := self._model.task.counter):
            counts = counter(CountSettings(self._zones), False).update(found[0].prediction, 0.0)
            return found[0]._replace(counts=counts)
        return found[0]


def _report(line: _Line, arguments: argparse.Namespace) -> None:
    result, of_video = line
    facts, text = result.prediction.printed()
    file, position_s = str(result.frame.file), result.frame.position_s
    where: dict[str, Any] = {"file": file} if position_s is None else {"file": file, "position_s": position_s}
    stem = Path(file).stem + ("" if position_s is None else f"-{position_s:.2f}s")
    cuts = parts(result)
    if counts := result.counts:
        facts["regions"] = {name: {"inside": counts.inside[name]} for name, _ in counts.zones.regions}
        text = caption(result)
        crops = zip(counts.zones.regions, cut(result.frame, counts.zones.regions))
        cuts = [Result(crop, result.prediction, region.name) for region, crop in crops]
    if arguments.out:
        facts.update(save_drawn(result, arguments.out, stem))
    for part in cuts if arguments.crops else ():
        (facts["regions"][part.region] if part.region else facts)["crop"] = save_crop(
            part, arguments.crops, stem
        )
    start = "\t".join(map(str, where.values()))
    if of_video:
        unit = "" if result.counts else ", by frames"
        facts, start, text = {**facts, **of_video}, file, f"{counted(of_video['counts'])}{unit}"
    report(arguments, {**where, **facts}, "\n".join(f"{start}\t{row}" for row in text.split("\n")))
