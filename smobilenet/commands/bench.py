"""Measure models in turn on this board: FPS, watts and joules a frame, with intervals."""

from __future__ import annotations

import argparse
import re
from contextlib import ExitStack, closing
from dataclasses import asdict

from edge.app.bench import Bench, Figures
from edge.app.camera_options import add_sensors
from edge.app.model_options import add_model_options, model_options
from edge.core.errors import say
from edge.runtime.backends import RuntimeSettings
from edge.sources.usb import FRAME_SIZE_PX
from edge.system.board import detect_board, power_mode
from edge.system.power.monitor import Monitor
from edge.util.command import MODEL_HELP, number, report
from edge.util.cores import available_cores
from edge.util.intervals import Estimate
from edge.util.table import markdown
from smobilenet.models import open_any_model

# Power sensors are slow.
SECONDS_WITH_METER, SECONDS_WITHOUT = 10.0, 2.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help=MODEL_HELP)
    add("--fps", type=number(float, 1), default=15.0, metavar="N", help="the fixed rate (default: 15)")
    add("--rounds", type=number(int, 2), default=3, metavar="N", help="default: 3")
    add("--seconds", type=number(float, 0.1, 3600), metavar="N",
        help="of each timed run (default: 10 with a power meter, else 2)")  # fmt: skip
    add("--threads", type=number(int, 1, 256), default=available_cores(), metavar="N",
        help="CPU threads for a model (default: every core)")  # fmt: skip
    add_sensors(parser)
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = RuntimeSettings(arguments.threads, model_options=model_options(arguments))
    notes: list[str] = []
    with ExitStack() as stack:
        models = [
            stack.enter_context(closing(open_any_model(name, settings, notes))) for name in arguments.models
        ]
        for note in notes:
            say(note)
        monitor = stack.enter_context(
            closing(Monitor(arguments.root, arguments.meter, all(model.on_gpu for model in models)))
        )
        monitor.start()
        seconds = arguments.seconds or (SECONDS_WITH_METER if monitor.meter else SECONDS_WITHOUT)
        idle_w, rows = Bench(monitor, seconds).compare(models, arguments.fps, arguments.rounds)
    covers = monitor.first_reading.covers if monitor.first_reading else None
    board, mode = detect_board(arguments.root).name, power_mode(arguments.root)
    result = {
        "board": board,
        "power_mode": mode,
        "threads": arguments.threads,
        "rounds": arguments.rounds,
        "seconds": seconds,
        "meter_covers": covers,
        "idle_w": asdict(idle_w) if idle_w else None,
        "rows": [asdict(row) for row in rows],
    }
    lines = [
        f"{board}. Power mode: {mode or 'unknown'}. CPU threads: {arguments.threads}.",
        f"Each frame is resized from {FRAME_SIZE_PX[0]}x{FRAME_SIZE_PX[1]} and run, with no camera. "
        f"Means of {arguments.rounds} rounds of {seconds:g} s, with 95% intervals.",
        f"Power covers {covers}. Idle: {_cell(idle_w, 2)} W."
        if covers
        else f"Power is not measured: {monitor.why_no_meter}.",
    ]
    report(arguments, result, "\n".join([_markdown(rows), "", *lines]))
    return 0


def _cell(value: Estimate | None, decimals: int) -> str:
    return "" if value is None else f"{value.mean:.{decimals}f} ± {value.margin:.{decimals}f}"


def _markdown(rows: list[Figures]) -> str:
    titles = ["model", "runtime", "px", "rate", "FPS", "CPU ms a frame"]
    titles += ["W", "J a frame", "J above idle", "throttling"]
    cells = [
        [
            re.sub(r"([\\|*_`<\[])", r"\\\1", row.model) + " (pruned)" * row.pruned,
            row.runtime, str(row.size_px),
            "flat out" if row.asked_fps is None else f"{row.asked_fps:g} FPS",
            _cell(row.fps, 1), _cell(row.cpu_ms, 1), _cell(row.power_w, 2),
            _cell(row.joules_per_frame, 4), _cell(row.joules_above_idle, 4), row.throttling or "",
        ]
        for row in rows
    ]  # fmt: skip
    return markdown([titles, *cells])
