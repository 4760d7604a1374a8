"""The plot of one data set's results."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.tables.speed import sizes_of


def plot(figures: dict[str, Any], cpu: str, path: Path) -> None:
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    rows = figures["rows"]
    for name in dict.fromkeys(row["network"] for row in rows):
        its = [row for row in rows if row["network"] == name]
        points = [(min(row["one_thread_ms"].values()), row["top1"]) for row in its]
        ours = name.startswith("smobilenet")
        (line,) = axes.plot(*zip(*points), "*" if ours else "o-", markersize=13 if ours else 5, label=name)
        for row, point in zip(its, points):
            seeds = row["top1_by_seed"]
            axes.vlines(point[0], min(seeds), max(seeds), line.get_color(), alpha=0.4)
            if ours:
                line.set_label(f"{name}, {sizes_of(row)} px")
            else:
                axes.annotate(f"{sizes_of(row)} px", point, (7, -10), textcoords="offset points", fontsize=8)
    axes.set(
        xlabel="model time on one thread of its fastest runtime, ms", ylabel="top-1, with the seeds' range"
    )
    axes.set_title(f"{figures['data']}, on {cpu}", fontsize=10)
    axes.set_xlim(0, 1.15 * axes.get_xlim()[1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right", fontsize=8)
    figure.savefig(path, dpi=110)
