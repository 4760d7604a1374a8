"""A zip or tar of photos, unpacked into the cache."""

from __future__ import annotations

import re
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from edge.core.errors import UserError, require, say
from edge.imaging.loading import MOST_DEPTH
from edge.util.files import as_given, cache_folder, cached_copy, is_hidden
from edge.util.listing import remembered

MOST_BYTES, MOST_FILES = 10 * 10**9, 500_000
# Photos hardly shrink, and bare bitmaps some tens of times. Small archives may shrink as they like.
MOST_RATIO, ANY_RATIO_BYTES = 200, 10**8
MOST_READ_BYTES = 2**22
UTF8_FLAG = 0x800
UNPACK = "Unpack it yourself, and name the folder."
BY_HAND = "If you trust it, unpack it yourself, and name the folder."
# Teachable Machine's project file is a zip.
SUFFIX = re.compile(r"\.(zip|tm|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz|zst)|7z|rar)$", re.IGNORECASE)
# By their first bytes, as browsers unzip a .tar.gz and leave its name.
DECOMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
NOT_READ = {b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}


def is_archive(path: Path) -> bool:
    return bool(SUFFIX.search(path.name))


def bare_name(archive: Path) -> str:
    return SUFFIX.sub("", archive.name)


@remembered
def unpacked(archive: Path) -> Path:
    """Any other path stays as it is."""
    if not (is_archive(archive) and archive.is_file()):
        return archive
    try:
        return cached_copy(archive, "unpacked", _unpack)
    except (RuntimeError, NotImplementedError) as error:
        raise UserError(f"{archive} has a password or an unusual compression. {BY_HAND}") from error
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError) as error:
        # The system's errors have a number, and the decompressors' have none.
        if isinstance(error, OSError) and error.errno is not None:
            fault = f"Cannot unpack {archive} into {cache_folder()}: {error.strerror}"
            raise UserError(f"{fault}. {UNPACK}") from error
        raise UserError(f"{archive} is damaged or cut off ({error}). Download or make it again.") from error


def _unpack(archive: Path, folder: Path) -> None:
    with archive.open("rb") as file:
        start = file.read(8)
    for magic, kind in NOT_READ.items():
        if start.startswith(magic):
            raise UserError(f"{archive} is a {kind} archive, which is not read. {UNPACK}")
    say(f"Unpacking {as_given(archive)} into {cache_folder()}")
    is_named_zip = archive.suffix.lower() in (".zip", ".tm")
    if start.startswith(b"PK\3\4") or (is_named_zip and zipfile.is_zipfile(archive)):
        unzip(archive, folder)
        return
    # Imported only now, as a Python that was built on a board often lacks some of them.
    name = next((each for magic, each in DECOMPRESSORS.items() if start.startswith(magic)), "io")
    module = require(name, f"Unpack {archive} yourself, and name the folder.")
    try:
        with module.open(archive, "rb") as file:
            _untar(_Bounded(file), archive, folder)
    except getattr(module, "LZMAError", EOFError) as error:
        raise tarfile.ReadError(error) from error


def unzip(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        members = [(member, place_in(_name(member), archive)) for member in opened.infolist()]
        # zipfile gives no more of a member than its stated size.
        total = sum(member.file_size for member, _ in members)
        _refuse_excess(archive, total, len(members))
        if total > shutil.disk_usage(folder).free:
            raise UserError(f"{archive} needs {total / 1e9:.1f} GB in {cache_folder()}. Make room there.")
        for member, place in members:
            if not member.filename.endswith(("/", "\\")) and not any(map(is_hidden, place.parts)):
                _write(opened.open(member), folder / place)


def _untar(file: Any, archive: Path, folder: Path) -> None:
    """A tar has no index, so each member is judged before it is read. No link is ever made."""
    total = 0
    with tarfile.open(fileobj=file, mode="r:", encoding="utf-8") as opened:
        for count, member in enumerate(opened, 1):
            place = place_in(member.name, archive)
            # tar stores a file that it meets again as a hard link to the first.
            first = folder / place_in(member.linkname, archive) if member.islnk() else None
            original = first if first and first.is_file() else None
            total += original.stat().st_size if original else max(0, member.size)
            _refuse_excess(archive, max(total, opened.offset - 2048 * count), count)
            if member.isdir() or any(map(is_hidden, place.parts)) or first == folder / place:
                continue
            source = original.open("rb") if original else member.isfile() and opened.extractfile(member)
            if not source:
                raise UserError(f"{archive} holds {member.name!a}, which is a link or a device. {BY_HAND}")
            _write(source, folder / place)
        # tarfile takes a damaged header for the end, and a checksum is only tested once all is read.
        rest = file.read(MOST_READ_BYTES)
        if not rest or any(rest):
            raise EOFError("it does not end as a tar does")


class _Bounded:
    """tarfile reads a header whole, whatever length it claims."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.seek, self.tell = file, file.seek, file.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MOST_READ_BYTES:
            raise tarfile.ReadError("a header is too long")
        return self._file.read(size)


def _refuse_excess(archive: Path, total_bytes: int, count: int) -> None:
    most = min(MOST_BYTES, max(ANY_RATIO_BYTES, MOST_RATIO * archive.stat().st_size))
    if total_bytes > most or count > MOST_FILES:
        raise UserError(
            f"{archive} would unpack to {total_bytes / 1e9:.1f} GB in {count:,} files, or more. "
            f"The limits are {MOST_BYTES / 1e9:.0f} GB, {MOST_RATIO} times its own size, and "
            f"{MOST_FILES:,} files. {BY_HAND}"
        )


def _write(source: IO[bytes], path: Path) -> None:
    with source:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as target:
            shutil.copyfileobj(source, target)


def _name(member: zipfile.ZipInfo) -> str:
    if member.flag_bits & UTF8_FLAG:
        return member.filename
    # macOS and Linux write UTF-8 without saying so. Windows writes the code page that zipfile assumes.
    as_utf8 = member.filename.encode("cp437", "replace").decode(errors="replace")
    return member.filename if "\ufffd" in as_utf8 else as_utf8


def place_in(name: str, archive: Path) -> PurePosixPath:
    parts = PureWindowsPath(name)
    if parts.anchor or ".." in parts.parts or any(PureWindowsPath(part).drive for part in parts.parts):
        raise UserError(f"{archive} would write {name!a} outside its folder. Get a sound copy of it.")
    if len(parts.parts) > MOST_DEPTH:
        raise UserError(f"{archive} has folders nested over {MOST_DEPTH} deep. Move its photos further up.")
    return PurePosixPath(*parts.parts)
