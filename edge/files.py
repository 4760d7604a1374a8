"""Writing files so that a crash never leaves half of one, and a new one never destroys an old one."""

from __future__ import annotations

import hashlib
import itertools
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_whole(path: Path, content: bytes) -> None:
    """Give `path` this content, or leave it as it was."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "smobilenet")


def timestamp() -> str:
    return time.strftime("%Y%m%d-%H%M%S")


def numbered(path: Path) -> Iterator[Path]:
    """`path`, then the same with -2, -3 and so on before its suffix."""
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.stem}-{number}{path.suffix}")


def keep_in_runs(files: Sequence[Path]) -> Path:
    """Copy files that are about to be replaced into a new folder under runs/ beside them."""
    folder = next(p for p in numbered(files[0].parent / "runs" / timestamp()) if not p.exists())
    folder.mkdir(parents=True)
    for file in files:
        write_whole(folder / file.name, file.read_bytes())
        shutil.copystat(file, folder / file.name)
    return folder
