"""The report on camera logs: one run, or several side by side."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from edge.report.chart import Line, chart, keyed, legend
from edge.report.log_file import Run, known
from edge.report.markup import box, page, table_of_cells, tag

CHARTS = {
    "fps": "frames a second",
    "latency_p50_ms": "median latency in ms",
    "power_w": "power in W",
    "joules_per_frame": "joules a frame",
    "temperature_c": "temperature in °C",
}
SETTINGS = {
    "board": "board.name", "power mode": "power_mode", "power covers": "meter_covers", "model": "model.file",
    "trained on": "model.trained_on", "input in px": "model.size_px", "runtime": "runtime",
    "source": "source", "--threads": "threads", "--max-fps": "max_fps", "--on-motion": "on_motion",
    "--rotate": "framing.rotate", "--flip": "framing.flip", "--crop": "framing.crop",
}  # fmt: skip
MOST_POINTS, WHOLE_ROW_S = 400, 0.9
UNITS = {"seconds": 1, "minutes": 60, "hours": 3600}


def runs_report(runs: Sequence[Run], seen: Iterable[str]) -> bytes:
    """`seen` is HTML."""
    longest_s = max(run.numbers["elapsed_s"][-1] for run in runs)
    unit = max(UNITS, key=lambda name: UNITS[name] * (longest_s >= 3 * UNITS[name]))
    charts = [
        chart(title, unit, [_line(run, name, UNITS[unit]) for run in runs]) for name, title in CHARTS.items()
    ]
    missing = "; ".join(title for title, drawn in zip(CHARTS.values(), charts) if not drawn)
    notes = (
        "A shaded stretch is one in which that run's board was throttled."
        + f" Not measured: {missing}." * bool(missing)
    )
    names = _names([run.path for run in runs])
    key = legend(names) if runs[1:] else ""
    return page(
        "Camera runs" if runs[1:] else "Camera run",
        [_summary(runs, names), tag("p", notes), key, box("charts", charts), *seen],
    )


def _line(run: Run, name: str, unit_s: float) -> Line:
    """Rows are averaged in even stretches, so that a week draws as quickly as a minute."""
    step = math.ceil(len(run.seconds) / MOST_POINTS)
    points: list[tuple[float, float | None]] = []
    marked: list[tuple[float, float]] = []
    # A run ends on a part of a second, which is too short to give a rate: one frame in it is a spike.
    count = max(1, len(run.seconds) - int(run.seconds[-1] < WHOLE_ROW_S))
    throttled = run.throttled()
    for start in range(0, count, step):
        some = slice(start, min(start + step, count))
        values, end = known(run.numbers[name][some]), float(run.numbers["elapsed_s"][some][-1]) / unit_s
        points.append((end, float(values.mean()) if values.size else None))
        if throttled[some].any():
            begin = end - float(run.seconds[some].sum()) / unit_s
            marked.append((marked.pop()[0] if marked and math.isclose(marked[-1][1], begin) else begin, end))
    return Line(points, marked)


def _summary(runs: Sequence[Run], names: Sequence[str]) -> str:
    forms = {
        "fps": ("FPS", "{:.1f}"), "latency_ms": ("latency", "{:.1f} ms"), "power_w": ("power", "{:.2f} W"),
        "joules_per_frame": ("energy a frame", "{:.3f} J"), "max_temperature_c": ("hottest", "{:.0f} °C"),
        "throttled_s": ("throttled for", "{:.0f} s"), "seconds": ("length", "{:,.0f} s"),
        "frames": ("frames", "{:,}"), "dropped": ("dropped", "{:,}"),
    }  # fmt: skip
    figures = [run.figures() for run in runs]
    rows = {
        title: ["not measured" if its[key] is None else form.format(its[key]) for its in figures]
        for key, (title, form) in forms.items()
    }
    rows["throttling"] = [", ".join(its["throttling"]) for its in figures]
    rows.update({title: [_setting(run.context, key) for run in runs] for title, key in SETTINGS.items()})
    titles = [tag("th", "log"), *(f"<th>{keyed(*pair)}</th>" for pair in enumerate(names))]
    body = [
        [tag("th", title), *(tag("td", cell) for cell in cells)]
        for title, cells in rows.items()
        if any(cells)
    ]
    return table_of_cells([titles, *body])


def _setting(found: Any, key: str) -> str:
    for name in key.split("."):
        found = found.get(name) if isinstance(found, dict) else None
    if isinstance(found, list):
        return ",".join(map(str, found))
    if not found:
        return ""
    if found is True:
        return "yes"
    return f"{found:g}" if isinstance(found, float) else str(found)


def _names(paths: Sequence[Path]) -> list[str]:
    """Each with as many of its folders as it takes to tell them all apart."""
    parts = [path.resolve().parts for path in paths]
    depths = range(1, max(map(len, parts)) + 1)
    depth = next((depth for depth in depths if len({each[-depth:] for each in parts}) == len(parts)), 1)
    return [Path(*each[-depth:]).as_posix() for each in parts]
