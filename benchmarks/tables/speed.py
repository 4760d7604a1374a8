"""The tables of what models and commands take."""

from __future__ import annotations

from itertools import product
from math import nan
from typing import Any

from benchmarks.tables.cells import Rows, data_name, mean_share, points

INT8 = "LiteRT int8"


def training_time(figures: Any) -> Rows:
    return [
        ["data", "`train`, s", "`convert`, s"],
        *([data_name(row), f"{row['train_s']:.0f}", f"{row['convert_s']:.0f}"] for row in figures),
    ]


def commands(figures: Any) -> Rows:
    names = {
        "camera.py": "device_scripts/camera.py",
        "classify": "Classifier.classify()",
        "live": "Classifier.live()",
        "create_model": "create_model()",
    }
    return [
        ["command", "input", "first result, s", "end, s", "CPU time, s", "peak memory, MB"],
        *(
            [
                f"`{names.get(row['command'], row['command'])}`",
                row["input"],
                *("" if row[key] is None else f"{row[key]:.1f}" for key in ("first_s", "end_s", "cpu_s")),
                f"{row['peak_mb']:,.0f}",
            ]
            for row in figures
        ),
    ]


def _network(row: dict[str, Any]) -> str:
    return "MobileNetV2" if row["arch"] == "mobilenetv2" else f"S-MobileNet, {row['stem']} stem"


def speed(figures: Any) -> Rows:
    default = figures[0]["one_thread_ms"]
    runtimes = list(default)

    def cell(times_ms: dict[str, float], runtime: str) -> str:
        ratio = times_ms[runtime] / default[runtime]
        return f"{times_ms[runtime]:.2f}" + f" ({ratio:.2f}x)" * (times_ms is not default)

    return [
        ["network", "px", "million MACs", *(f"{runtime}, ms" for runtime in runtimes)],
        *(
            [
                _network(row) + " (the default)" * (row is figures[0]),
                str(row["size_px"]),
                f"{row['macs'] / 1e6:.0f}",
                *(cell(row["one_thread_ms"], runtime) for runtime in runtimes),
            ]
            for row in figures
        ),
    ]


def layers(figures: Any) -> Rows:
    return [
        ["ms", *(f"{row['model']}, {row['size_px']} px, {row['precision']}" for row in figures)],
        *([part, *(f"{row['parts_ms'][part]:.2f}" for row in figures)] for part in figures[0]["parts_ms"]),
        ["whole model", *(f"{row['whole_ms']:.2f}" for row in figures)],
    ]


def sizes_of(row: dict[str, Any]) -> str:
    return ", ".join(map(str, sorted(set(row["sizes_px"]))))


def _least_ms(row: dict[str, Any], runtimes: str = "") -> float | None:
    """Among the runtimes whose name holds that text."""
    return min((ms for name, ms in row["one_thread_ms"].items() if runtimes in name), default=None)


def rivals(figures: Any) -> Rows:
    titles = ["top-1", "points against the default", "LiteRT int8, ms", "its worst photo, ms", "quickest, ms"]
    rows: Rows = [[figures["data"], "px", *titles]]
    for row in figures["rows"]:
        times_ms = row["one_thread_ms"]
        best = min(times_ms, key=times_ms.get)
        rows.append(
            [
                row["network"],
                sizes_of(row),
                mean_share([{"top1": top1} for top1 in row["top1_by_seed"]], "top1"),
                points(row["against_default"]) if row["against_default"] else "",
                *(f"{ms[INT8]:.2f}" if INT8 in ms else "" for ms in (times_ms, row["worst_ms"])),
                f"{times_ms[best]:.2f}, {best}",
            ]
        )
    return rows


def leads(figures: Any) -> Rows:
    default, fastest, *others = figures["rows"]
    rows: Rows = [["model", "runtimes", "the quickest rival that is as accurate", "its time over ours"]]
    for ours, (title, runtimes) in product((default, fastest), {INT8: INT8, "any": ""}.items()):
        timed = [(ms, n) for n, row in enumerate(others) if (ms := _least_ms(row, runtimes))]
        enough = min(ours["top1"], max(others[n]["top1"] for _, n in timed))
        ms, number = min((ms, n) for ms, n in timed if others[n]["top1"] >= enough)
        name = f"{others[number]['network']} at {sizes_of(others[number])} px"
        name += ", though less accurate" * (enough < ours["top1"])
        rows.append([ours["network"], title, name, f"{ms / (_least_ms(ours, runtimes) or nan):.2f}"])
    return rows
