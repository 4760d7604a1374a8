"""Photos that take their labels from files of labels."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError
from edge.data import Part, Sample, Skipped
from edge.data.formats import Entry, Reading
from edge.data.merge import classes_of
from edge.data.named_files import NamedFiles
from edge.data.names import UNLABELLED, refuse_two_spellings
from edge.util.text import is_plain


def in_tables(tables: Sequence[Reading], files: NamedFiles, skipped: Skipped) -> dict[str, Part]:
    """By role."""
    parts: dict[str, Part] = {}
    named: dict[Path, tuple[Path, str, Sequence[str]]] = {}
    for table in tables:
        by_role: dict[str, list[Sample]] = {}
        for path, (entry, role) in _resolve(table, files, skipped).items():
            other, its_role, its_labels = named.setdefault(path, (table.path, role, entry.labels))
            if its_role != role:
                raise UserError(f"{other} and {table.path} both name {path}. Keep it in one of them.")
            if other != table.path:
                # One project may be exported in two formats.
                if its_labels == entry.labels and other.suffix != table.path.suffix:
                    continue
                raise UserError(f"{other} and {table.path} both label {path}. Name one as DATA.")
            if len(entry.labels) == 1:
                by_role.setdefault(role, []).append(Sample(path, entry.labels[0], entry.group))
            else:
                skipped.add(path, f"{table.path.name} gives it {' and '.join(entry.labels) or 'no label'}")
        for role, photos in by_role.items():
            earlier = parts.get(role)
            origin = f"{earlier.origin} and {table.path}" if earlier else str(table.path)
            parts[role] = Part(sorted(photos + (earlier.photos if earlier else [])), origin)
    if not parts:
        raise UserError(f"{tables[0].path} gives no picture exactly one label. Give each picture one class.")
    refuse_two_spellings(classes_of(parts), next(iter(parts.values())).origin)
    skipped.leave_out(files.pictures, named, "no row names it")
    return parts


def _resolve(table: Reading, files: NamedFiles, skipped: Skipped) -> dict[Path, tuple[Entry, str]]:
    """Each picture's row and role. Rows that name the same picture have their labels joined."""
    tables_role = files.table_role(table.path)
    found: dict[Path, tuple[Entry, str]] = {}
    for entry in table.entries:
        matches, where = entry.pictures, f"{table.path}, {entry.place}".strip(", ")
        if len(matches) > 1:
            raise UserError(f"{where}: {entry.file} may be {matches[0]} or {matches[1]}. Write its path.")
        if not matches:
            skipped.add(entry.file, f"{where} names it, but there is no such picture")
            continue
        if not all(map(is_plain, entry.labels)):
            raise UserError(f"{where}: the label has a line break, a tab or a control code. Take it out.")
        role = entry.role or tables_role or files.role(matches[0]) or "train"
        earlier, its_role = found.get(matches[0], (entry, role))
        if its_role != role:
            raise UserError(f"{where}: {entry.file} is already a {its_role} photo. Keep one of its rows.")
        labels = {label for label in (*earlier.labels, *entry.labels) if not UNLABELLED.fullmatch(label)}
        found[matches[0]] = entry._replace(labels=sorted(labels)), role
    return found
