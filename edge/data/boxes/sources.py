"""Reading a set in every format that it holds, and choosing one where two label the same pictures."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from edge.core.errors import UserError
from edge.data import Skipped, Tentative
from edge.data.boxes import Source
from edge.data.boxes.coco import is_coco, read_coco
from edge.data.boxes.contents import Contents
from edge.data.boxes.cvat import read_cvat
from edge.data.boxes.label_studio import is_label_studio, read_label_studio
from edge.data.boxes.pairing import pair_by_stem, source_of_document
from edge.data.boxes.parsing import json_in, parsing, xml_in
from edge.data.boxes.voc import read_voc
from edge.data.boxes.yolo import read_yolo, say_if_unnamed
from edge.data.labels.label_files import Unusable

ABOUT_BOXES = re.compile(r"annot|instances|coco|result|train|val|test", re.IGNORECASE)


def read_sources(contents: Contents, skipped: Skipped, labels: Sequence[str]) -> list[Source]:
    named, found = contents.named, []
    if named:
        documents = [named] if named.suffix.lower() in (".json", ".xml") else []
    else:
        files = contents.files(".json", ".xml")
        sidecars = pair_by_stem(files, contents.pictures)
        documents = [path for path in files if path not in sidecars]
    for path in documents:
        notes = Tentative()
        try:
            source = _document(path, contents, notes)
        except Unusable as error:
            # Without it, a whole split would be missing.
            if named or (ABOUT_BOXES.search(path.name) and not _is_among_sidecars(path, sidecars)):
                raise
            if path.suffix.lower() == ".json":
                skipped.ignore(path, error.reason)
            continue
        if source:
            found.append((source, notes))
    if not named:
        notes, read = Tentative(), {source.path for source, _ in found}
        xml = [path for path in contents.files(".xml") if path not in read]
        found += [(source, notes) for source in read_voc(xml, contents, notes)]
    if not (named and documents):
        notes = Tentative()
        found += [(source, notes) for source in read_yolo(contents, notes, labels)]
    chosen = _chosen([source for source, _ in found], skipped)
    for notes in {id(notes): notes for source, notes in found if source in chosen}.values():
        notes.confirm(skipped)
    say_if_unnamed(chosen, contents, labels)
    return chosen


def _is_among_sidecars(path: Path, sidecars: dict[Path, Path]) -> bool:
    return any(each.parent == path.parent for each in sidecars)


def _document(path: Path, contents: Contents, skipped: Skipped) -> Source | None:
    """None if it is not a file of boxes for many pictures."""
    with parsing(path):
        if path.suffix.lower() == ".xml":
            if (root := xml_in(path)).tag != "annotations":
                return None
            named, labels = read_cvat(path, root)
        elif is_coco(content := json_in(path)):
            named, labels = read_coco(path, content)
        elif is_label_studio(content):
            named, labels = read_label_studio(path, content)
        else:
            return None
        return source_of_document(path, named, labels, contents, skipped)


def _chosen(sources: list[Source], skipped: Skipped) -> list[Source]:
    def merit(source: Source) -> tuple[bool, bool, int]:
        annotations = source.annotations.values()
        boxes = [box for each in annotations for box in each.boxes]
        has_names = any(not box.label.isdecimal() for box in boxes)
        return has_names, any(each.role for each in annotations), len(boxes)

    if not any(source.annotations for source in sources):
        if sources:
            raise UserError(
                f"{sources[0].path} labels pictures that are not here. "
                "Put them in its folder, or export the set again with them."
            )
        return []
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
