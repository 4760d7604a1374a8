"""A zip of photos, unpacked into the cache."""

from __future__ import annotations

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath

from edge.errors import UserError, say
from edge.files import cache_folder, cached_copy
from edge.pictures import is_hidden

MOST_BYTES, MOST_FILES = 10 * 10**9, 500_000
# Photos hardly shrink, and bare bitmaps some tens of times. Small archives may shrink as they like.
MOST_RATIO, ANY_RATIO_BYTES = 200, 10**8
UTF8_FLAG = 0x800
BY_HAND = "If you trust it, unpack it yourself, and name the folder."


def unpacked(archive: Path) -> Path:
    try:
        return cached_copy(archive, "unpacked", _unpack)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"{archive} is damaged or cut off ({error}). Download or make it again.") from error
    except (RuntimeError, NotImplementedError) as error:
        raise UserError(f"{archive} has a password or an unusual compression. {BY_HAND}") from error


def _unpack(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        members = [(member, _place(member, archive)) for member in opened.infolist()]
        # zipfile gives no more of a member than its stated size.
        total = sum(member.file_size for member, _ in members)
        most = min(MOST_BYTES, max(ANY_RATIO_BYTES, MOST_RATIO * archive.stat().st_size))
        if total > most or len(members) > MOST_FILES:
            raise UserError(
                f"{archive} would unpack to {total / 1e9:.1f} GB in {len(members):,} files. The limits are "
                f"{MOST_BYTES / 1e9:.0f} GB, {MOST_RATIO} times its own size, and {MOST_FILES:,} files. "
                + BY_HAND
            )
        if total > shutil.disk_usage(folder).free:
            raise UserError(f"{archive} needs {total / 1e9:.1f} GB in {cache_folder()}. Make room there.")
        say(f"Unpacking {archive} into {cache_folder()}")
        for member, place in members:
            if not member.filename.endswith(("/", "\\")) and not any(map(is_hidden, place.parts)):
                (folder / place).parent.mkdir(parents=True, exist_ok=True)
                with opened.open(member) as source, (folder / place).open("wb") as target:
                    shutil.copyfileobj(source, target)


def _place(member: zipfile.ZipInfo, archive: Path) -> PurePosixPath:
    name = member.filename
    if not member.flag_bits & UTF8_FLAG:
        # macOS and Linux write UTF-8 without saying so. Windows writes the code page that zipfile assumes.
        as_utf8 = name.encode("cp437", "replace").decode(errors="replace")
        name = name if "\ufffd" in as_utf8 else as_utf8
    parts = PureWindowsPath(name)
    if parts.anchor or ".." in parts.parts or any(PureWindowsPath(part).drive for part in parts.parts):
        raise UserError(f"{archive} would write {name!a} outside its folder. Get a sound copy of it.")
    return PurePosixPath(*parts.parts)
