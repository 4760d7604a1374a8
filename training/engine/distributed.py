"""Distributed training under `torchrun`. Without it, this process is rank 0 and the only rank."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from datetime import timedelta
from importlib import import_module
from typing import TypeVar

import torch
from torch import distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from edge.core.errors import UserError

T = TypeVar("T")
# The other ranks wait while rank 0 downloads a data set.
TIMEOUT = timedelta(hours=2)


@contextmanager
def joined() -> Iterator[None]:
    """Within this only rank 0 prints. An error that leaves it is still printed by its process."""
    with ExitStack() as stack:
        if under_torchrun():
            if torch.cuda.is_available():
                if on_this_machine() > torch.cuda.device_count():
                    raise UserError("There are more processes than GPUs. Give torchrun --nproc-per-node gpu.")
                torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
            # Imported later, its default arguments would keep the group and its threads past Python's end,
            # where a thread that frees a tensor aborts the process.
            import_module("torch.distributed.nn")
            dist.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=TIMEOUT)
            stack.callback(dist.destroy_process_group)
        if not is_rank_zero():
            nowhere = stack.enter_context(open(os.devnull, "w", encoding="utf-8"))
            stack.enter_context(redirect_stdout(nowhere))
            stack.enter_context(redirect_stderr(nowhere))
        yield


def under_torchrun() -> bool:
    return dist.is_available() and dist.is_torchelastic_launched()


def on_this_machine() -> int:
    return int(os.environ["LOCAL_WORLD_SIZE"]) if under_torchrun() else 1


def _has_joined() -> bool:
    return dist.is_available() and dist.is_initialized()


def size() -> int:
    return dist.get_world_size() if _has_joined() else 1


def rank() -> int:
    return dist.get_rank() if _has_joined() else 0


def is_rank_zero() -> bool:
    """Only rank 0 writes files."""
    return rank() == 0


def share(count: int) -> range:
    """This process's part of `count` items. The parts follow each other in the order of `gather`."""
    return range(count * rank() // size(), count * (rank() + 1) // size())


def require_even_shares(batch: int) -> None:
    if batch % size():
        raise UserError(
            f"A batch of {batch} cannot be shared among {size()} processes. Give a multiple with --batch."
        )


def gather(mine: T) -> list[T]:
    """Every process's value, in order of rank."""
    values = [mine] * size()
    if _has_joined():
        dist.all_gather_object(values, mine)
    return values


def concatenated(mine: Iterable[T]) -> list[T]:
    """Every process's items, so that the results for each `share` are back in order."""
    return [item for part in gather(list(mine)) for item in part]


def on_rank_zero(work: Callable[[], T]) -> T:
    """Rank 0 does the work, and every rank gets its result or its UserError."""
    outcome: list[T | UserError] = []
    try:
        outcome += [work()] if is_rank_zero() else []
    except UserError as error:
        outcome.append(error)
    (result,) = gather(outcome)[0]
    if isinstance(result, UserError):
        raise result
    return result


def data_parallel(model: nn.Module) -> nn.Module:
    """`model`, with its gradients averaged over the ranks."""
    return DistributedDataParallel(model) if _has_joined() else model


def broadcast_buffers(model: nn.Module) -> None:
    """Each process gathers batch norm statistics from its own share, and those of rank 0 are saved."""
    for buffer in model.buffers() if _has_joined() else ():
        dist.broadcast(buffer, 0)
