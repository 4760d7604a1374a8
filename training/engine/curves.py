"""A run's history as a CSV file and as a plot."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from training.engine.loop import Row


def curve_files(
    model: Path, histories: Mapping[str, Sequence[Row]], scores: Mapping[str, str]
) -> dict[Path, bytes]:
    return {
        model.with_suffix(".metrics.csv"): as_csv(histories, scores),
        # Not a PNG, which a later run in the photos' own folder would take for a photo.
        model.with_suffix(".metrics.svg"): as_plot(histories, scores, "svg"),
    }


def as_csv(histories: Mapping[str, Sequence[Row]], scores: Iterable[str]) -> bytes:
    text = io.StringIO()
    columns = ["step", "seconds", "loss", *scores]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["run", *columns])
    for name, rows in histories.items():
        writer.writerows([name, *(round(row[column], 4) for column in columns)] for row in rows)
    return text.getvalue().encode()


def as_plot(
    histories: Mapping[str, Sequence[Row]], scores: Mapping[str, str], kind: str, title: str = ""
) -> bytes:
    """A png or an svg, with a panel for the loss and one for each score. `scores` has their titles."""
    from matplotlib.figure import Figure  # Slow to import, and opening a checkpoint does not need it.
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(3.8 * (1 + len(scores)), 3.3), layout="constrained")
    for axes, column in zip(figure.subplots(1, 1 + len(scores)), ["loss", *scores]):
        for name, rows in histories.items():
            axes.plot([row["step"] for row in rows], [row[column] for row in rows], ".-", label=name)
        axes.set(title=scores.get(column, "training loss"), xlabel="step")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.grid(alpha=0.3)
        if column != "loss":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.axes[0].legend()
    if title:
        figure.suptitle(title)
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=100)
    return file.getvalue()
