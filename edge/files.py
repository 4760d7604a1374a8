"""Writing files so that a crash never leaves half of one, and a new one never destroys an old one."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from edge.errors import say


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_whole(path: Path, content: bytes, mode: int | None = None) -> None:
    """Give `path` this content, or leave it as it was."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if mode is not None:
                partial.chmod(mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """So that a new name outlasts a power cut. Windows, and some network drives, cannot."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "smobilenet")


def cached_copy(source: Path, kind: str, fill: Callable[[Path, Path], None]) -> Path:
    """A folder in the cache, which `fill` fills from `source` whenever that has changed."""
    status = source.stat()
    stamp = ascii((source.resolve(), status.st_size, status.st_mtime_ns))
    folder = cache_folder() / kind / sha256(stamp.encode())[:16]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".filling-", dir=folder.parent) as scratch:
            Path(scratch, "new").mkdir()
            fill(source, Path(scratch, "new"))
            # Another process of the same run may have been quicker.
            with contextlib.suppress(OSError):
                Path(scratch, "new").rename(folder)
    return folder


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
