"""What a training run tells the user: in the terminal, as JSON, and on a page."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from edge.report.chart import Line, chart
from edge.report.markup import box, page, table, tag, warning
from training.data.dataset import Dataset
from training.engine.checkpoint import Checkpoint, checkpoint_bytes
from training.engine.loop import Row
from training.tasks.protocol import Summary

PAGE_SUFFIX = ".report.html"


@dataclass(frozen=True)
class Report:
    data: Dataset
    # The task's own keys for --json.
    figures: dict[str, Any]
    # The scores, for the terminal if it is to show them, and for the page.
    table: str | None
    rows: Sequence[Sequence[str]]
    findings: list[str]
    warnings: list[str]
    # The rest of the page. A generator leaves the drawing to the one rank that writes it.
    sections: Iterable[str]

    def files(self, path: Path, saved: Checkpoint) -> dict[Path, bytes]:
        """The checkpoint at `path`, and the page beside it."""
        title = f"{path.name}, trained on {saved.metadata.provenance}"
        notes = [tag("p", " ".join(self.findings)), *map(warning, self.warnings)]
        parts = [*notes, tag("h2", "Scores"), table(self.rows), *self.sections]
        return {path: checkpoint_bytes(saved), path.with_suffix(PAGE_SUFFIX): page(title, parts)}

    def summary(self, path: Path, saved: Checkpoint) -> Summary:
        page_path = path.with_suffix(PAGE_SUFFIX)
        figures = {
            **self.figures,
            "skipped": self.data.skipped.files,
            "ignored": self.data.skipped.ignored,
            "warnings": self.warnings,
            "report": str(page_path),
        }
        lines = [self.table, *self.findings, *(f"Warning: {each}" for each in self.warnings)]
        lines.append(f"Wrote {path}, and a report in {page_path}")
        return Summary(path, saved.metadata, figures, "\n".join(filter(None, lines)))


def data_figures(data: Dataset) -> dict[str, Any]:
    """For the tasks that learn from labels."""
    return {
        "classes": data.labels,
        "counts": data.counts(),
        "val_learned_afterwards": data.set_aside,
        "copies": asdict(data.duplicates),
    }


def dense_figures(data: Dataset, scores: Any, thresholds: Sequence[float]) -> dict[str, Any]:
    """`scores` is a detector's or a segmenter's dataclass."""
    return {
        **data_figures(data),
        **{f"val_{key}": value for key, value in asdict(scores).items() if key != "per_class"},
        "thresholds": dict(zip(data.labels, thresholds)),
        "per_class": scores.per_class,
    }


def gallery(heading: str, advice: str, key: str, figures: Iterable[str], kind: str = "photos") -> list[str]:
    """Nothing, if there are no figures."""
    shown = list(figures)
    return [tag("h2", heading), tag("p", advice), key, box(kind, shown)] if shown else []


def curves(history: Sequence[Row], column: str, score: str) -> list[str]:
    charts = [
        chart(name, "step", [Line([(row["step"], row[its]) for row in history])])
        for name, its in (("training loss", "loss"), (score, column))
    ]
    return [tag("h2", "Training"), box("charts", charts)] if history else []
