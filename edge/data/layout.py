"""What gives a folder's photos their classes: a file of labels, their folders, or their own names."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from edge.core.errors import UserError
from edge.data import Part, Skipped, Tentative
from edge.data.archive import is_archive, unpacked
from edge.data.file_names import in_file_names, in_samples
from edge.data.folders import NoClasses, in_folders, is_taught, past_wrappers
from edge.data.formats import Reading
from edge.data.from_tables import in_tables
from edge.data.merge import classes_of
from edge.data.named_files import NamedFiles
from edge.data.names import ABOUT_LABELS, PHOTO_FOLDERS, TABLES, UNLABELLED
from edge.data.parsing import Fault
from edge.data.scan import Scan, scan

# The names of folders that only store photos, such as images_part_1.
STORAGE = re.compile(r"(?:^|[ _-]|jpeg)(?:images?|imgs?|part|batch|data)(?:[ _-]?\d+)?$", re.IGNORECASE)
OR_MOVE = " Or move it away, to go by the folders."


def in_file(data: Path, skipped: Skipped) -> dict[str, Part]:
    """From a file of labels that was itself given as DATA."""
    found = scan(data)
    for error in found.unread:
        raise error
    if not (tables := _tables(found, {})):
        raise UserError(f"{data} gives no labels. It needs a column of file names, and one of labels.")
    return in_tables(tables, found.listing.by_name, skipped)


def in_folder(data: Path, skipped: Skipped, labels: Collection[str]) -> dict[str, Part]:
    """Or in an archive."""
    root = past_wrappers(unpacked(data), labels)
    if is_taught(root):
        return in_folders(root, skipped, labels)
    if parts := in_samples(data, root, skipped):
        return parts
    notes, failure, by_folder = Tentative(), None, {}
    try:
        by_folder = in_folders(root, notes, labels)
    except UserError as error:
        failure = error
    found, classes = scan(data), _classes_in(by_folder, labels)
    files, tables = found.listing.by_name, _tables(found, classes)
    # Nothing speaks for the folders if there are none, or if they only store the photos.
    no_folders = isinstance(failure, NoClasses) or (not classes and _only_store(classes_of(by_folder)))
    unread = [error for error in found.unread if error.kind in (Fault.DAMAGED, Fault.UNKNOWN, Fault.STRAY)]
    of_labels = [error for error in unread if ABOUT_LABELS.search(error.path.name)]
    # An archive is most often the download that the folder was unpacked from.
    by_names = no_folders and all(is_archive(error.path) for error in unread)

    if tables and (not classes or _add_to_folders(tables, classes)):
        for unusable in (error for error in of_labels if files.table_role(error.path)):
            raise unusable
        parts = in_tables(tables, files, skipped)
    elif not (by_names and (parts := in_file_names(files, skipped, labels))):
        for unusable in of_labels + (unread + found.unread) * no_folders:
            raise UserError(f"{unusable}{OR_MOVE * bool(classes)}")
        if failure:
            raise failure
        parts, tables = by_folder, []
        notes.confirm(skipped)
        for beside in sorted({path.parts[: len(root.parts)] for path in files.pictures} - {root.parts}):
            skipped.add(Path(*beside), f"it is in none of the class folders of {root}")
    # Lists such as test.txt hold out photos that lie among the rest.
    lists = [each for each in found.readings if each not in tables and not (each.per_picture or each.drawn)]
    lists = [each for each in lists if files.table_role(each.path)]
    why = "other labels are used" if tables else "the folders give the classes"
    found.name_unused([*tables, *lists], why, skipped)
    return _with_listed_roles(parts, lists, files)


def _tables(found: Scan, classes: dict[Path, str]) -> list[Reading]:
    """Those that label whole pictures. A set of shapes alone is refused, unless they agree with `classes`."""

    def may_be_facts(path: Path) -> bool:
        """Beside class folders, or for test photos, a table may well hold other facts than labels."""
        is_doubtful = classes or found.listing.by_name.table_role(path) == "test"
        return bool(is_doubtful and not found.listing.named and not ABOUT_LABELS.search(path.name))

    for error in found.unread:
        if error.kind is Fault.WRONG or (error.kind is Fault.UNCLEAR and not may_be_facts(error.path)):
            raise error
    doubtful = [r for r in found.readings if not (r.declared or r.drawn) and r.path.suffix.lower() in TABLES]
    tables = [r for r in found.readings if r.labelled and not (r in doubtful and may_be_facts(r.path))]
    drawn, cure = [each for each in found.readings if each.drawn], OR_MOVE * bool(classes)
    if tables or shapes_agree(drawn, classes):
        return tables
    for reading in drawn:
        raise UserError(
            f"{reading.path} holds {reading.tool + ' ' * bool(reading.tool)}boxes or masks, but a classifier "
            "needs one label for each whole picture. Export the set for classification, or crop each object "
            f"into a folder of its class. To learn the boxes, run `smobilenet train --task detect`.{cure}"
        )
    for error in (error for error in found.unread if error.drawn):
        raise UserError(f"{error}{cure}")
    return []


def shapes_agree(readings: Sequence[Reading], classes: dict[Path, str]) -> bool:
    """True if each folder holds mostly one kind of thing, and so is a class after all."""
    kinds: dict[str, Counter[str]] = {}
    for reading in readings:
        for path, entry in reading.paired():
            labels = {box.label for box in entry.boxes} or set(entry.labels if entry.drawn else ())
            # Each folder may have been annotated by itself, with its one class as number 0.
            if reading.tool == "YOLO" and reading.path == path.parent and not reading.classes:
                labels = {f"{label} in {classes.get(path)}" for label in labels}
            if path in classes and labels:
                kinds.setdefault(classes[path], Counter()).update(labels)
    tops = [(*counts.most_common(1)[0], sum(counts.values())) for counts in kinds.values()]
    apart = len({kind for kind, _, _ in tops}) == len(tops) and not any(map(PHOTO_FOLDERS.fullmatch, kinds))
    return bool(tops) and apart and all(count >= 0.8 * total for _, count, total in tops)


def folder_classes(folder: Path) -> dict[Path, str]:
    """Each photo's class; empty unless the folders look like classes."""
    with contextlib.suppress(UserError):
        return _classes_in(in_folders(past_wrappers(folder), Tentative()), ())
    return {}


def _classes_in(parts: dict[str, Part], labels: Collection[str]) -> dict[Path, str]:
    names = {name for name in classes_of(parts) if not UNLABELLED.fullmatch(name)}
    if (len(names) > 1 and not all(map(STORAGE.search, names))) or (names and names <= set(labels)):
        return {photo.path: photo.target for part in parts.values() for photo in part.photos}
    return {}


def _only_store(names: set[str]) -> bool:
    """As part_1 and part_2 do, but not good_part and bad_part."""
    return all(map(STORAGE.search, names)) and len({re.sub(r"[\W\d_]", "", name) for name in names}) == 1


def _add_to_folders(tables: list[Reading], classes: dict[Path, str]) -> bool:
    """False if they only repeat the folders."""
    pairs: set[tuple[str, str | None]] = set()
    for table in tables:
        found = table.paired()
        pairs |= {(entry.labels[0], classes.get(path)) for path, entry in found if len({*entry.labels}) == 1}
        # A tool's folders are its own affair, such as a project's number.
        if table.tool and any({*entry.labels} != {classes.get(path)} for path, entry in found):
            return True
        if any(len(set(side)) < len(pairs) for side in zip(*pairs)):
            raise UserError(
                f"{table.path} sorts the photos into other classes than their folders do. "
                "Name it as DATA to go by it, or move it away to go by the folders."
            )
    return any(entry.group or entry.role for table in tables for entry in table.entries)


def _with_listed_roles(parts: dict[str, Part], tables: list[Reading], files: NamedFiles) -> dict[str, Part]:
    photos, origin = parts.get("train", Part([], ""))
    for table in tables:
        if (role := files.table_role(table.path)) and role != "train":
            listed = {path for path, _ in table.paired() if not files.role(path)}
            held = parts.get(role, Part([], str(table.path)))
            held = Part(held.photos + [photo for photo in photos if photo.path in listed], held.origin)
            photos = [photo for photo in photos if photo.path not in listed]
            parts = {**parts, "train": Part(photos, origin), role: held}
    return {role: part for role, part in parts.items() if part.photos}
