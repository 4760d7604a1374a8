"""Photos that take their labels from CSV files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from edge.datasets import Part, Photo, Skipped, role_of
from edge.datasets.named_files import NamedFiles
from edge.datasets.table import Entry, Table
from edge.errors import UserError


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def in_tables(tables: Sequence[Table], files: NamedFiles, skipped: Skipped) -> dict[str, Part]:
    """By role."""
    parts: dict[str, Part] = {}
    named: dict[Path, tuple[Path, str]] = {}
    for table in tables:
        by_role: dict[str, list[Photo]] = {}
        for path, (entry, role) in _resolve(table, files, skipped).items():
            other, its_role = named.setdefault(path, (table.path, role))
            if its_role != role:
                raise UserError(f"{other} and {table.path} both name {path}. Keep it in one of them.")
            if len(entry.labels) == 1:
                by_role.setdefault(role, []).append(Photo(path, entry.labels[0], entry.group))
            else:
                skipped.add(path, f"{table.path.name} gives it {' and '.join(entry.labels) or 'no label'}")
        for role, photos in by_role.items():
            if role in parts:
                raise UserError(
                    f"{parts[role].origin} and {table.path} both label {role} photos. Name one as DATA."
                )
            parts[role] = Part(sorted(photos), str(table.path))
    _refuse_two_spellings(parts)
    # A whole folder without rows, such as a competition's test photos, is no oversight.
    folders = {path.parent for path in named}
    for path in files.pictures:
        if path not in named and path.parent in folders:
            skipped.add(path, "no row names it")
    return parts


def table_role(path: Path, files: NamedFiles) -> str | None:
    return role_of(path.stem) or files.role(path)


def _resolve(table: Table, files: NamedFiles, skipped: Skipped) -> dict[Path, tuple[Entry, str]]:
    """Each picture's row and role. Rows that name the same picture have their labels joined."""
    tables_role = table_role(table.path, files)
    folders_hold = any(files.has(entry.file, in_its_folder=True) for entry in table.entries)
    found: dict[Path, tuple[Entry, str]] = {}
    for entry in table.entries:
        where = f"{table.path}, line {entry.line}"
        matches = files.find(
            entry.file, table.path.parent, entry.role or tables_role or "train", folders_hold
        )
        if len(matches) > 1:
            raise UserError(
                f"{where}: {entry.file} may be {matches[0]} or {matches[1]}. Write its path there."
            )
        if not matches:
            skipped.add(entry.file, f"{where} names it, but there is no such picture")
            continue
        role = entry.role or tables_role or files.role(matches[0]) or "train"
        earlier, its_role = found.get(matches[0], (entry, role))
        if its_role != role:
            raise UserError(f"{where}: {entry.file} is already a {its_role} photo. Keep one of its rows.")
        found[matches[0]] = entry._replace(labels=sorted({*earlier.labels, *entry.labels})), role
    return found


def _refuse_two_spellings(parts: dict[str, Part]) -> None:
    first: dict[str, str] = {}
    for part in parts.values():
        for label in sorted({photo.label for photo in part.photos}):
            if (other := first.setdefault(label.casefold(), label)) != label:
                raise UserError(
                    f"{part.origin}: {other!r} and {label!r} may be one class or two. "
                    "Spell them alike, or make them differ in more than case."
                )
