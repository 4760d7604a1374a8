"""Finding the picture that a table's cell names."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from pathlib import Path

from edge.datasets import role_of


def _plain(name: str) -> str:
    # A spreadsheet drops the zeros in front of a number.
    return unicodedata.normalize("NFC", name).casefold().lstrip("0")


class NamedFiles:
    """A cell may give a path from anywhere, a bare name, or a name without its suffix, in any case."""

    def __init__(self, root: Path, pictures: Iterable[Path]) -> None:
        self._root = root
        self._by_name: dict[str, list[Path]] = {}
        for path in pictures:
            for name in (path.name, path.stem):
                self._by_name.setdefault(_plain(name), []).append(path)

    def has(self, cell: str) -> bool:
        return bool(cell) and _plain(cell.replace("\\", "/").rpartition("/")[2]) in self._by_name

    def role(self, path: Path) -> str | None:
        """That of the folder in which it lies."""
        return next(filter(None, map(role_of, path.relative_to(self._root).parts[:-1])), None)

    def find(self, cell: str, beside: Path, role: str | None) -> list[Path]:
        """The best matches: by the cell's own folders, then by the row's role, then by the table's folder."""
        *folders, name = cell.replace("\\", "/").split("/")

        def fit(path: Path) -> tuple[int, bool, bool, bool]:
            same = [_plain(a) == _plain(b) for a, b in zip(folders[::-1], path.parts[-2::-1])]
            exact = name in (path.name, path.stem)
            return [*same, False].index(False), self.role(path) == role, path.parent == beside, exact

        fits = {path: fit(path) for path in self._by_name.get(_plain(name), [])}
        return [path for path in fits if fits[path] == max(fits.values())]
