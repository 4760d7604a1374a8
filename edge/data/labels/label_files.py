"""Which of a set's files give labels, and reading each in its format."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from xml.etree.ElementTree import ParseError

from edge.core.errors import UserError
from edge.data import LAYOUT
from edge.data.archive import is_archive
from edge.data.labels.cvat import read_xml
from edge.data.labels.json_labels import read_json
from edge.data.labels.lists import read_list, with_class_names
from edge.data.labels.named_files import NamedFiles, looks_like_picture
from edge.data.labels.table import Table, read_table
from edge.util.text import NotText, read_text

MOST_BYTES = 500 * 10**6
TABLES, JSON = {".csv", ".tsv"}, {".json", ".jsonl", ".ndjson", ".labels", ".manifest"}
AS_CSV = "Save its file names and labels as CSV."
AS_FILES = f"Write its pictures out as files. {LAYOUT}"
NOT_READ = {
    suffix: kind
    for suffixes, kind in {
        ".xlsx .xlsm .xls .ods .numbers": ("a spreadsheet", "Save it as CSV."),
        ".parquet": ("a Parquet file", f"If it holds only labels, save it as CSV. {AS_FILES}"),
        ".arrow .feather": ("an Arrow file", AS_FILES),
        ".tfrecord .tfrecords .tfrec .record": ("a TFRecord file", AS_FILES),
        ".h5 .hdf5 .npz .npy .pkl .pickle": ("a file of arrays", AS_FILES),
        ".mat": ("a MATLAB file", AS_CSV),
        ".sqlite .db": ("a database", f"Export the set from its tool as folders, or as CSV. {LAYOUT}"),
        ".datum": ("in Datumaro's binary format", "Export the set as `datumaro` or `imagenet`."),
    }.items()
    for suffix in suffixes.split()
}
# Prose, and a competition's example of an answer.
NEVER_LABELS = re.compile(r"readme|licen[cs]e|submission|^taught$", re.IGNORECASE)


class Unusable(UserError):
    """It may well hold labels, or the pictures themselves."""

    def __init__(self, path: Path, fault: str, cure: str) -> None:
        super().__init__(f"{path} {fault}. {cure}")
        self.path, self.reason = path, f"it {fault}"


def drawn_refusal(table: Table) -> UserError:
    return UserError(
        f"{table.path} holds {table.tool + ' ' * bool(table.tool)}boxes or masks, but a classifier needs one "
        "label for each whole picture. Export the set for classification, or crop each object into a folder "
        "of its class. To train a detector on YOLO, Pascal VOC or COCO boxes or polygons, "
        "run `smobilenet train --task detect`."
    )


def no_pictures_refusal(path: Path) -> UserError:
    return UserError(
        f"{path} labels none of the pictures in and below its folder. "
        "It needs a column of their file names, and one of labels."
    )


def may_hold_labels(path: Path) -> bool:
    known = path.suffix.lower() in {*TABLES, *JSON, *NOT_READ, ".xml", ".txt"} or is_archive(path)
    return known and not NEVER_LABELS.search(path.stem)


def read_labels(path: Path, files: NamedFiles) -> Table | None:
    """None if it says nothing of these pictures."""
    suffix, text = path.suffix.lower(), _text_of(path)
    try:
        table = _parsed(path, text, files) if text.strip() else None
    except (ValueError, ParseError, RecursionError) as error:
        raise Unusable(path, f"is damaged ({error})", "Export or save it again.") from error
    if table is None and suffix not in TABLES and any(map(files.has, _quoted_pictures(text))):
        raise Unusable(path, "names pictures, in a format that is not read", AS_CSV)
    if table is None or table.drawn:
        return table
    if not any(files.has(entry.file) for entry in table.entries):
        fault = f"is {'an export of ' + table.tool if table.tool else 'a list'} whose pictures are not here"
        raise Unusable(path, fault, "Put them in its folder, or export it again with them.")
    if not table.tool and (suffix == ".txt" or path.stem == "metadata"):
        return _without_hidden_labels(with_class_names(table, files))
    return table


def _text_of(path: Path) -> str:
    if is_archive(path):
        raise Unusable(path, "is an archive in a folder", "Name it as DATA, or unpack it where it is.")
    if path.suffix.lower() in NOT_READ:
        kind, cure = NOT_READ[path.suffix.lower()]
        raise Unusable(path, f"is {kind}, which is not read", cure)
    if path.parent.parent.name == "ImageSets":
        raise Unusable(path, "is a Pascal VOC list, which is not read", "Export the set as ImageNet folders.")
    if path.stat().st_size > MOST_BYTES:
        raise Unusable(path, f"is over {MOST_BYTES // 10**6} MB", AS_CSV)
    try:
        return unicodedata.normalize("NFC", read_text(path)).replace("\xa0", " ")
    except NotText:
        raise Unusable(path, "is not text", "Save it as UTF-8.") from None


def _parsed(path: Path, text: str, files: NamedFiles) -> Table | None:
    suffix = path.suffix.lower()
    if suffix in TABLES:
        return read_table(path, text, files)
    if suffix == ".txt":
        listed = read_list(path, text, files)
        # With tabs or commas it is a table, which may have titles and more columns.
        if (
            listed
            and any(files.has(entry.file) for entry in listed.entries)
            and (listed.drawn or "\t" not in text)
        ):
            return listed
        return read_table(path, text, files) or listed
    try:
        return read_json(path, text, files) if suffix in JSON else read_xml(path, text)
    except (LookupError, TypeError, AttributeError):
        return None


def _quoted_pictures(text: str) -> list[str]:
    return list(filter(looks_like_picture, re.findall(r"""[^"'<>\n]{1,2000}""", text[: 10**6])))


def _without_hidden_labels(table: Table) -> Table:
    """Hugging Face writes -1 where it withholds a label. Beside 1 alone, that is a class."""
    labels = {label for entry in table.entries for label in entry.labels}
    if "-1" not in labels or labels == {"-1", "1"}:
        return table
    return table._replace(entries=[e._replace(labels=[]) if e.labels == ["-1"] else e for e in table.entries])
