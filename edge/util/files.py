"""Writing files so that a crash never leaves half of one, and a new one never destroys an old one."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from edge.core.errors import naming, say
from edge.util.scratch import scratch, scratch_folder

_sources: dict[str, str] = {}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_hidden(name: str) -> bool:
    """True for what operating systems and NAS boxes leave beside photos."""
    return name.startswith(".") or name.lower() in {"__macosx", "@eadir", "thumbs.db", "desktop.ini"}


def write_whole(path: Path, content: bytes, mode: int | None = None) -> None:
    """Give `path` this content, or leave it as it was. Its folder is made if it is missing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with naming(path), scratch(path.with_name(f".{path.name}.{os.getpid()}.partial")) as partial:
        with partial.open("wb") as file:
            if mode is not None:
                partial.chmod(mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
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
    """A folder in the cache, which `fill` fills from `source` whenever either of them has changed."""
    status = source.stat()
    stamp = ascii((source.resolve(), status.st_size, status.st_mtime_ns))
    folder = cache_folder() / kind / sha256(stamp.encode())[:16]
    seal = folder.with_suffix(".sha256")

    def is_whole() -> bool:
        return folder.is_dir() and seal.is_file() and seal.read_bytes() == _listing_hash(folder)

    if not is_whole():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(".filling-", folder.parent) as filling:
            new = filling / "new"
            new.mkdir()
            fill(source, new)
            # So that every filling is alike, and a later edit shows.
            for path in new.rglob("*"):
                os.utime(path, ns=(status.st_mtime_ns, status.st_mtime_ns))
            write_whole(seal, _listing_hash(new))
            # Another process of the same run may have been quicker.
            if not is_whole():
                with contextlib.suppress(FileNotFoundError):
                    folder.rename(filling / "old")
                with contextlib.suppress(OSError):
                    new.rename(folder)
    _sources[str(folder)] = as_given(source)
    return folder


def _listing_hash(folder: Path) -> bytes:
    listing = []
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                listing.append((str(path.relative_to(folder)), status.st_size, status.st_mtime_ns))
    return sha256(ascii(sorted(listing)).encode()).encode()


def as_given(text: Path | str) -> str:
    """With each folder of the cache called by the file that it was filled from."""
    if not _sources:
        return str(text)
    pattern = re.escape(str(cache_folder())) + r"[/\\][\w-]+[/\\][0-9a-f]{16}"
    return re.sub(pattern, lambda match: _sources.get(match[0], match[0]), str(text))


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
