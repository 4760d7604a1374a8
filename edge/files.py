"""Writing files so that a crash never leaves half of one, and a new one never destroys an old one."""

from __future__ import annotations

import hashlib
import itertools
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from edge.errors import say


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_whole(path: Path, content: bytes, mode: int | None = None) -> None:
    """Give `path` this content, or leave it as it was."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            partial.chmod(mode)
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


def replace_keeping_earlier(files: Mapping[Path, bytes]) -> None:
    """Write files of one folder. If any differs from one that is there, the earlier set is kept in runs/."""
    earlier = [path for path in files if path.exists()]
    if any(path.read_bytes() != files[path] for path in earlier):
        say(f"The earlier {earlier[0].name} is kept in {keep_in_runs(earlier)}")
    for path, content in files.items():
        write_whole(path, content)
