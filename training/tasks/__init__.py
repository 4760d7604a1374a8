"""What each task does in training and conversion. A task is a folder here, and a line in the table."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data.fetched import fetched_task, labelled_only
from edge.util.listing import listed_once
from training.data.synthetic import is_synthetic
from training.data.workspace import default_data, refuse_to_displace_real_model
from training.engine import distributed
from training.engine.checkpoint import Checkpoint, read_checkpoint
from training.tasks.anomaly.task import ANOMALY
from training.tasks.classify.task import CLASSIFY
from training.tasks.detect.task import DETECT
from training.tasks.protocol import Summary, TrainSettings
from training.tasks.segment.task import SEGMENT

# Data is for the first task that it fits.
TASKS = {"anomaly": ANOMALY, "segment": SEGMENT, "detect": DETECT, "classify": CLASSIFY}


@listed_once()
def train(given: Sequence[Path], out: Path, task: str | None, settings: TrainSettings) -> Summary:
    settings = settings._replace(data=given or distributed.on_rank_zero(lambda: default_data(out)))
    roots = labelled_only(settings.data)
    if all(map(is_synthetic, roots)):
        refuse_to_displace_real_model(out)
    task = task or fetched_task(roots) or next(name for name, each in TASKS.items() if each.fits(roots))
    say(f"Task:       {task}")
    for option in settings.given():
        if option not in TASKS[task].options:
            takers = " or ".join(name for name, each in TASKS.items() if option in each.options)
            raise UserError(f"The task is {task}, and only {takers} takes {option}. Leave it out.")
    return TASKS[task].train(roots, out, settings)


def load_checkpoint(path: Path) -> Checkpoint:
    checkpoint = read_checkpoint(path, {name: task.build for name, task in TASKS.items()})
    if path.suffix == ".safetensors":
        return checkpoint
    return checkpoint.with_metadata(**TASKS[checkpoint.metadata.task].derived(checkpoint.network))
