"""Pascal VOC: an XML file for each picture."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from edge.data import LabelledBox, Skipped
from edge.data.boxes import Annotation, Source, class_name
from edge.data.boxes.contents import Contents
from edge.data.boxes.geometry import around
from edge.data.boxes.pairing import NO_PICTURE, pair_by_stem
from edge.data.boxes.parsing import MALFORMED, cause_of, xml_in
from edge.data.labels.label_files import Unusable


def read_voc(files: Sequence[Path], contents: Contents, skipped: Skipped) -> list[Source]:
    pairs, annotations = pair_by_stem(files, contents.pictures), {}
    claimed = set(pairs.values())
    for file in files:
        try:
            root = xml_in(file)
        except Unusable as error:
            if file in pairs:
                annotations[pairs[file]] = Annotation(file, fault=error.reason.replace("it", "the file", 1))
            else:
                skipped.ignore(file, error.reason)
            continue
        if root.tag != "annotation":
            continue
        # The name inside is the second choice, as it goes stale when files are renamed.
        name = root.findtext("filename", "").strip()
        found = [pairs[file]] if file in pairs else contents.by_name.find(name, file.parent, None, False)
        if len(found) == 1 and (file in pairs or found[0] not in claimed):
            annotations[found[0]] = _annotation(file, root)
            claimed.add(found[0])
        else:
            skipped.add(file, NO_PICTURE)
    return [Source(next(iter(annotations.values())).file.parent, annotations)] if annotations else []


def _annotation(file: Path, root: Element) -> Annotation:
    try:
        width, height = (
            float(root.findtext(f"size/{side}", "").strip() or 0) for side in ("width", "height")
        )
        # A person's head, hands and feet lie deeper, as parts of the object.
        return Annotation(file, [_box(each) for each in root.findall("object")], (width, height))
    except MALFORMED as error:
        return Annotation(file, fault=f"a box or the size is broken ({cause_of(error)})")


def _box(element: Element) -> LabelledBox:
    label = class_name(element.findtext("name"))
    if element.find("bndbox") is None and element.find("polygon") is not None:
        # Roboflow writes x1, y1, x2 and so on, and LabelMe a pt for each point.
        points = [each for each in element.findall("polygon//*") if each.tag[0] in "xy"]
        box = around(label, [float(each.text or "") for each in points])
    else:
        edges = {each.tag: each.text or "" for each in element.findall("bndbox/*")}
        left, top, right, bottom = (float(edges[edge]) for edge in ("xmin", "ymin", "xmax", "ymax"))
        box = LabelledBox(label, left, top, right, bottom)
    return box._replace(difficult=element.findtext("difficult", "").strip().lower() in ("1", "true"))
