"""Reading a set in every format that it holds, and choosing one where two label the same pictures."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.core.errors import UserError, say
from edge.data import Skipped, Tentative
from edge.data.boxes import Source
from edge.data.boxes.coco import is_coco, read_coco
from edge.data.boxes.contents import Contents
from edge.data.boxes.cvat import read_cvat
from edge.data.boxes.label_studio import is_label_studio, read_label_studio
from edge.data.boxes.labelme import read_labelme
from edge.data.boxes.pairing import pair_by_stem, source_of_document
from edge.data.boxes.parsing import json_in, parsing, xml_in
from edge.data.boxes.voc import read_voc
from edge.data.boxes.yolo import read_yolo
from edge.data.labels.label_files import Unusable
from edge.util.files import as_given

DOCUMENTS = (".json", ".xml")
ABOUT_BOXES = re.compile(r"annot|instances|coco|result|train|val|test", re.IGNORECASE)


def read_sources(contents: Contents, skipped: Skipped, labels: Sequence[str]) -> list[Source]:
    # What a format has to say is held back until it is chosen.
    readings = list(_readings(contents, skipped, labels))
    chosen = _chosen([source for sources, _ in readings for source in sources], skipped)
    for sources, notes in readings:
        if not sources or any(source in chosen for source in sources):
            notes.confirm(skipped)
    if any(source.unnamed for source in chosen):
        taken = "The model's classes are used, in their order" if labels else "Their numbers are used"
        cure = "To name them, put a classes.txt with one name a line at the top of the set."
        say(f"{as_given(contents.data)} does not name its classes. {taken}. {cure}")
    return chosen


def _readings(
    contents: Contents, skipped: Skipped, labels: Sequence[str]
) -> Iterator[tuple[list[Source], Tentative]]:
    named = contents.named
    if named and named.suffix.lower() in DOCUMENTS:
        yield _document(named, contents, notes := Tentative()), notes
        return
    yield read_yolo(contents, notes := Tentative(), labels), notes
    if named:
        return
    files = contents.files(*DOCUMENTS)
    sidecars = pair_by_stem(files, contents.pictures)
    of_sidecars = {path.parent for path in sidecars}
    rest = contents.files(".xml")
    for path in (path for path in files if path not in sidecars):
        try:
            sources = _document(path, contents, notes := Tentative())
        except Unusable as error:
            # Without it, a whole split would be missing.
            if ABOUT_BOXES.search(path.name) and path.parent not in of_sidecars:
                raise
            if path.suffix.lower() == ".json":
                skipped.ignore(path, error.reason)
            continue
        if sources:
            rest = [each for each in rest if each != path]
            yield sources, notes
    yield read_labelme({f: p for f, p in sidecars.items() if f.suffix.lower() == ".json"}), Tentative()
    yield read_voc(rest, contents, notes := Tentative()), notes


def _document(path: Path, contents: Contents, skipped: Skipped) -> list[Source]:
    """Empty if it is not a file of boxes for many pictures."""
    with parsing(path):
        if path.suffix.lower() == ".xml":
            if (root := xml_in(path)).tag != "annotations":
                return []
            named, labels = read_cvat(path, root)
        elif is_coco(content := json_in(path)):
            named, labels = read_coco(path, content)
        elif is_label_studio(content):
            named, labels = read_label_studio(path, content)
        else:
            return []
        return [source_of_document(path, named, labels, contents, skipped)]


def _chosen(sources: list[Source], skipped: Skipped) -> list[Source]:
    def merit(source: Source) -> tuple[bool, bool, int]:
        annotations = source.annotations.values()
        boxes = [box for each in annotations for box in each.boxes]
        has_names = any(not box.label.isdecimal() for box in boxes)
        return has_names, any(each.role for each in annotations), len(boxes)

    if sources and not any(source.annotations for source in sources):
        raise UserError(
            f"{sources[0].path} labels pictures that are not here. "
            "Put them in its folder, or export the set again with them."
        )
    labelled: dict[Path, Path] = {}
    chosen = set()
    for source in sorted(sources, key=merit, reverse=True):
        others = [labelled[picture] for picture in source.annotations if picture in labelled]
        if not source.annotations:
            skipped.ignore(source.path, "its pictures are not here")
        elif len(others) > len(source.annotations) / 2:
            skipped.ignore(source.path, f"{others[0]} labels the same pictures")
        else:
            chosen.add(id(source))
            labelled.update(dict.fromkeys(source.annotations, source.path))
    return [source for source in sources if id(source) in chosen]
