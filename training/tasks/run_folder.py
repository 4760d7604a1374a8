"""The files of one training run in its output folder: the resume states, and at the end the results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edge.util.files import replace_keeping_earlier
from training.data.dataset import Dataset, fingerprint
from training.data.workspace import remember_data
from training.engine import distributed
from training.engine.checkpoint import Checkpoint
from training.engine.curves import curve_files
from training.engine.loop import Row
from training.engine.resume import ResumeState, start_afresh
from training.tasks.protocol import Summary, TrainSettings
from training.tasks.report import Report


class RunFolder:
    def __init__(
        self, out: Path, roots: Sequence[Path], data: Dataset, settings: TrainSettings, **job: Any
    ) -> None:
        """`job` has the task's own settings that decide the result."""
        self.path, self._later = out / f"{settings.arch}.pt", f"{settings.arch}.*.resume"
        job = {
            "photos": fingerprint(data.train),
            "validation photos": fingerprint(data.val) if data.set_aside else None,
            "stem": settings.stem,
            "size": data.inputs.size_px,
            "seed": settings.seed,
            "grey": data.inputs.grey_share or None,
            **job,
        }
        self.first_state = ResumeState(self.path.with_suffix(".resume"), job, settings.resume)
        out.mkdir(parents=True, exist_ok=True)
        if distributed.is_rank_zero():
            remember_data(out, settings.data or roots)
            start_afresh(() if settings.resume else out.glob(self._later))

    def later_state(self, name: str) -> ResumeState:
        return ResumeState(self.path.with_name(self._later.replace("*", name)), self.first_state.job, True)

    def finish(
        self, saved: Checkpoint, report: Report, history: list[Row], scores: Mapping[str, str]
    ) -> Summary:
        """`scores` has the titles of the history's columns."""
        path = self.path
        if distributed.is_rank_zero():
            curves = curve_files(path, {path.stem: history}, scores)
            replace_keeping_earlier(report.files(path, saved) | curves)
            for finished in (self.first_state.path, *path.parent.glob(self._later)):
                finished.unlink(missing_ok=True)
        return report.summary(path, saved)
