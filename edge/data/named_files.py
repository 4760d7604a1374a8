"""Finding the picture that a file of labels names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from urllib.parse import unquote

from edge.data.names import FILLERS, role_of
from edge.imaging.loading import is_picture

# What stands beside a role in the name of a file of labels.
TABLE_WORDS = {
    *FILLERS, "list", "split", "annotations", "annotation", "metadata", "instances", "label", "imagelabels",
    "human", "bbox",
}  # fmt: skip
# Label Studio puts eight digits before the name of an upload, and of any other picture that it exports.
EXPORTED = "[0-9a-f]{8}__"


def plain_stem(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem).casefold()


def _plain(name: str) -> str:
    # A spreadsheet drops the zeros in front of a number.
    return unicodedata.normalize("NFKC", name).casefold().lstrip("0")


def _as_uploaded(name: str) -> str:
    """Label Studio takes spaces and brackets out of the name of an upload."""
    return re.sub(r"[^-\w.]", "", _plain(name).replace(" ", "_"))


def _url_path(cell: str) -> str:
    """Label Studio's local files are in the query; a signed link has its keys there."""
    local = re.search(r"[?&]d=([^&]+)", cell)
    return unquote(local[1] if local else cell.partition("?")[0])


def looks_like_picture(cell: str) -> bool:
    return is_picture(Path(cell)) or is_picture(Path(_url_path(cell)))


def _parts(cell: str) -> list[str]:
    return [part for part in cell.replace("\\", "/").split("/") if part not in ("", ".", "..")]


class NamedFiles:
    """A cell may give a URL, a path from anywhere or a bare name, in any case, with any suffix or none."""

    def __init__(self, root: Path, pictures: Sequence[Path]) -> None:
        self.root, self.pictures = root, pictures
        # By the name of its folder, or by None; and by its own, with and without the suffix.
        self._index: dict[tuple[str | None, str], list[Path]] = {}
        folders = {folder: _plain(folder.absolute().name) for folder in {path.parent for path in pictures}}
        for path in pictures:
            for key in product((None, folders[path.parent]), (_plain(path.name), _plain(path.stem))):
                self._index.setdefault(key, []).append(path)

    @cached_property
    def _uploads(self) -> dict[str, Path]:
        return {_as_uploaded(path.name): path for path in self.pictures[::-1]}

    def _spelt(self, cell: str) -> str:
        """The cell as a path. A file's own name may hold a % or a ?, so that comes first."""
        if ("%" in cell or "?" in cell) and (re.search(r"[?&]d=", cell) or not self._named(cell, False)):
            cell = _url_path(cell)
        upload = re.search(rf"(?:^|/)(?:upload/(?:\d+/)?[0-9a-f]{{8}}-|{EXPORTED})([^/]+)$", cell)
        if upload and not self._named(cell, False):
            originals = [*self._named(upload[1], False), self._uploads.get(_as_uploaded(upload[1]))]
            return originals[0].name if originals[0] else cell
        return cell

    def _named(self, cell: str, in_its_folder: bool) -> list[Path]:
        *folders, name = _parts(cell) or [""]
        if not name or (in_its_folder and not folders):
            return []
        folder = _plain(folders[-1]) if in_its_folder else None
        found = self._index.get((folder, _plain(name)), [])
        # Its picture may since have been converted.
        if found or not is_picture(Path(name)):
            return found
        return self._index.get((folder, _plain(Path(name).stem)), [])

    def has(self, cell: str, in_its_folder: bool = False) -> bool:
        return bool(self._named(self._spelt(cell), in_its_folder))

    def has_file(self, cell: str) -> bool:
        """With a picture's suffix, so that it is no mere word or number."""
        return looks_like_picture(cell) and self.has(cell)

    def role(self, path: Path) -> str | None:
        """That of the folder in which it lies."""
        return next(filter(None, map(role_of, path.parts[len(self.root.parts) : -1])), None)

    def table_role(self, path: Path) -> str | None:
        """As in train.csv, val_list.txt and instances_test2017.json; else that of its folder."""
        words = [word for word in re.findall(r"[^\W\d_]+", path.stem.lower()) if word not in TABLE_WORDS]
        return role_of(" ".join(words)) or self.role(path)

    def match(self, path: Path, names: Sequence[tuple[str, str | None]], by_tool: bool) -> list[list[Path]]:
        """The best matches for each name, with its role, that the file at `path` gives."""
        default, found = self.table_role(path) or "train", []
        folders_hold = any(self.has(name, in_its_folder=True) for name, _ in names)
        for name, role in names:
            # Datumaro and CVAT keep each subset's pictures in a folder of its name.
            in_subset = by_tool and "/" not in name and self.has(f"{path.stem}/{name}", in_its_folder=True)
            cell = f"{path.stem}/{name}" if in_subset else name
            found.append(self.find(cell, path.parent, role or default, in_subset or folders_hold))
        return found

    def find(self, cell: str, beside: Path, role: str | None, folders_hold: bool) -> list[Path]:
        """The best matches: by the cell's own folders, then by the row's role, then by the table's folder.

        Unless `folders_hold`, the cell's folders may be those of another machine.
        """
        cell = self._spelt(cell.replace("\\", "/"))
        *folders, name = _parts(cell) or [""]

        def fit(path: Path) -> tuple[int, bool, tuple[bool, bool], bool]:
            same = [_plain(a) == _plain(b) for a, b in zip(folders[::-1], path.parts[-2::-1])]
            exact = name in (path.name, path.stem)
            near = path.parent == beside, beside in path.parents
            return [*same, False].index(False), self.role(path) == role, near, exact

        if len(named := self._named(cell, folders_hold and bool(folders))) < 2:
            return named
        fits = {path: fit(path) for path in named}
        best = max(fits.values(), default=None)
        return [path for path in fits if fits[path] == best]
