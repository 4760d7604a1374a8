"""A random set is the same set in every format, and is taken for the same task."""

import tempfile

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from edge.data import Skipped
from edge.data.boxes.find import find_boxes
from edge.data.find import find_dataset
from edge.data.masks import numbering
from edge.data.masks.find import find_masks
from edge.data.task import task_of
from tests.edge.data import writers as w

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
CLASSES = ["cat", "Hot dog", "café", "猫", "no", "R&D", "left", "license plate", "x1"]
STEMS = ["{}", "IMG_{:04}", "day one ({})", "license_plate_{}", "é.v2.{}", "readme{}"]
CELL_PX = 24
# The sets are small as they are, and shrinking one would write hundreds more.
FEW = settings(max_examples=10, phases=[Phase.generate])


def forms(*rows):
    pairs = [(writer, kind) for writer, *kinds in rows for kind in kinds]
    return pytest.mark.parametrize(
        ("writer", "kind"), pairs, ids=lambda value: getattr(value, "__name__", None)
    )


@st.composite
def sets(draw, one_each=False):
    """Each thing has a cell of its picture to itself. Every class occurs."""
    classes = draw(st.lists(st.sampled_from(CLASSES), min_size=2, max_size=3, unique=True))
    stem, pictures = draw(st.sampled_from(STEMS)), []
    for number in range(draw(st.integers(4, 6))):
        size = draw(st.tuples(st.integers(3 * CELL_PX, 160), st.integers(CELL_PX + 1, 160)))
        labels = classes[number : number + 1] or [draw(st.sampled_from(classes))] * one_each
        labels += [] if one_each else draw(st.lists(st.sampled_from(classes), max_size=2))
        things = []
        for cell, label in enumerate(labels):
            x, y = cell * CELL_PX + draw(st.integers(0, 7)), draw(st.integers(0, size[1] - 16))
            things.append(w.Thing(label, x, y, x + draw(st.integers(6, 16)), y + draw(st.integers(6, 16))))
        pictures.append(w.Picture(stem.format(number), size, things))
    return pictures, classes


def assert_same_boxes(root, pictures):
    photos = find_boxes([root], skipped := Skipped()).parts["train"].photos
    assert skipped == Skipped() and len(photos) == len(pictures)
    by_name = {photo.path.name: sorted(photo.boxes, key=lambda box: box.left) for photo in photos}
    for picture in pictures:
        boxes = by_name[picture.name]
        assert [(box.label, box.counts) for box in boxes] == [(t.label, True) for t in picture.things]
        for box, thing in zip(boxes, picture.things):
            assert box[1:5] == pytest.approx(picture.shares(thing[1:]), abs=1e-6)


@forms(
    (w.yolo, "box", "pose"),
    (w.voc, "pixels", "shares"),
    (w.coco, "box", "shares"),
    (w.cvat, "box"),
    (w.datumaro, "bbox"),
    (w.label_studio, "rectanglelabels", "rectangle"),
    (w.labelme, "rectangle", "oriented_rectangle"),
    (w.csv_file, "corners", "sizes"),
    (w.edge_impulse, "box"),
    (w.fiftyone, "box"),
    (w.create_ml, "box"),
    (w.vertex_ai, "box"),
    (w.ours, "COCO boxes", "Label Studio boxes"),
)
@FEW
@given(sets())
def test_boxes(writer, kind, drawn):
    root = w.write_set(tempfile.mkdtemp(dir="."), *drawn, writer, kind)
    assert task_of(root) == "detect"
    assert_same_boxes(root, drawn[0])


@forms(
    (w.yolo, "polygon"),
    (w.coco, "polygon", "mask"),
    (w.cvat, "polygon", "mask"),
    (w.datumaro, "polygon", "mask"),
    (w.label_studio, "polygonlabels", "polygon"),
    (w.labelme, "polygon", "mask"),
    (w.mask_files, "numbers", "colours"),
    (w.ours, "COCO masks", "Label Studio masks"),
)
@FEW
@given(sets())
def test_masks(writer, kind, drawn):
    (pictures, classes), root = drawn, w.write_set(tempfile.mkdtemp(dir="."), *drawn, writer, kind)
    assert task_of(root) == "segment"
    labels, parts = find_masks([root], skipped := Skipped())
    assert skipped == Skipped() and sorted(labels) == sorted(["background", *classes])
    masks = {p.path.name: p.mask.draw(numbering(["background", *classes])) for p in parts["train"].photos}
    np.testing.assert_equal(masks, {picture.name: picture.mask(classes) for picture in pictures})
    # These two join the things of one class.
    if writer not in (w.mask_files, w.ours):
        assert_same_boxes(root, pictures)


@forms(
    (w.csv_file, "class"),
    (w.listed, "class"),
    (w.cvat, "tag"),
    (w.datumaro, "label"),
    (w.label_studio, "choices"),
    (w.fiftyone, "class"),
    (w.create_ml, "class"),
    (w.vertex_ai, "class"),
)
@FEW
@given(sets(one_each=True))
def test_classes(writer, kind, drawn):
    root = w.write_set(tempfile.mkdtemp(dir="."), *drawn, writer, kind)
    assert task_of(root) == "classify"
    photos = find_dataset(root, skipped := Skipped())["train"].photos
    assert skipped == Skipped()
    assert {p.path.name: p.target for p in photos} == {p.name: p.things[0].label for p in drawn[0]}
