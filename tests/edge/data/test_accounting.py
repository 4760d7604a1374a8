"""Every annotation is read, or else it is named and its picture is left out."""

import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge.core.errors import UserError
from edge.data import Skipped
from edge.data.boxes.find import find_boxes
from edge.data.fetched import MANIFEST, Manifest
from edge.data.find import find_dataset
from edge.data.task import task_of
from edge.imaging.loading import grey_bits_of
from edge.tasks.anomaly.photos import find_for_fitting
from tests.edge.data import test_masks as masks
from tests.edge.data.test_boxes import (
    BESIDE,
    CAT,
    DOG,
    WHOLE,
    A,
    coco,
    cvat,
    found,
    pictures,
    reasons,
    task,
    voc,
    write,
)
from tests.edge.data.test_masks import BINARY, PHOTO, TRUTH
from tests.helpers import BLUE, RED, write_classes


def in_cvat(shape):
    return {"x.xml": f"<annotations>{cvat('a.jpg', 'cat')}{cvat('b.jpg', 'dog', shape=shape)}</annotations>"}


def in_label_studio(kind, **value):
    result = {"type": kind, "original_width": 200, "original_height": 100, "value": {kind: ["dog"], **value}}
    return {"x.json": [task("a.jpg", "cat"), {**task("b.jpg", ""), "annotations": [{"result": [result]}]}]}


def in_labelme(kind, *points):
    shapes = {"a": ("cat", "rectangle", [[20, 20], [100, 80]]), "b": ("dog", kind, points)}
    return {
        f"{stem}.json": {"shapes": [dict(zip(("label", "shape_type", "points"), shape))]}
        for stem, shape in shapes.items()
    }


def in_coco(**mark):
    content = coco({"a.jpg": 1, "b.jpg": 2})
    content["annotations"][1].update(mark)
    return {"x.json": content}


@pytest.mark.parametrize(
    "files",
    [
        in_cvat('polyline points="20,20;60,80;100,50"'),
        in_label_studio("ellipselabels", x=30, y=50, radiusX=20, radiusY=30),
        in_label_studio("ellipselabels", x=30, y=50, radiusX=15, radiusY=40, rotation=90),
        in_labelme("linestrip", [20, 20], [60, 80], [100, 50]),
        in_coco(bbox=[30, 10, 60, 80], attributes={"rotation": 90}),
        in_coco(image_id=1.0, category_id="2"),
        in_coco(bbox=[0.1, 0.2, 0.4, 0.6]),
        {
            "a.txt": CAT.strip() + " .2 .3 .4 .7",
            "b.txt": DOG.strip() + " .2 .3 2 .4 .7 2",
            "obj.names": "cat\ndog",
        },
        {"x.json": coco({"images/7946da96__a.jpg": 1, "images/250062d4__b.jpg": 2})},
        {"labels/7946da96__a.txt": CAT, "labels/250062d4__b.txt": DOG, "classes.txt": "cat:::\ndog:::"},
        {"x.csv": "a.jpg,20,20,100,80,cat\nb.jpg,20,20,100,80,dog"},
        {"x.csv": "image;label;cx;cy;w;h\na;cat;0,3;0,5;0,4;0,6\nb;dog;0,3;0,5;0,4;0,6"},
        {"x.csv": "gs://b/a.jpg,cat,.1,.2,,,.5,.8,,\ngs://b/b.jpg,dog,.1,.2,.5,.2,.5,.8,.1,.8"},
    ],
)
def test_more_ways_to_give_the_same_boxes(files):
    write(pictures("a", "b") | files)
    assert task_of(Path("d")) == "detect" and found() == WHOLE


def test_a_line_is_painted_along_its_way():
    write(pictures("a", "b") | in_cvat('polyline points="20,20;100,20;100,80"'))
    labels, drawn, _ = masks.read()
    line = drawn["train b"] == labels.index("dog")
    assert line[20, 20:100].all() and line[20:80, 100].all() and not line[25:, :95].any()


def test_a_mask_from_cvat_is_an_object_and_any_other_crowd_is_not():
    crowd = {"segmentation": {"size": [100, 200], "counts": [2020, 60, 17920]}, "iscrowd": 1}
    for more, counts in (({}, False), ({"attributes": {"occluded": False}}, True)):
        write(pictures("a", "b") | in_coco(**crowd, **more))
        assert find_boxes([Path("d")], Skipped()).parts["train"].photos[1].boxes[0].counts == counts


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (in_cvat('cuboid xtl1="1"'), "a cuboid is not read"),
        (in_cvat('points points="5,5"'), "a point lies in no box"),
        (in_cvat('mask rle="0, 9" left="1" top="1" width="2" height="2"'), "do not add up"),
        (in_label_studio("bitmasklabels", imageDataURL="x"), "bitmasklabels is not read"),
        (in_label_studio("keypointlabels", x=5, y=5), "a point lies in no box"),
        (in_label_studio("brushlabels", rle=[0, 1, 56, 128, 57, 27, 255, 255, 255, 0]), "cut off"),
        ({"x.json": [task("a.jpg", "cat"), {"data": {"image": "b.jpg"}}]}, "not labelled yet"),
        (in_labelme("cuboid", [1, 1], [5, 5]), "a cuboid is not read"),
        (in_coco(bbox=[], keypoints=[5, 5, 2]), "broken"),
        ({"a.xml": voc("cat"), "b.json": {"objects": [{"bbox": [1, 2, 3, 4]}]}}, "form that is not read"),
        ({"a.xml": voc("cat"), "b.csv": "dog,20,20,100,80"}, "form that is not read"),
        ({"a.xml": voc("cat"), "b.gt": "20 20 100 80"}, "form that is not read"),
        ({"a.xml": voc("cat"), "renamed.xml": voc("dog")}, "it has no label file"),
    ],
)
def test_what_is_not_read_is_named_and_is_no_background(files, cause):
    write(pictures("a", "b") | files)
    assert found(skipped=(skipped := Skipped())) == {"train": A}
    assert any("b.jpg" in line and cause in line for line in reasons(skipped).splitlines())


def renumbered(kind, number):
    content = coco({"a.jpg": 1, "b.jpg": 2})
    content[kind][-1]["id"] = number
    return {"x.json": content}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (renumbered("images", 0.0), "id 0 to both a.jpg and b.jpg"),
        (renumbered("categories", 1), "id 1 to both cat and dog"),
        ({"x.csv": "file,class,x1,y1,x2,y2\na.jpg,cat,2,2,9,9\n,dog,3,3,8,8"}, "a box, but no file"),
        (in_coco(image_id=7), "image id 7, which none"),
        ({"a.xml": voc("Hot dog"), "b.xml": voc("hot_dog")}, "one class or two"),
        (BESIDE | {"classes.txt": "Cat\ncat"}, "one class or two"),
        (BESIDE | {"data.yaml": "names: [dog, cat]"}, "move the stale one"),
        (BESIDE | {"classes.txt": "1 cat\n2 dog"}, "number their classes from 0"),
    ],
)
def test_what_is_ambiguous_is_refused(files, words):
    write(pictures("a", "b") | files)
    with pytest.raises(UserError, match=words):
        found()


@pytest.mark.parametrize(
    "files",
    [
        {f"{day}_not/{stem}.txt": "11 62 47 98 1" for day, stem in (("mon", "x"), ("tue", "y"))}
        | {"mon_not/z.txt": "11 62 47 98 1"},
        dict.fromkeys(["mon/a.txt", "tue/b.txt"], "11 62 47 98 1"),
        dict.fromkeys(["mon/a.txt", "tue/b.txt"], "Car 0.00 0 -1.5 11 62 47 98 1.6 1.6 3.6"),
        dict.fromkeys(["mon/a.csv", "tue/b.csv"], "x1,y1,x2,y2,kind\n11,62,47,98,nut"),
        dict.fromkeys(["mon/a.json", "tue/b.json"], '{"objects": [{"points": {"exterior": [[1, 2]]}}]}'),
        {"gt.txt": "mon/a.jpg 11,62,47,98,0\ntue/b.jpg 11,62,47,98,1"},
        {"gt.csv": 'image,label,bbox\na.jpg,nut,"[11, 62, 47, 98]"\nb.jpg,nut,"[11, 62, 47, 98]"'},
        {"gt.csv": "ImageId,ClassId,EncodedPixels\na.jpg,1,11 62 470 98\nb.jpg,1,11 62 470 98"},
        {"gt.json": {"a.jpg1": {"filename": "a.jpg", "regions": [{"shape_attributes": {"x": 11}}]}}},
    ],
)
def test_boxes_in_a_form_that_is_not_read_never_train_a_classifier(files):
    write(pictures("mon/a", "tue/b") | files)
    assert task_of(Path("d")) == "detect"
    with pytest.raises(UserError, match="YOLO, Pascal VOC, COCO"):
        found()


@pytest.mark.parametrize(
    "names",
    ["# my classes\ncat\ndog", "0 cat\n1 dog", "1: dog\n0: cat", "id,name\n0,cat\n1,dog", "cat # small\ndog"],
)
def test_one_file_of_names_serves_every_task(names):
    write(BESIDE | {"classes.txt": names})
    assert found() == WHOLE
    write(pictures("a", "b") | {"classes.txt": names, "train.txt": "a.jpg 0\nb.jpg 1"}, "e")
    assert [photo.target for photo in find_dataset(Path("e"), Skipped())["train"].photos] == ["cat", "dog"]
    masks.write({"images/a.jpg": PHOTO, "masks/a.png": 1 - BINARY, "classes.txt": names}, "f")
    assert masks.read("f")[0] == ["cat", "dog"]


def test_a_name_has_plain_spaces():
    write(BESIDE | {"classes.txt": "cat\nhot\xa0dog"})
    assert find_boxes([Path("d")], Skipped()).labels == ["cat", "hot dog"]


def test_names_that_may_leave_out_the_background_are_refused():
    masks.write({"images/a.jpg": PHOTO, "masks/a.png": TRUTH, "classes.txt": "rust\ncrack\ndent"})
    with pytest.raises(UserError, match="Put `background` first"):
        masks.read()


def test_panoptic_files_are_no_masks_of_classes():
    content = coco({"a.jpg": 1}, bbox=None, segments_info=[{"id": 1}])
    masks.write({"images/a.jpg": PHOTO, "annotations/panoptic_val/a.png": TRUTH})
    write({"annotations/panoptic_val.json": content})
    with pytest.raises(UserError, match="no boxes that can be read"):
        masks.read()


def test_labelmes_folders_each_number_their_own_classes():
    for folder, label, names in (("0_json", TRUTH, "nut\nbolt"), ("1_json", BINARY, "bolt")):
        files = {"img.png": PHOTO, "label.png": label, "label_viz.png": PHOTO // 2}
        masks.write({**files, "label_names.txt": f"_background_\n{names}"}, f"d/{folder}")
    assert task_of(Path("d")) == "segment"
    labels, parts = masks.find_masks([Path("d")], Skipped())
    drawn = [photo.mask.draw(masks.numbering(labels)) for photo in parts["train"].photos]
    assert labels == ["background", "nut", "bolt"] and np.array_equal(drawn, [TRUTH, 2 * BINARY])


@pytest.mark.parametrize("mask", [0 * BINARY, 255 * BINARY], ids=["empty", "drawn"])
@pytest.mark.parametrize(
    "name", ["{}/{}.png", "{}/{}_mask.png", "{}/{}_defects.png", "{}/masks/{}.png", "masks/{1}.png"]
)
def test_masks_are_neither_good_parts_nor_photos_of_a_class(name, mask):
    for label in ("good", "worn", "bent"):
        masks.write({f"{label}/{label}.jpg": PHOTO, name.format(label, label): mask})
    for parts in (find_for_fitting([Path("d")], skipped := Skipped()), find_dataset(Path("d"), Skipped())):
        assert sorted(photo.path.name for photo in parts["train"].photos) == [
            "bent.jpg",
            "good.jpg",
            "worn.jpg",
        ]
    assert "mask" in " ".join(each["reason"] for each in skipped.files + skipped.ignored)


def save_grey(name, bits, flat=False):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pixels = PHOTO[..., 0] // 16 + 200 if flat else PHOTO[..., 0]
    Image.fromarray(pixels.astype(np.uint16) << bits - 8).save(name)


@pytest.mark.parametrize(("shallow", "flat"), [("a/0 b/0", False), ("a/0 b/0", True), ("a/0 a/1", False)])
def test_one_set_of_two_grey_depths_is_refused(cli, shallow, flat):
    for name in ("a/0", "a/1", "b/0", "b/1"):
        save_grey(f"d/{name}.png", 10 if name in shallow else 16, flat)
    assert cli("train", "d").refused("2 of the 4", "would look black", "10 bits, and others 16")


def test_a_dark_class_and_a_rare_dark_photo_are_no_second_camera(capsys):

    for number in range(11):
        save_grey(f"d/lit/{number}.png", 16 if number else 10)
        save_grey(f"d/unlit/{number}.png", 10, flat=True)
    assert grey_bits_of(Path("d").rglob("*.png")) == 16
    assert "Warning: 1 of the 22" in capsys.readouterr().err


def test_train_lists_each_folder_and_reads_each_file_once(cli, monkeypatch):
    write({"images/a.jpg": None, "labels/a.txt": CAT + DOG, "classes.txt": "cat\nCat"})
    seen, scandir, read_bytes = Counter(), os.scandir, Path.read_bytes
    monkeypatch.setattr(os, "scandir", lambda path: seen.update([str(path)]) or scandir(path))
    monkeypatch.setattr(Path, "read_bytes", lambda path: seen.update([str(path)]) or read_bytes(path))
    assert cli("train", "d").refused("Task:       detect", "one class or two")
    assert (seen["d/labels"], seen["d/labels/a.txt"]) == (1, 1)


def test_a_bare_train_takes_the_newest_download(cli, colours):
    write({MANIFEST: Manifest("classify").to_json().decode()}, "fetched")
    shutil.make_archive("fetched", "zip", "fetched")
    cli("train", colours, "fetched.zip", "--size", 32, "--epochs", 0)
    for label, colour in (("plum", (120, 0, 120)), ("lime", (0, 200, 0))):
        write_classes(Path("fetched/labelled"), {label: colour}, 4)
        shutil.make_archive("fetched", "zip", "fetched")
        assert f"{label} (4" in cli("train", "--size", 32, "--epochs", 0).err
    Path("runs/last-data.txt").write_text(str(next(Path(".cache").absolute().rglob("labelled"))))
    assert cli("train").refused("Name the archive again")


def test_convert_takes_the_spellings_that_evaluate_takes(trained):
    from convert.photos import choose_photos
    from training.tasks import load_checkpoint

    checkpoint = load_checkpoint(trained / "smobilenet.pt")
    labels = checkpoint.metadata.labels
    write_classes(Path("other"), dict(zip((labels[0], labels[1].upper()), (BLUE, RED))), 4)
    photos = choose_photos(checkpoint, [Path("other")])
    assert {(p.path.parent.name.lower(), p.target) for p in photos.calibration} == set(zip(labels, labels))
