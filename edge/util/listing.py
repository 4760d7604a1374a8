"""What folders hold. While a data set is read, each folder is listed only once."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from edge.util.files import is_hidden

T = TypeVar("T")
_memory: ContextVar[dict[Any, Any] | None] = ContextVar("listings", default=None)


@contextlib.contextmanager
def listed_once() -> Iterator[None]:
    """Within it, folders are taken not to change. It is a decorator too, and it nests."""
    outer = _memory.get()
    token = _memory.set({} if outer is None else outer)
    try:
        yield
    finally:
        _memory.reset(token)


def forget() -> None:
    """Frees what has been remembered so far."""
    (_memory.get() or {}).clear()


def remembered(function: Callable[[Path], T]) -> Callable[[Path], T]:
    """Within `listed_once`, it runs once for each path."""

    @functools.wraps(function)
    def recall(path: Path) -> T:
        if (memory := _memory.get()) is None:
            return function(path)
        if (function, path) not in memory:
            memory[function, path] = function(path)
        return memory[function, path]

    return recall


@remembered
def folders_and_files(folder: Path) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """Those that are not hidden, by name."""
    with os.scandir(folder) as listing:
        entries = sorted((entry.name, _is_folder(entry)) for entry in listing if not is_hidden(entry.name))
    return (
        tuple(folder / name for name, is_folder in entries if is_folder),
        tuple(folder / name for name, is_folder in entries if not is_folder),
    )


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # A link may lead nowhere, or in a circle.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def subfolders(folder: Path) -> list[Path]:
    return list(folders_and_files(folder)[0])


def loose_files(folder: Path) -> list[Path]:
    return list(folders_and_files(folder)[1])
