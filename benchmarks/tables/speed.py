"""The tables of what models and commands take."""

from __future__ import annotations

from itertools import product
from math import nan
from typing import Any

from benchmarks.tables.cells import Rows, data_name, mean_share, points

INT8 = "LiteRT int8"
# The manual shows the commands on these inputs, and the JSON has them all.
LARGE_INPUTS = ("3,000 photos in 100 classes", "2 minutes of video", "a log of 10 days")


def training_time(figures: Any) -> Rows:
    return [
        ["data", "`train`, s", "`convert`, s"],
        *([data_name(row), f"{row['train_s']:.0f}", f"{row['convert_s']:.0f}"] for row in figures),
    ]


def commands(figures: Any) -> Rows:
    return [
        ["command", "input", "seconds", "peak memory, MB"],
        *(
            [f"`{row['command']}`", row["input"], f"{row['end_s']:.1f}", f"{row['peak_mb']:,.0f}"]
            for row in figures
            if row["input"].endswith(LARGE_INPUTS) and row["command"] != "classify"
        ),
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
