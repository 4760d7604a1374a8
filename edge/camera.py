"""The camera command: classify live, and log FPS and watts."""

from __future__ import annotations

import argparse
import math
import os
import signal
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge.backends import RuntimeSettings, available_cores
from edge.board import detect_board, power_mode
from edge.camera_options import add_arguments
from edge.command import add_json_option, report, run_command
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
from edge.sinks.watchdog import Watchdog
from edge.sinks.window import Window
from edge.sources import NoCamera, Source
from edge.sources.choose import SourceSettings, open_source
from edge.sources.framing import Framing
from edge.threads import with_fewest_threads

# How much larger than the model's input a frame must be, to shrink as a photo does; and to be looked at.
FRAME_MARGIN, SHOWN_PX = 1.5, 480
WAIT_S = 2.0


def run(arguments: argparse.Namespace, opener: Callable[..., Model] = open_model) -> int:
    settings = RuntimeSettings(arguments.threads or available_cores(), arguments.cuda, arguments.precision)
    notes: list[str] = []
    with ExitStack() as stack:
        model = stack.enter_context(closing(opener(arguments.engine, settings, notes)))
        _introduce(model, notes)
        monitor = stack.enter_context(closing(Monitor(arguments.root, arguments.meter, model.on_gpu)))
        idle_w = _introduce_meter(monitor, arguments.idle)
        address = os.environ.get("NOTIFY_SOCKET")
        # Ready already, or a missing camera would hold up the rest of the boot.
        watchdog = stack.enter_context(closing(Watchdog(address))) if address else None
        source = _await_source(arguments, model.record.size_px, watchdog)
        feed = stack.enter_context(closing(Feed(source, arguments.max_fps)))
        say(f"Reading {source.name}")
        threads = settings.threads
        needed_fps = min(arguments.max_fps, source.fps if source.live else math.inf)
        if arguments.threads is None and needed_fps < math.inf:
            model, threads = with_fewest_threads(model, needed_fps, settings)
        if threads < settings.threads:
            stack.callback(model.close)
            say(f"Using {threads} of {settings.threads} CPU threads, enough for {needed_fps:g} FPS.")

        loop = LiveLoop(model, feed, monitor, arguments.on_motion)
        sinks: list[Sink] = [StatusLine(model.runtime)]
        log = _open_log(arguments, {**_context(arguments, model, threads, feed, monitor), "idle_w": idle_w})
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
            whole = loop.run(
                [*sinks, watchdog] if watchdog else sinks, Limits(arguments.frames, arguments.seconds)
            )
    summary = _summarise(model, whole, idle_w, log)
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
    say(f"Running {model.path} on {model.runtime}, at {record.size_px} px{', pruned' * record.pruned}")
    say(f"Trained on {record.provenance}. {len(record.labels)} classes: {classes}")
    for note in filter(None, [*notes, stale_warning(model.path, record)]):
        say(note)


def _introduce_meter(monitor: Monitor, idle_s: float | None) -> float | None:
    """Gives the idle power, if that is asked for."""
    if monitor.first_reading is None:
        say(f"Power is not measured: {monitor.why_no_meter}.")
        return None
    say(f"Power covers {monitor.first_reading.covers}.")
    if idle_s is None:
        return None
    say(f"Measuring idle power for {idle_s:g} s")
    return monitor.idle_w(idle_s)


def _framing(arguments: argparse.Namespace) -> Framing:
    return Framing(arguments.rotate, arguments.flip, arguments.crop)


def _await_source(arguments: argparse.Namespace, size_px: int, watchdog: Watchdog | None) -> Source:
    least_px = max(math.ceil(FRAME_MARGIN * size_px), SHOWN_PX * arguments.show)
    settings = SourceSettings(arguments.realtime, least_px, _framing(arguments), arguments.root)
    told = False
    while True:
        try:
            return open_source(arguments.source, settings)
        except NoCamera as absent:
            if not arguments.wait:
                raise
            if not told:
                say(f"{absent}\nWaiting for the camera.")
            told = True
            if watchdog:
                watchdog.feed()
            time.sleep(WAIT_S)


def _context(
    arguments: argparse.Namespace, model: Model, threads: int, feed: Feed, monitor: Monitor
) -> dict[str, Any]:
    record = asdict(model.record)
    kept = ("arch", "pruned", "size_px", "precision", "checkpoint_hash", "trained_on", "synthetic", "labels")
    reading = monitor.first_reading
    return {
        "board": asdict(detect_board(arguments.root)),
        "model": {"file": model.path.name, **{key: record[key] for key in kept}},
        "runtime": model.runtime,
        "threads": threads,
        "max_fps": arguments.max_fps if arguments.max_fps < math.inf else None,
        "on_motion": arguments.on_motion,
        "source": feed.source.name,
        "framing": asdict(_framing(arguments)),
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


def _summarise(model: Model, whole: Period, idle_w: float | None, log: CsvLog | None) -> dict[str, Any]:
    above_idle = None
    if idle_w is not None and whole.power_w is not None and whole.fps:
        above_idle = (whole.power_w - idle_w) / whole.fps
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
        "idle_w": idle_w,
        "joules_above_idle": above_idle,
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
        "joules_above_idle": "  above idle        {joules_above_idle:.3f} J a frame; idle is {idle_w:.2f} W",
        "log": "  log               {log}",
    }
    return "\n".join(line.format(**summary) for key, line in lines.items() if summary[key] is not None)
