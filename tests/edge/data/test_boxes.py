"""Sets of boxes. Unless a test says otherwise, a has a cat, b a dog, and both are 200 by 100 pixels."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFile

from edge.core.errors import UserError
from edge.data import Skipped
from edge.data.boxes.find import find_boxes
from edge.data.find import find_dataset
from edge.data.task import has_boxes
from edge.imaging.loading import load_picture

BOX, PIXELS = (0.1, 0.2, 0.5, 0.8), (20, 20, 100, 80)
CAT, DOG = "0 0.3 0.5 0.4 0.6\n", "1 0.3 0.5 0.4 0.6\n"
A, B = {"a": [("cat", *BOX)]}, {"b": [("dog", *BOX)]}
WHOLE, SPLIT = {"train": {**A, **B}}, {"train": A, "val": B}
NAMES = "names: [cat, dog]\n"


def write(files, root="d", encoding="utf-8", newline="\n"):
    """A file without content is a picture."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (200, 100)).save(path)
        else:
            text = content if isinstance(content, str) else json.dumps(content, indent=1)
            path.write_text(text, encoding, newline=newline)


def pictures(*names):
    return dict.fromkeys(f"{name}.jpg" for name in names)


def found(*data, skipped=None, labels=()):
    parts = find_boxes(list(map(Path, data or ["d"])), skipped or Skipped(), labels).parts
    return {
        role: {p.path.stem: [(b.label, *(round(v, 3) for v in b[1:5])) for b in p.boxes] for p in part.photos}
        for role, part in parts.items()
    }


def reasons(skipped):
    return "\n".join(f"{each['file']}: {each['reason']}" for each in skipped.files + skipped.ignored)


def bndbox(box):
    edges = "".join(f"<{tag}>{v}</{tag}>" for tag, v in zip(("xmin", "ymin", "xmax", "ymax"), box))
    return f"<bndbox>{edges}</bndbox>"


def voc(label, box=PIXELS, size=(200, 100), more="", file="stale.jpg"):
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<annotation><filename>{file}</filename>\n'
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
        f"<object>{more}<name>{label}</name>{bndbox(box)}</object></annotation>"
    )


def coco(files, **mark):
    """`files` gives each picture's category, or None. The first category is Roboflow's dummy."""
    return {
        "categories": [{"id": n, "name": name} for n, name in enumerate(["pets", "cat", "dog"])],
        "images": [{"id": n, "file_name": f, "width": 200, "height": 100} for n, f in enumerate(files)],
        "annotations": [
            {"image_id": n, "category_id": category, "bbox": [20, 20, 80, 60], **mark}
            for n, category in enumerate(files.values())
            if category
        ],
    }


def task(file, label, **value):
    value = {"x": 10, "y": 20, "width": 40, "height": 60, "rotation": 0, "rectanglelabels": [label], **value}
    result = {"type": "rectanglelabels", "original_width": 200, "original_height": 100, "value": value}
    return {"data": {"image": f"/data/upload/1/0a1b2c3d-{file}"}, "annotations": [{"result": [result]}]}


def cvat(file, label, subset="default", shape='box xtl="20" ytl="20" xbr="100" ybr="80"'):
    return (
        f'<image name="{file}" subset="{subset}" width="200" height="100"><{shape} label="{label}"/></image>'
    )


ROBOFLOW = {
    **pictures("train/images/a", "valid/images/b"),
    "train/labels/a.txt": CAT,
    "valid/labels/b.txt": DOG,
    "data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\n" + NAMES,
}
ULTRALYTICS = {
    **pictures("images/train/a", "images/test/b"),
    "labels/train/a.txt": CAT,
    "labels/test/b.txt": DOG,
    "pets.yml": "path: C:\\sets\\pets\ntrain: [images\\train]\nval: images/test\ntest:\n"
    "names:\n 1: dog\n 0: cat",
}
BESIDE = {**pictures("a", "b"), "a.txt": CAT, "b.txt": DOG, "classes.txt": "cat\ndog\n"}
VOC = {
    **pictures("JPEGImages/a", "JPEGImages/b"),
    "Annotations/a.xml": voc("cat"),
    "Annotations/b.xml": voc("dog"),
}
COCO = {
    **pictures("train2017/a", "val2017/b"),
    "annotations/instances_train2017.json": coco({"a.jpg": 1}),
    "annotations/instances_val2017.json": coco({"b.jpg": 2}),
    "annotations/captions_val2017.json": {"images": [], "annotations": []},
}
ROBOFLOW_COCO = {
    **pictures("train/a", "valid/b"),
    "train/_annotations.coco.json": coco({"a.jpg": 1}),
    "valid/_annotations.coco.json": coco({"b.jpg": 2}),
}
EXPORTS = {
    "Roboflow YOLO": (ROBOFLOW, SPLIT),
    "Ultralytics": (ULTRALYTICS, SPLIT),
    "labelImg YOLO": (BESIDE, WHOLE),
    "upper case": ({"a.JPG": None, "b.PNG": None, "a.TXT": CAT, "B.txt": DOG, "DATA.YAML": NAMES}, WHOLE),
    "Roboflow Darknet": (
        {**pictures("train/a", "valid/b"), "train/a.txt": CAT, "valid/b.txt": DOG}
        | dict.fromkeys(["train/_darknet.labels", "valid/_darknet.labels"], "cat\ndog"),
        SPLIT,
    ),
    "Darknet": (
        {**pictures("obj/a", "obj/b"), "obj/a.txt": CAT, "obj/b.txt": DOG, "obj.names": "cat\ndog"}
        | {"train.txt": "data/obj/a.jpg", "test.txt": "data/obj/b.jpg"}
        | {"obj.data": "classes = 2\ntrain = data/train.txt\nvalid = data/test.txt"},
        SPLIT,
    ),
    "CVAT YOLO": (
        {**pictures("obj_train_data/a", "obj_valid_data/b"), "obj.names": "cat\ndog"}
        | {
            "obj_train_data/a.txt": CAT,
            "obj_valid_data/b.txt": DOG,
            "train.txt": "data/obj_train_data/a.jpg",
        },
        SPLIT,
    ),
    "CVAT Ultralytics": (
        {**pictures("images/train/a", "images/train/b"), "labels/train/a.txt": CAT, "labels/train/b.txt": DOG}
        | {"train.txt": "data/images/train/a.jpg\ndata/images/train/b.jpg"}
        | {"data.yaml": "path: .\ntrain: train.txt\nval: train.txt\n" + NAMES},
        WHOLE,
    ),
    "Label Studio YOLO": (
        {**pictures("images/a", "images/b"), "labels/a.txt": CAT, "labels/b.txt": DOG}
        | {"notes.json": {"categories": [{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}]}},
        WHOLE,
    ),
    "VOC": (
        VOC
        | {
            f"ImageSets/Main/{k}.txt": v
            for k, v in [("trainval", "a\nb"), ("val", "b"), ("cat_test", "a  1")]
        }
        | {"ImageSets/Segmentation/test.txt": "a"},
        SPLIT,
    ),
    "CVAT VOC": (VOC | {"ImageSets/Main/default.txt": "a\nb", "labelmap.txt": "cat:1,2,3::"}, WHOLE),
    "Roboflow VOC": (
        {**pictures("train/a", "valid/b"), "train/a.xml": voc("cat"), "valid/b.xml": voc("dog")},
        SPLIT,
    ),
    "renamed VOC": ({**pictures("a", "b"), "a.xml": voc("cat"), "2.xml": voc("dog", file="b.jpg")}, WHOLE),
    "COCO": (COCO, SPLIT),
    "Roboflow COCO": (ROBOFLOW_COCO, SPLIT),
    "CVAT COCO": (
        pictures("images/default/a", "images/default/b")
        | {"annotations/instances_default.json": coco({"a.jpg": 1, "b.jpg": 2})},
        WHOLE,
    ),
    "Label Studio COCO": (
        pictures("images/a", "images/b")
        | {"result.json": coco({"images\\1/a.jpg": 1, "..\\media\\upload\\4\\cb0618f6-b.jpg": 2})},
        WHOLE,
    ),
    "CVAT": (
        pictures("images/a", "images/b")
        | {
            "annotations.xml": f"<annotations>{cvat('a.jpg', 'cat')}"
            f"{cvat('b.jpg', 'dog', 'Validation')}</annotations>"
        },
        SPLIT,
    ),
    "Label Studio": (
        {
            **pictures("a", "b"),
            "project.json": [task("a.jpg", "cat"), task("b.jpg", "dog", y=80, height=-60)],
        },
        WHOLE,
    ),
}


@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")], ids=str)
@pytest.mark.parametrize("tool", EXPORTS)
def test_exports_are_recognised_and_read(tool, saved, capsys):
    files, wanted = EXPORTS[tool]
    write(files, "d", *saved)
    assert has_boxes([Path("d")])
    assert found() == wanted
    assert find_boxes([Path("d")], Skipped()).labels == ["cat", "dog"]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_wrapped_archive_from_a_mac(tool):
    files, wanted = EXPORTS[tool]
    write(files, "d/pets")
    write({"__MACOSX/pets/._a.txt": "\0\5", "pets/._a.xml": "\0\5"})
    archive = shutil.make_archive("pets", "zip", "d")
    assert has_boxes([Path(archive)]) and found(archive) == wanted


@pytest.mark.parametrize(
    ("files", "data", "wanted"),
    [
        (ROBOFLOW, "data.yaml", SPLIT),
        (ROBOFLOW, "valid", {"train": B}),
        (ROBOFLOW, "valid/images", {"train": B}),
        (ULTRALYTICS, "pets.yml", SPLIT),
        (ULTRALYTICS, "images/test", {"train": B}),
        (VOC, "JPEGImages", WHOLE),
        (COCO, "val2017", {"train": B}),
        (COCO, "annotations/instances_val2017.json", {"train": B}),
        (ROBOFLOW_COCO, "valid", {"train": B}),
        (ROBOFLOW_COCO, "valid/_annotations.coco.json", {"train": B}),
    ],
)
def test_a_part_or_a_file_as_data(files, data, wanted, monkeypatch):
    write(files)
    path = Path("d", data).absolute()
    assert has_boxes([path]) and found(path) == found(Path("d", data)) == wanted
    monkeypatch.chdir(path if path.is_dir() else path.parent)
    assert found("." if path.is_dir() else path.name) == wanted


def test_a_named_yaml_may_lie_apart_from_its_set():
    write(ROBOFLOW | {"data.yaml": ""})
    write({"pets.yaml": "path: ../d\ntrain: train/images\nval: valid/images\n" + NAMES}, "project")
    assert has_boxes([Path("project/pets.yaml")]) and found("project/pets.yaml") == SPLIT


@pytest.mark.parametrize(
    ("files", "data"),
    [
        (ROBOFLOW, ["train/images", "valid/images"]),
        (COCO, ["train2017", "annotations/instances_val2017.json"]),
        (ROBOFLOW_COCO, ["train", "valid/_annotations.coco.json"]),
        (ROBOFLOW, [".", "valid"]),
    ],
)
def test_splits_that_are_given_apart_keep_their_roles(files, data):
    write(files)
    assert found(*(Path("d", each) for each in data)) == SPLIT


def test_sets_merge_by_class_name_and_the_rarest_class_stratifies():
    write(BESIDE)
    write({"c.jpg": None, "c.txt": CAT + DOG, "classes.txt": "Dog\nbird\nfish"}, "more")
    labels, parts = find_boxes([Path("d"), Path("more")], Skipped())
    assert labels == ["cat", "dog", "bird"]
    assert [photo.target for photo in parts["train"].photos] == ["cat", "dog", "bird"]


def test_a_picture_with_two_labellings_is_refused():
    write({"a.jpg": None, "one.json": coco({"a.jpg": 1}), "two.json": coco({"a.jpg": 2})})
    with pytest.raises(UserError, match="other boxes"):
        found("d/one.json", "d/two.json")


def test_of_two_formats_the_one_with_names_is_used():
    write(VOC | {"labels/a.txt": CAT, "labels/b.txt": DOG})
    assert found(skipped=(skipped := Skipped())) == WHOLE
    assert "labels the same pictures" in reasons(skipped)


def test_saved_predictions_are_not_labels():
    write(ROBOFLOW | {"runs/val/labels/b.txt": CAT * 3, "runs/p/a.jpg": None, "runs/p/labels/a.txt": DOG})
    assert found(skipped=(skipped := Skipped())) == SPLIT
    assert len(skipped.ignored) == 2


def test_class_numbers_without_names(capsys):
    write({**pictures("a", "b"), "a.txt": "10 .3 .5 .4 .6", "b.txt": "2 .3 .5 .4 .6"})
    assert find_boxes([Path("d")], Skipped()).labels == ["2", "10"]
    assert "classes.txt" in capsys.readouterr().err
    assert find_boxes([Path("d")], Skipped(), ["2", "10"]).labels == ["2", "10"]
    assert find_boxes([Path("d")], Skipped(), list("abcdefghijk")).labels == ["c", "k"]


def test_yaml_names_stay_text():
    write(BESIDE | {"classes.txt": "", "data.yaml": "names: [no, 007]"})
    assert find_boxes([Path("d")], Skipped()).labels == ["no", "007"]


def test_augmented_copies_are_one_group():
    names = ["x_jpg.rf.1", "x_jpg.rf.2", "y_jpg.rf.3"]
    write(pictures(*names) | {f"{name}.txt": CAT for name in names})
    first, second, third = (p.group for p in find_boxes([Path("d")], Skipped()).parts["train"].photos)
    assert first == second != third


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "0 .1 .2 .5 .3 .2 .8"},
        {"a.txt": "0 .3 .5 .4 .6 0.97"},
        {"a.txt": "0.0\t0,3\t0,5\t0,4\t6e-1\n\n" + CAT},
        {"a.txt": "0 .3 .5 .4 .6 .9 .9 2 0 0 0", "data.yaml": NAMES + "kpt_shape: [2, 3]"},
        {"a.xml": voc("cat", more=f"<part><name>head</name>{bndbox((1, 1, 5, 5))}</part>")},
        {"a.xml": voc("cat", size=(0, 0))},
        {"a.xml": voc("cat", (40, 80, 200, 320), size=(400, 400))},
        {"x.json": coco({"a.jpg": 1}, bbox=[], segmentation=[[20, 20, 100, 30, 40, 80]])},
        {"x.json": [task("a.jpg", "cat", x=50, width=30, height=80, rotation=90)]},
        *(
            {"x.xml": f"<annotations>{cvat('a.jpg', 'cat', shape=shape)}</annotations>"}
            for shape in (
                'polygon points="20,20;100,30;40,80"',
                'ellipse cx="60" cy="50" rx="40" ry="30"',
                'mask left="20" top="20" width="80" height="60"',
                'box xtl="30" ytl="10" xbr="90" ybr="90" rotation="90"',
            )
        ),
    ],
)
def test_other_ways_to_give_the_same_box(files):
    write({"a.jpg": None, "classes.txt": "cat", **files})
    assert found() == {"train": A}


def test_difficult_and_crowd_are_kept():
    write({"a.jpg": None, "a.xml": voc("cat", more="<difficult>1</difficult>")})
    write({"b.jpg": None, "x.json": coco({"b.jpg": 2}, iscrowd=1)})
    photos = find_boxes([Path("d")], Skipped()).parts["train"].photos
    assert [(p.boxes[0].difficult, p.boxes[0].crowd) for p in photos] == [(True, False), (False, True)]


def write_turned(name, orientation):
    """It is white within PIXELS, as it is stored. Gives where that is once it is upright."""
    picture, exif = Image.new("RGB", (200, 100)), Image.Exif()
    picture.paste("white", PIXELS)
    exif[0x0112] = orientation
    Path("d").mkdir(exist_ok=True)
    picture.save(Path("d", name), exif=exif)
    upright = load_picture(Path("d", name))
    return upright.convert("L").point(lambda v: v > 128).getbbox(), upright.size


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
def test_boxes_follow_exif_rotation_and_no_pixel_is_decoded(drawn_on, suffix, monkeypatch):
    wanted = {}
    for orientation in range(1, 9):
        box, size = write_turned(f"{orientation}.{suffix}", orientation)
        write({f"{orientation}.xml": voc("cat") if drawn_on == "stored" else voc("cat", box, size)})
        wanted[str(orientation)] = [("cat", *np.divide(box, size * 2).round(3))]
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    monkeypatch.delattr(Image.Image, "load")
    assert found() == {"train": wanted}


@pytest.mark.parametrize(
    ("box", "size"),
    [((120, 20, 180, 80), (0, 0)), ((20, 120, 80, 180), (0, 0)), ((20, 120, 80, 180), (200, 100))],
)
def test_where_the_size_does_not_tell_the_boxes_do(box, size):
    write_turned("a.jpg", 6)
    write({"a.xml": voc("cat", box, size)})
    assert found() == {"train": {"a": [("cat", 0.2, 0.6, 0.8, 0.9)]}}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.txt", CAT + "0 .9 .5 .6 .2", "outside the picture"),
        ("c.txt", CAT + "0 .5 .5 .2", "line 2 is not a class number"),
        ("c.txt", "7 .5 .5 .2 .2", "class 7"),
        ("c.txt", "0 60 50 80 60", "in pixels"),
        ("c.txt", "0 nan .5 .2 .2", "not a number"),
        ("c.txt", "0 .5 .5 -.2 .2", "negative"),
        ("c.txt", "0 .5 .5 0 .2", "no area"),
        ("c.xml", voc("cat", (20, 20, 400, 80)), "outside the picture"),
        ("c.xml", voc("cat", (20, 20, "x", 80)), "broken"),
        ("c.xml", voc(""), "no class name"),
        ("c.xml", voc("cat", size=(100, 200)), "may have been turned"),
        ("c.xml", voc("cat")[:-9], "damaged"),
        ("c.xml", '<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>', "entities"),
        pytest.param("c.xml", "<a>" * 50_000 + "</a>" * 50_000, "nested too deeply", id="deep"),
        ("c.json", coco({"c.jpg": 9}), "no category has the id 9"),
        ("c.json", coco({"c.jpg": 1}, bbox=[1, 2]), "broken"),
    ],
)
def test_a_picture_with_a_broken_box_is_named_and_left_out(name, content, cause):
    name = name.replace("c.json", "labels.json")
    write(BESIDE | {"c.jpg": None, name: content})
    assert found(skipped=(skipped := Skipped())) == WHOLE
    assert all(word in reasons(skipped) for word in ("c.jpg", name, cause))


def test_slight_overshoot_is_clipped_and_a_click_is_dropped():
    write(BESIDE | {"a.txt": "0 .5 .5 1.02 1.02", "b.txt": DOG + "1 .5 .5 0 0"})
    assert found(skipped=(skipped := Skipped())) == {"train": {"a": [("cat", 0, 0, 1, 1)], **B}}
    assert [Path(each["file"]).name for each in skipped.files] == ["b.jpg"]


def test_what_has_no_partner_is_named():
    write(
        VOC | {"Annotations/x.xml": voc("cat"), "JPEGImages/c.jpg": "text", "Annotations/c.xml": voc("cat")}
    )
    write(BESIDE | {"y.txt": CAT}, "e")
    write({**pictures("a", "unlisted"), "x.json": coco({"a.jpg": 1, "z.jpg": 2})}, "f")
    found("d", "e", "f", skipped=(skipped := Skipped()))
    assert {Path(e["file"]).name for e in skipped.files} == {
        "x.xml",
        "c.jpg",
        "y.txt",
        "z.jpg",
        "unlisted.jpg",
    }


def test_pictures_without_boxes_are_backgrounds(capsys):
    write(BESIDE | pictures("c", "e") | {"c.txt": ""})
    assert found() == {"train": {**A, **B, "c": [], "e": []}}
    assert "2 of the 4 pictures have no boxes" in capsys.readouterr().err


def test_a_set_that_is_mostly_not_labelled_yet(capsys):
    write({**pictures("images/a", "images/x", "images/y"), "labels/a.txt": CAT, "classes.txt": "cat"})
    assert found() == {"train": A}
    assert "not labelled yet" in capsys.readouterr().err
    Path("d/backgrounds").mkdir()
    for name in ("x.jpg", "y.jpg"):
        Path("d/images", name).rename(Path("d/backgrounds", name))
    assert has_boxes([Path("d")]) and found() == {"train": {**A, "x": [], "y": []}}


def test_a_split_without_labels_is_no_background():
    write(ROBOFLOW | pictures("test/images/c"))
    assert found(skipped=(skipped := Skipped())) == SPLIT
    assert "none of its pictures has labels" in reasons(skipped)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (pictures("cat/a"), "no boxes that can be read"),
        ({"a.jpg": None, "a.txt": ""}, "no picture with a box"),
        ({"result.json": coco({"a.jpg": 1})}, "pictures that are not here"),
        (ROBOFLOW_COCO | {"valid/_annotations.coco.json": '{"images": ['}, "damaged"),
        ({"a.jpg": None, "result.json": "[" * 200_000}, "nested too deeply"),
        (BESIDE | {"data.yaml": "names: [cat"}, "damaged"),
        (BESIDE | {"data.yaml": "names: " + "[" * 600}, "nested too deeply"),
        (BESIDE | {"x.yaml": NAMES, "y.yaml": "names: [dog]"}, "Name one as DATA"),
        ({"a.jpg": None, "annotations.xml": "<annotations><track/></annotations>"}, "tracks"),
    ],
)
def test_refusals(files, words):
    write(files)
    with pytest.raises(UserError, match=words):
        found()


@pytest.mark.parametrize(
    "files",
    [
        pictures("cat/a", "dog/b"),
        pictures("cat/a", "dog/b") | {"cat/a.txt": CAT, "dog/b.txt": CAT},
        pictures("cat/a", "dog/b") | {"cat/a.xml": voc("cat"), "dog/b.xml": voc("dog")},
        pictures("a", "b") | {"labels.json": coco({"a.jpg": 1, "b.jpg": 2}, bbox=[])},
        pictures("a", "b") | {"a.txt": "0 .1 .2 .5 .3 .2 .8"},
        pictures("images/a", "masks/a"),
    ],
)
def test_classes_polygons_and_masks_are_not_taken_for_boxes(files, capsys):
    write(files)
    assert not has_boxes([Path("d"), Path("missing")])
    out, err = capsys.readouterr()
    assert not out and (
        "--task detect" in err if {"cat/a.txt", "cat/a.xml", "a.txt"} & set(files) else not err
    )


def test_a_classifier_points_to_detection():
    write(ROBOFLOW)
    with pytest.raises(UserError, match="--task detect"):
        find_dataset(Path("d"), Skipped())


def test_a_model_names_only_the_numbers_in_a_folder_of_two_formats():
    write({**pictures("a", "b"), "a.txt": CAT, "b.xml": voc("dog")})
    assert found(labels=["cat", "dog"]) == WHOLE
