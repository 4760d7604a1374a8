"""The camera command: classify live, and log FPS and watts."""

from __future__ import annotations

import argparse
import math
import signal
import textwrap
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge.backends import RuntimeSettings, available_cores
from edge.board import ROOT, detect_board, power_mode
from edge.command import MODEL_HELP, add_json_option, number, report, run_command
from edge.errors import UserError, say
from edge.files import timestamp
from edge.live.feed import Feed
from edge.live.figures import Period
from edge.live.loop import Limits, LiveLoop
from edge.model import Model
from edge.power.monitor import Monitor
from edge.selection import open_model, stale_warning
from edge.sinks import Sink
from edge.sinks.log import CsvLog
from edge.sinks.status import StatusLine
from edge.sinks.window import Window
from edge.sources.choose import open_source
from edge.threads import with_fewest_threads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--engine", nargs="?", default=".", const=".", metavar="MODEL",
        help=f"{MODEL_HELP} (default: the fastest file in this folder)")  # fmt: skip
    add("--source", help="a camera's number or path, a video or a folder (default: a USB camera)")
    add("--realtime", action="store_true", help="pace a file like a camera")
    add("--show", action="store_true", help="open a window")
    add("--log", type=Path, metavar="FILE", help="the CSV log (default: a new file in logs/)")
    add("--no-log", action="store_true", help="write no log")
    add("--frames", type=number(int, 1), default=math.inf, metavar="N", help="stop after N frames")
    add("--seconds", type=number(float, 0.1), default=math.inf, metavar="N", help="stop after N s")
    add("--threads", type=number(int, 1, 256), metavar="N",
        help="CPU threads for the model (default: as few as keep up; every core for a file)")  # fmt: skip
    add("--max-fps", type=number(float, 0.1), default=math.inf, metavar="N",
        help="classify at most N frames a second, and sleep between")  # fmt: skip
    add("--on-motion", action="store_true", help="classify only when the scene changes, and every 2 s")
    add("--precision", choices=["float16", "float32"], default="float16", help="of a TensorRT engine")
    add("--cuda", choices=["cudart", "pycuda"], default="cudart", help="how to reach GPU memory")
    add("--root", type=Path, default=ROOT, metavar="DIR", help="read sensors under DIR instead of /")


def run(arguments: argparse.Namespace, opener: Callable[..., Model] = open_model) -> int:
    settings = RuntimeSettings(arguments.threads or available_cores(), arguments.cuda, arguments.precision)
    notes: list[str] = []
    with ExitStack() as stack:
        model = stack.enter_context(closing(opener(arguments.engine, settings, notes)))
        _introduce(model, notes)
        source = open_source(arguments.source, arguments.realtime)
        feed = stack.enter_context(closing(Feed(source, arguments.max_fps)))
        threads = settings.threads
        needed_fps = min(arguments.max_fps, source.fps if source.live else math.inf)
        if arguments.threads is None and needed_fps < math.inf:
            model, threads = with_fewest_threads(model, needed_fps, settings)
        if threads < settings.threads:
            stack.callback(model.close)
            say(f"Using {threads} of {settings.threads} CPU threads, enough for {needed_fps:g} FPS.")
        monitor = stack.enter_context(closing(Monitor(arguments.root)))
        if monitor.first_reading is None:
            say(f"Power is not measured: {monitor.why_no_meter}.")
        else:
            say(f"Power covers {monitor.first_reading.covers}.")

        loop = LiveLoop(model, feed, monitor, arguments.on_motion)
        sinks: list[Sink] = [StatusLine(model.runtime)]
        log = _open_log(arguments, _context(arguments, model, threads, feed, monitor))
        if log is not None:
            sinks.append(log)
        if arguments.show:
            try:
                sinks.append(Window(on_close=loop.stop))
            except UserError as error:
                say(f"Warning: going on without a window. {error}")
        for sink in sinks:
            stack.callback(sink.close)
        with _stopping_on_signals(loop.stop):
            whole = loop.run(sinks, Limits(arguments.frames, arguments.seconds))
    summary = _summarise(model, whole, log)
    report(arguments, summary, _describe(summary))
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description="Classify live, and log FPS and watts.")
    add_arguments(parser)
    add_json_option(parser)
    return run_command(run, parser.parse_args())


def _introduce(model: Model, notes: list[str]) -> None:
    record = model.record
    classes = textwrap.shorten(", ".join(record.labels), 300, placeholder=" ...")
    say(f"Running {model.path} on {model.runtime}, at {record.size_px} px")
    say(f"Trained on {record.provenance}. {len(record.labels)} classes: {classes}")
    for note in filter(None, [*notes, stale_warning(model)]):
        say(note)


def _context(
    arguments: argparse.Namespace, model: Model, threads: int, feed: Feed, monitor: Monitor
) -> dict[str, Any]:
    record = asdict(model.record)
    kept = ("arch", "size_px", "precision", "checkpoint_hash", "trained_on", "synthetic", "labels")
    reading = monitor.first_reading
    return {
        "board": asdict(detect_board(arguments.root)),
        "model": {"file": model.path.name, **{key: record[key] for key in kept}},
        "runtime": model.runtime,
        "threads": threads,
        "max_fps": arguments.max_fps if arguments.max_fps < math.inf else None,
        "on_motion": arguments.on_motion,
        "source": feed.source.name,
        "power_mode": power_mode(arguments.root),
        "meter": monitor.meter.name if monitor.meter else None,
        "meter_covers": reading.covers if reading else None,
        "rails": list(reading.rails) if reading else None,
    }


def _open_log(arguments: argparse.Namespace, context: dict[str, Any]) -> CsvLog | None:
    if arguments.no_log:
        return None
    try:
        log = CsvLog(arguments.log or Path("logs", f"{timestamp()}.csv"), context)
    except OSError as error:
        if arguments.log:
            raise
        say(f"Warning: going on without a log ({error}). Name a place for one with --log.")
        return None
    say(f"Logging to {log.path}")
    return log


@contextmanager
def _stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    earlier = {kind: signal.signal(kind, lambda *_: stop()) for kind in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for kind, handler in earlier.items():
            signal.signal(kind, handler)


def _summarise(model: Model, whole: Period, log: CsvLog | None) -> dict[str, Any]:
    return {
        "runtime": model.runtime,
        "model": str(model.path),
        "frames": whole.frames,
        "dropped": whole.dropped,
        "skipped": whole.skipped,
        "seconds": whole.seconds,
        "fps": whole.fps,
        "inference_ms": whole.inference.percentile_ms(50),
        "latency_ms": whole.latency.percentile_ms(50),
        "latency_p95_ms": whole.latency.percentile_ms(95),
        "power_w": whole.power_w,
        "joules_per_frame": whole.joules_per_frame,
        "log": str(log.path) if log else None,
    }


def _describe(summary: dict[str, Any]) -> str:
    lines = {
        "frames": "{frames} frames in {seconds:.1f} s on {runtime}, {dropped} dropped, {skipped} skipped",
        "fps": "  camera to answer  {fps:.1f} FPS",
        "latency_ms": "  latency           {latency_ms:.1f} ms (p95 {latency_p95_ms:.1f} ms)",
        "inference_ms": "  model alone       {inference_ms:.1f} ms",
        "power_w": "  power             {power_w:.2f} W",
        "joules_per_frame": "  energy            {joules_per_frame:.3f} J a frame",
        "log": "  log               {log}",
    }
    return "\n".join(line.format(**summary) for key, line in lines.items() if summary[key] is not None)
