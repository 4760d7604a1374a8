"""One pass over a set, in which every file that may hold labels is read, or else accounted for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from edge.core.errors import UserError
from edge.data import Skipped
from edge.data.formats import BOX_FORMATS, NOT_READ, Entry, Reading
from edge.data.formats.cells import SHAPE, has_coordinates
from edge.data.formats.class_names import NAME_FILES, with_class_names
from edge.data.formats.dispatch import label_text, may_hold_labels, read_labels
from edge.data.formats.mask_pairs import Pairs, pair_masks
from edge.data.formats.yolo import read_yolo
from edge.data.listing import Listing
from edge.data.names import ABOUT_LABELS, TABLES, YAML
from edge.data.parsing import Fault, Unusable
from edge.data.review import is_review
from edge.util.files import as_given
from edge.util.listing import remembered

SNIFFED_CHARACTERS = 10**6
AS_CSV = "Save its file names and labels as one CSV."


class Scan:
    def __init__(self, data: Path) -> None:
        self.listing = listing = Listing(data)
        self.readings: list[Reading] = []
        self.unread: list[Unusable] = []
        paths = listing.files(".txt") if data.suffix.lower() in (*YAML, ".data") else listing.others
        paths = [path for path in paths if may_hold_labels(path) and path.parent.parent.name != "ImageSets"]
        if listing.named and data.suffix.lower() not in (*YAML, ".data"):
            paths = [data]
        self._pictures = listing.pair_by_stem(paths)
        # Of files that each label one picture: YOLO's text by folder, and the entries by folder and tool.
        self._texts: dict[Path, dict[Path, str]] = {}
        self._entries: dict[tuple[Path, str], list[Entry]] = {}
        for path in sorted(paths, key=lambda path: (len(path.parts), path)):
            self._read(path)
        for folder, texts in self._texts.items():
            if any(map(has_coordinates, texts.values())) or not "".join(texts.values()).strip():
                self._add_folder(read_yolo(folder, texts, listing))
            else:
                self._entries.setdefault((folder, ""), []).extend(Entry("", source=path) for path in texts)
        for (folder, tool), entries in self._entries.items():
            self._add_folder(Reading(folder, entries, tool, for_shapes=True, per_picture=True))

    @cached_property
    def masks(self) -> Pairs:
        return pair_masks([] if self.listing.named else self.listing.pictures)

    def name_unused(self, used: Sequence[Reading], why: str, skipped: Skipped) -> None:
        """Every file of labels but these. `why` is the reason for one that was read."""
        # Those in class folders have been named as no pictures.
        named = {each["file"] for each in skipped.files}
        for each in self.readings:
            if each not in used and (each.drawn or each.labelled) and as_given(each.path) not in named:
                skipped.ignore(each.path, why)
        for error in (error for error in self.unread if as_given(error.path) not in named):
            among_others = any(each.path == error.path.parent for each in self.readings)
            (skipped.add if among_others else skipped.ignore)(error.path, error.reason)

    def _read(self, path: Path) -> None:
        text, is_text = "", path.suffix.lower() == ".txt"
        try:
            if is_review(path):
                raise Unusable(path, "is a review table, which counts only if named as DATA", "", Fault.IDLE)
            text = label_text(path)
            if is_text and path in self._pictures and not NAME_FILES.fullmatch(path.name):
                self._texts.setdefault(path.parent, {})[path] = text
                return
            # A bare coordinate, or a number of a class or a colour, may seem to name a picture.
            is_plain = is_text or (path in self._pictures and path.suffix.lower() in TABLES)
            is_names = NAME_FILES.fullmatch(path.name) and path.stem.lower() not in ("label", "labels")
            is_bare = is_plain and (is_names or has_coordinates(text)) and not self._names_pictures(text)
            if is_bare or not (reading := read_labels(path, text, self.listing.by_name)):
                self._account_for(path, text[:SNIFFED_CHARACTERS])
            elif reading.per_picture:
                self._add_entry(path, reading.entries[0], reading.tool)
            else:
                self._add_document(reading)
        except Unusable as error:
            is_ours = path in self._pictures or ABOUT_LABELS.search(path.name) or self._names_pictures(text)
            error.drawn |= bool(is_ours and SHAPE.search(text[:SNIFFED_CHARACTERS]))
            if path in self._pictures and not ABOUT_LABELS.match(path.name):
                fault = error.reason.replace("it", "the file", 1)
                self._add_entry(path, Entry("", drawn=error.drawn, fault=fault))
            elif error.drawn or path not in self.listing.beside:
                self.unread.append(error)
        except UserError as error:
            self.unread.append(Unusable(path, "cannot be used", str(error), Fault.WRONG))

    def _account_for(self, path: Path, text: str) -> None:
        """A file that no reader knows. Its text is only searched for signs of shapes and of pictures."""
        suffix, names_pictures = path.suffix.lower(), self._names_pictures(text)
        if NAME_FILES.fullmatch(path.name) and not names_pictures and not self.listing.named:
            return
        drawn = bool(SHAPE.search(text)) or has_coordinates(text)
        if drawn and (names_pictures or ABOUT_LABELS.search(path.name)) and path not in self._pictures:
            raise Unusable(path, "holds boxes in a form that is not read", BOX_FORMATS, Fault.UNKNOWN, True)
        if path in self._pictures or (drawn and (suffix == ".txt" or ABOUT_LABELS.search(path.parent.name))):
            self._add_entry(path, Entry("", drawn=drawn, fault=NOT_READ * drawn))
        elif names_pictures and suffix not in (*TABLES, *YAML):
            raise Unusable(path, "names pictures, in a format that is not read", AS_CSV, Fault.UNKNOWN)
        elif suffix not in (".txt", ".data", *YAML) and path.name != "manifest.json":
            cure = "It needs a column of their file names, and one of labels."
            raise Unusable(path, "labels none of the pictures in and below its folder", cure, Fault.IDLE)

    def _names_pictures(self, text: str) -> bool:
        cells = re.findall(r"""[^"'<>\r\n]{1,2000}""", text[:SNIFFED_CHARACTERS])
        return any(map(self.listing.by_name.has_file, cells + re.split(r"[\s,;]+", text[:5000])))

    def _add_document(self, reading: Reading) -> None:
        path, entries, files = reading.path, reading.entries, self.listing.by_name
        # Edge Impulse repeats each split's part of it.
        whole = path.parent.parent / path.name
        repeats = path.name == "info.labels" and any(each.path == whole for each in self.readings)
        # A list of the classes by number seems to name 0.jpg and 1.jpg.
        numbers = len({tuple(e.labels) for e in entries if e.file.isdecimal()}) == len(entries)
        lists_classes = numbers and not reading.tool and not files.table_role(path)
        is_idle = reading.labelled if path in self.listing.beside else lists_classes
        if repeats or (is_idle and not reading.drawn):
            return
        found = files.match(path, [(entry.file, entry.role) for entry in entries], bool(reading.tool))
        if entries and not any(found) and not reading.drawn:
            cure = "Put them in its folder, or export it again with them."
            raise Unusable(path, "names pictures that are not here", cure, Fault.UNKNOWN)
        reading.entries = [entry._replace(source=path, pictures=its) for entry, its in zip(entries, found)]
        has_numbers = not reading.tool and (path.suffix.lower() == ".txt" or path.stem == "metadata")
        self.readings.append(with_class_names(reading, self.listing) if has_numbers else reading)

    def _add_entry(self, path: Path, entry: Entry, tool: str = "") -> None:
        self._entries.setdefault((path.parent, tool), []).append(entry._replace(source=path))

    def _add_folder(self, reading: Reading) -> None:
        entries, strays, claimed = [], [], {self._pictures.get(entry.source) for entry in reading.entries}
        for entry in reading.entries:
            # The name inside is the second choice, as it goes stale when files are renamed.
            own = self._pictures.get(entry.source)
            found = [own] if own else self.listing.by_name.find(entry.file, reading.path, None, False)
            if own or (len(found) == 1 and found[0] not in claimed):
                entries.append(entry._replace(pictures=found))
            elif entry.drawn:
                strays.append(entry.source)
        fault, cure = "labels a picture that is not here", "Put the picture in the set, with the file's name."
        if not reading.tool:
            fault, cure = "holds boxes in a form that is not read, or of no picture here", BOX_FORMATS
        is_sure = bool(strays[1:] or reading.tool)
        if strays[1:] and not entries:
            strays, fault = strays[:1], f"{fault}, as do {len(strays) - 1:,} files beside it"
        self.unread += [Unusable(path, fault, cure, Fault.STRAY, is_sure) for path in strays]
        if entries and (reading.tool or any(entry.fault for entry in entries)):
            self.readings.append(replace(reading, entries=entries))
        elif entries:
            fault = "is one of several files that each describe a picture, which are not read"
            self.unread.append(Unusable(entries[0].source, fault, AS_CSV, Fault.UNKNOWN))


scan = remembered(Scan)
