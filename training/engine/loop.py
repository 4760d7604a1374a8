"""The one training loop: for fine-tuning, for distillation, and for training from scratch."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edge.core.errors import UserError
from training.engine import distributed
from training.engine.device import mixed_precision
from training.engine.graphs import Replayed
from training.engine.optimise import ScheduledOptimiser
from training.engine.prefetch import prefetch
from training.engine.progress import progress
from training.engine.resume import ResumeState
from training.models.network import device_of, is_finite, quicken

Row = dict[str, float]
SAVE_EVERY_S, READ_EVERY_STEPS = 20, 10


@dataclass(frozen=True)
class TrainingSpec:
    title: str
    # This process's share of a step's batch. It depends on the step alone, which makes resuming exact.
    batch: Callable[[int], Sequence[Tensor]]
    # Gives the scores for a row of the history. Every process calls it at once.
    measure: Callable[[], Row]
    rows: int
    # Whether the loss can be `Replayed`.
    replayable: bool = False


@dataclass
class History:
    rows: list[Row] = field(default_factory=list)
    losses_since_row: list[float] = field(default_factory=list)
    seconds: float = 0.0


def learn(
    model: nn.Module,
    optimiser: ScheduledOptimiser,
    spec: TrainingSpec,
    resume_state: ResumeState | None = None,
) -> list[Row]:
    """Train `model`, which takes a batch and gives its loss. Gives the history's rows."""
    history = History()
    if resume_state and (saved := resume_state.open()):
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["descent"])
        history = History(**saved["history"])
    quicken(model)
    backward = _backward(model, spec.replayable)
    row_steps = {optimiser.steps * (row + 1) // spec.rows for row in range(spec.rows)}
    saved_at = time.monotonic()
    started_at = saved_at - history.seconds
    done, steps = optimiser.done, optimiser.steps
    batches = prefetch(spec.batch, range(done, steps))
    bar = progress(batches, spec.title, total=steps, initial=done, unit="step", disable=not steps)
    losses: list[Tensor] = []
    for batch in bar:
        losses.append(backward(batch))
        optimiser.step()
        # Reading a loss waits for a GPU, which would then have no next step to work on.
        if len(losses) < READ_EVERY_STEPS and optimiser.done not in row_steps:
            continue
        for step, value in enumerate(torch.stack(losses).tolist(), optimiser.done - len(losses) + 1):
            if not np.isfinite(value):
                raise _diverged(step)
            history.losses_since_row.append(value)
        losses.clear()
        history.seconds = time.monotonic() - started_at
        bar.set_postfix(loss=f"{np.mean(history.losses_since_row[-50:]):.3f}", refresh=False)
        if optimiser.done in row_steps:
            distributed.broadcast_buffers(model)
            mean_loss = float(np.mean(distributed.gather(history.losses_since_row)))
            row = {"step": optimiser.done, "seconds": history.seconds, "loss": mean_loss, **spec.measure()}
            history.rows.append(row)
            history.losses_since_row.clear()
        if time.monotonic() - saved_at > SAVE_EVERY_S or optimiser.done == optimiser.steps:
            # A finite loss can still have given gradients that are not.
            if not is_finite(model):
                raise _diverged(optimiser.done)
            state = {"model": model.state_dict(), "descent": optimiser.state_dict(), "history": vars(history)}
            if resume_state:
                resume_state.save(state)
            saved_at = time.monotonic()
    return history.rows


def _backward(model: nn.Module, replayable: bool) -> Callable[[Sequence[Tensor]], Tensor]:
    """A function that gives a batch's loss, and leaves the gradients in the parameters."""
    device, parameters = device_of(model), list(model.parameters())
    shared_model = distributed.data_parallel(model)

    def differentiate(*batch: Tensor) -> list[Any]:
        with mixed_precision(device):
            loss = shared_model(*(tensor.to(device, non_blocking=True) for tensor in batch))
        loss.backward()
        return [loss.detach(), *(parameter.grad for parameter in parameters)]

    run = Replayed(differentiate, device) if replayable and shared_model is model else differentiate

    def backward(batch: Sequence[Tensor]) -> Tensor:
        loss, *gradients = run(*batch)
        for parameter, gradient in zip(parameters, gradients):
            parameter.grad = gradient
        return loss.clone()

    return backward


def _diverged(step: int) -> UserError:
    return UserError(
        f"Training diverged at step {step}: the loss or the weights became NaN, so this "
        "model is not saved. Try another --seed or a larger --batch; on a GPU, check its driver."
    )
