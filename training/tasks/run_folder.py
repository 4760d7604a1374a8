"""The files of one training run in its output folder: the resume states, and at the end the results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edge.util.files import replace_keeping_earlier
from training.data.dataset import Dataset, fingerprint
from training.data.workspace import remember_data
from training.engine import distributed
from training.engine.curves import as_csv, as_plot
from training.engine.loop import Row
from training.engine.resume import ResumeState, start_afresh
from training.tasks.protocol import TrainSettings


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

    def finish(self, checkpoint: bytes, report: bytes, history: list[Row], scores: Mapping[str, str]) -> None:
        """For rank 0. `scores` has the titles of the history's columns."""
        path, histories = self.path, {self.path.stem: history}
        files = {
            path: checkpoint,
            path.with_suffix(".metrics.csv"): as_csv(histories, scores),
            # Not a PNG, which a later run in the photos' own folder would take for a photo.
            path.with_suffix(".metrics.svg"): as_plot(histories, scores, "svg"),
            path.with_suffix(".report.html"): report,
        }
        replace_keeping_earlier(files)
        for finished in (self.first_state.path, *path.parent.glob(self._later)):
            finished.unlink(missing_ok=True)
