"""Telling what each column of a CSV of labels is."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.data.formats.cells import is_number, number_in, title_of
from edge.data.named_files import NamedFiles, looks_like_picture
from edge.data.names import role_of
from edge.data.parsing import Fault, Unusable

# In lower case, and without spaces or punctuation.
FILE_TITLES = {
    "file", "filename", "filenames", "filepath", "filepaths", "path", "image", "images", "imagename",
    "imageid", "imagepath", "img", "photo", "picture", "id", "imageurl", "url",
}  # fmt: skip
LABEL_TITLES = {
    "label", "labels", "class", "classes", "classname", "category", "species", "breed", "target", "diagnosis",
    "choice", "labelname",
}  # fmt: skip
GROUP_TITLES = {
    "group", "groupid", "session", "sessionid", "burst", "take", "patient", "patientid", "subject",
}  # fmt: skip
SPLIT_TITLES = {"split", "set", "subset", "dataset", "partition", "isvalid", "mluse"}
NOTE_TITLES = {"note", "notes", "comment", "comments", "remark", "remarks", "description"}
# Label Studio writes these beside the labels, whose column has any title.
BOOKKEEPING = {"annotationid", "annotator", "createdat", "updatedat", "leadtime", "id", "agreement"}
CAPTION_TITLES = {"text", "caption", "prompt"}
MARKS = {"true": True, "yes": True, "x": True, "false": False, "no": False, "": False}


class Columns(NamedTuple):
    # One of names, or one of marks for each class. Empty if the table has no labels.
    labels: list[int]
    group: int | None
    split: int | None
    # Whether its titles or its marks say that these are labels, and not merely the only other column.
    declared: bool


def mark_of(cell: str) -> bool | None:
    """None if the cell is neither a yes nor a no."""
    return {0.0: False, 1.0: True}.get(number_in(cell)) if is_number(cell) else MARKS.get(cell.lower())


def file_column(header: list[str], rows: Sequence[list[str]], files: NamedFiles) -> int:
    titles = [title_of(cell) for cell in header]

    def as_files(index: int) -> tuple[bool, int, int]:
        cells = {row[index] for row in rows}
        found = sum(map(files.has, cells))
        # An `id` may only count the rows.
        titled = (titles[index] in FILE_TITLES) + (titles[index] in FILE_TITLES - {"id"})
        return any(map(looks_like_picture, cells)), titled * bool(found), found

    return max(range(len(header)), key=as_files)


def tell_columns(header: list[str], rows: Sequence[list[str]], taken: Collection[int], path: Path) -> Columns:
    """`taken` are those of the files and the boxes."""
    titles, columns = [title_of(cell) for cell in header], list(zip(*rows))
    # pandas writes its index first.
    counter = 0 if any(titles) and titles[0] in ("", "unnamed0", "index", "id") else None
    others = [index for index, cells in enumerate(columns) if index not in (*taken, counter) and any(cells)]
    by_label_studio = {"annotationid", "annotator"} <= set(titles)
    others = [index for index in others if not (by_label_studio and titles[index] in BOOKKEEPING)]
    marks = _mark_columns(others, header, columns)
    group, split = (
        next((i for i in others if titles[i] in kind and i not in marks), None)
        for kind in (GROUP_TITLES, SPLIT_TITLES)
    )
    if split is None and len(others) > 1:
        split = next((i for i in others if not titles[i] and all(map(role_of, columns[i]))), None)
    others = [index for index in others if index not in (group, split, *marks)]
    titled = [index for index in others if titles[index] in LABEL_TITLES]
    if titled:
        return Columns([_one_of(titled, header, columns, path)], group, split, True)
    if marks:
        # A few words, said again and again, are as likely to be the classes.
        worded = [i for i in others if all(columns[i]) and _is_text(columns[i])]
        rivals = [i for i in worded if titles[i] not in NOTE_TITLES and 2 * len(set(columns[i])) <= len(rows)]
        if rivals:
            raise unclear([header[i] for i in (*rivals, *marks)], path)
        return Columns(marks, group, split, True)
    if not others or LABEL_TITLES.intersection(titles):
        only_grouped = group is not None and titles[group] == "group" and LABEL_TITLES.isdisjoint(titles)
        return Columns([titles.index("group")] if only_grouped else [], None, split, False)
    label = _one_of(others, header, columns, path)
    if titles[label] in CAPTION_TITLES and len(set(columns[label])) > len(columns[label]) / 2:
        raise Unusable(path, "gives captions, not classes", "Add a column titled `label`.", Fault.UNCLEAR)
    return Columns([label], group, split, by_label_studio)


def _mark_columns(others: list[int], header: list[str], columns: Sequence[Sequence[str]]) -> list[int]:
    """Those that mark one class a row. A stray cell does not stop a column from being one."""
    marked = {i: [mark_of(cell) for cell in columns[i]] for i in others if header[i]}
    mostly = [i for i, marks in marked.items() if marks.count(None) <= len(marks) / 3]
    plain = [i for i in mostly if title_of(header[i]) not in LABEL_TITLES | GROUP_TITLES | SPLIT_TITLES]

    def single_share(some: list[int]) -> float:
        return sum(row.count(True) == 1 for row in zip(*(marked[i] for i in some))) / len(columns[0])

    # A class may be called `group` or `target`, which shows only if every row needs it.
    if len(mostly) > 1 and single_share(mostly) == 1:
        return mostly
    return plain if len(plain) > 1 and (plain == others or single_share(plain) > 0.5) else []


def _is_text(cells: Sequence[str]) -> bool:
    return any(re.search(r"[^\W\d]", cell) for cell in cells)


def _one_of(candidates: list[int], header: list[str], columns: Sequence[Sequence[str]], path: Path) -> int:
    if len(set(zip(*(columns[i] for i in candidates)))) == min(len(set(columns[i])) for i in candidates):
        # They say the same, as a class's number and its name do.
        candidates = [i for i in candidates if _is_text(columns[i])] or candidates
    candidates = [i for i in candidates if title_of(header[i]) == "label"] or candidates
    if len(candidates) > 1:
        raise unclear([header[i] or f"column {i + 1}" for i in candidates], path)
    return candidates[0]


def unclear(titles: Sequence[str], path: Path) -> Unusable:
    fault = f"may have the class in any of {', '.join(titles)}"
    return Unusable(path, fault, "Give that column the title `label`.", Fault.UNCLEAR)
