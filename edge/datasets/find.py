"""From what the user typed as DATA to its photos, by role."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Collection
from pathlib import Path

from edge.datasets import LAYOUT, Part, Skipped, role_of
from edge.datasets.archive import unpacked
from edge.datasets.folders import in_folders, loose_files, past_wrappers, subfolders
from edge.datasets.tables import in_tables, is_table
from edge.errors import UserError, say


def find_dataset(data: Path, skipped: Skipped, labels: Collection[str] = ()) -> dict[str, Part]:
    """Takes a folder, a zip or a CSV. What is not split is all "train". `labels` are known classes."""
    if not data.exists():
        raise UserError(f"{data} does not exist. {LAYOUT}")
    if data.is_dir():
        return _in_folder(data, skipped, labels)
    if data.suffix.lower() == ".zip":
        root = unpacked(data)
        parts = _in_folder(root, skipped, labels)
        return {role: Part(p.photos, p.origin.replace(str(root), str(data))) for role, p in parts.items()}
    if not is_table(data):
        raise UserError(f"{data} is not a folder, a zip or a CSV. {LAYOUT} Save a spreadsheet as CSV.")
    if parts := in_tables(data.parent, [data], skipped):
        return parts
    raise UserError(
        f"{data} labels none of the pictures in and below its folder. "
        "It needs a column of their file names, and one of labels."
    )


def _in_folder(folder: Path, skipped: Skipped, labels: Collection[str]) -> dict[str, Part]:
    root = past_wrappers(folder, labels)
    tables = _tables(folder, root)
    classes = _probe_folders(root, labels) if tables else None
    if tables and classes is None and (parts := in_tables(folder, tables, skipped)):
        return parts
    if tables and classes is not None:
        _refuse_disagreement(folder, tables, classes)
    for table in tables:
        say(f"Ignored {table}: {'the folders give the classes' if classes else 'it labels no picture here'}.")
    return in_folders(root, skipped, labels)


def _tables(folder: Path, root: Path) -> list[Path]:
    """Those on the way down to `root`, in it, and in its splits."""
    above = [path for path in (root, *root.parents) if folder == path or folder in path.parents]
    inner = subfolders(root)
    below = inner if len(inner) == 1 else [path for path in inner if role_of(path.name)]
    found = (path for each in above + below for path in loose_files(each) if is_table(path))
    # A competition's example of an answer.
    return [path for path in found if "submission" not in path.stem.lower()]


def _probe_folders(root: Path, labels: Collection[str]) -> dict[Path, str] | None:
    """Each photo's class by its folder, if the folders make several classes."""
    with contextlib.suppress(UserError), contextlib.redirect_stderr(io.StringIO()):
        parts = in_folders(root, Skipped(), labels)
        classes = {photo.path: photo.label for part in parts.values() for photo in part.photos}
        if len(set(classes.values())) > 1:
            return classes
    return None


def _refuse_disagreement(folder: Path, tables: list[Path], classes: dict[Path, str]) -> None:
    for table in tables:
        parts: dict[str, Part] = {}
        with contextlib.suppress(UserError), contextlib.redirect_stderr(io.StringIO()):
            parts = in_tables(folder, [table], Skipped())
        pairs = {(p.label, classes.get(p.path)) for part in parts.values() for p in part.photos}
        if any(len(set(side)) < len(pairs) for side in zip(*pairs)):
            raise UserError(
                f"{table} sorts the photos into other classes than their folders do. "
                "Name it as DATA to go by it, or move it away to go by the folders."
            )
