"""Masks and polygons in the forms that tools export. Each must give the same pixels."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from edge.core.errors import UserError
from edge.data import Skipped
from edge.data.boxes.find import find_boxes
from edge.data.masks import IGNORED, numbering
from edge.data.masks.find import find_masks
from edge.data.task import has_masks
from tests.helpers import shared

SIZE = (96, 64)
TRIANGLE, DIAMOND = [8, 8, 50, 14, 16, 44], [70, 20, 90, 38, 70, 58, 52, 40]
COLOURS = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 64)], np.uint8)
NAMES = ["background", "weeds", "sugar beet"]


def numbers():
    mask = Image.new("L", SIZE)
    for number, corners in enumerate((TRIANGLE, DIAMOND), 1):
        ImageDraw.Draw(mask).polygon(corners, number)
    return np.array(mask)


TRUTH = numbers()
BINARY = (TRUTH > 0).astype(np.uint8)
PHOTO = np.random.default_rng(0).integers(256, size=(*SIZE[::-1], 3), dtype=np.uint8)
PRODUCT = np.where(BINARY[..., None], PHOTO, 255).astype(np.uint8)


def write(files, root="d"):
    for name, content in files.items():
        (path := Path(root, name)).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        else:
            (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path)
    return Path(root)


def read(*roots, **options):
    """The labels, the masks by role and picture, and what was passed over."""
    skipped = Skipped()
    labels, parts = find_masks([Path(root) for root in roots or ["d"]], skipped, **options)
    masks = {
        f"{role} {photo.path.stem}": photo.mask.draw(numbering(labels))
        for role, part in parts.items()
        for photo in part.photos
    }
    return labels, masks, str(skipped.files + skipped.ignored)


def paletted(places, colours):
    image = Image.fromarray(places)
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return image


def see_through(rgb):
    return np.dstack([np.full((*BINARY.shape, 3), rgb, np.uint8), 255 * BINARY])


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("a.png", BINARY),
        ("a.png", 255 * BINARY),
        ("a.png", BINARY.astype(bool)),
        ("a.png", BINARY.astype(np.uint16) * 65535),
        ("a.tif", BINARY.astype(np.float32)),
        ("a.png", np.dstack([255 * BINARY] * 3)),
        ("a.png", COLOURS[BINARY]),
        ("a.png", see_through(0)),
        ("a.png", see_through((255, 0, 0))),
        ("a.gif", paletted(1 - BINARY, [(255, 255, 255), (0, 0, 0)])),
        ("a.jpg", 255 * BINARY),
        ("a.jpg", COLOURS[BINARY]),
        ("a.png", Image.fromarray(255 * BINARY).filter(ImageFilter.GaussianBlur(1))),
        ("a_mask.png", 255 * BINARY),
        ("mask_a.png", 255 * BINARY),
        ("a.jpg.png", 255 * BINARY),
        ("A.PNG", 255 * BINARY),
    ],
)
def test_binary_masks(name, mask):
    assert has_masks([write({"images/a.jpg": PHOTO, f"masks/{name}": mask})])
    labels, masks, skipped = read()
    assert labels == ["background", "foreground"] and skipped == "[]"
    assert (masks["train a"] != BINARY).mean() < 0.01


@pytest.mark.parametrize(
    ("mask", "name", "text"),
    [
        (TRUTH, "classes.txt", "background\nweeds\nsugar beet\n"),
        (TRUTH, "classes.txt", "1 weeds\n2 sugar beet"),
        (TRUTH, "labels.txt", "__ignore__\n_background_\nweeds\nsugar beet"),
        (TRUTH, "masks/_classes.csv", "Pixel Value, Class\n0, background\n1, weeds\n2, sugar beet"),
        (TRUTH, "classes.csv", "\ufeffname;id\r\nbackground;0\r\nsugar beet;2\r\nweeds;1\r\n;\r\n"),
        (TRUTH, "id2label.json", json.dumps(dict(enumerate(NAMES)))),
        (TRUTH, "CLASSES.JSON", json.dumps(NAMES)),
        (TRUTH, "data.yaml", "names: [background, weeds, sugar beet]"),
        (TRUTH.astype(np.uint16), "classes.txt", "\n".join(NAMES)),
        (TRUTH * 120, "classes.txt", "\n".join(NAMES)),
        (paletted(TRUTH, COLOURS), "class_names.txt", "\n".join(NAMES)),
        (
            paletted(2 - TRUTH, COLOURS[::-1]),
            "label_colors.txt",
            "0 0 0 background\n128 0 0\tweeds\n0 128 64 sugar beet",
        ),
        (
            COLOURS[TRUTH],
            "labelmap.txt",
            "# label:rgb\nbackground:0,0,0::\nweeds:128,0,0::\nsugar beet:0,128,64::",
        ),
        (COLOURS[TRUTH], "class_dict.csv", "name,r,g,b\nweeds,128,0,0\nsugar beet,0,128,64"),
        (COLOURS[TRUTH], "classes.txt", "weeds #800000\nsugar beet,#008040"),
        (TRUTH * 120, "class_dict.csv", "sugar beet,240,240,240\nweeds,120,120,120\nbackground,0,0,0"),
    ],
)
def test_class_names(mask, name, text):
    write({"images/a.jpg": PHOTO, "masks/a.png": mask, name: text})
    labels, masks, _ = read()
    assert labels == NAMES and np.array_equal(masks["train a"], TRUTH)


@pytest.mark.parametrize("mask", ["a.png", "a.jpg"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("class_dict.csv", "name,r,g,b\nroad,255,255,255\nbackground,0,0,0"),
        ("classes.txt", "255 road\n0 background"),
        ("id2label.json", '{"1": "road", "0": "background"}'),
    ],
)
def test_two_classes_in_any_order_are_not_swapped(mask, name, text):
    write({"images/a.jpg": PHOTO, f"masks/{mask}": np.dstack([255 * BINARY] * 3), name: text})
    labels, masks, _ = read()
    assert labels == ["background", "road"] and (masks["train a"] != BINARY).mean() < 0.01


@pytest.mark.parametrize(
    ("mask", "labels"),
    [
        (TRUTH, ["0", "1", "2"]),
        (np.array([0, 128, 255], np.uint8)[TRUTH], ["0", "128", "255"]),
        (TRUTH.astype(np.uint16) * 500, ["0", "500", "1000"]),
        (COLOURS[[0, 2, 1]][TRUTH], ["background", "#008040", "#800000"]),
    ],
)
def test_classes_without_names(mask, labels, capsys):
    write({"images/a.jpg": PHOTO, "masks/a.png": mask})
    found, masks, _ = read()
    assert found == labels and np.array_equal(masks["train a"], TRUTH)
    assert "classes.txt" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["table\n2 euros\nnote, torn", '0,table\n1,2 euros\n2,"note, torn"'])
def test_a_name_may_hold_a_number_or_a_comma(text):
    write({"images/a.jpg": PHOTO, "masks/a.png": 2 - TRUTH, "classes.txt": text})
    assert read()[0] == ["table", "2 euros", "note, torn"]


def test_palettes_that_differ_between_files_go_by_colour():
    other = paletted(2 - TRUTH, COLOURS[::-1])
    write({"img/a.jpg": PHOTO, "img/b.jpg": PHOTO, "ann/a.png": paletted(TRUTH, COLOURS), "ann/b.png": other})
    assert np.array_equal(*read()[1].values())


def test_the_edges_of_blurred_colours_are_ignored_and_never_another_class():
    write({"images/a.png": PHOTO})
    Path("d/masks").mkdir()
    Image.fromarray(np.array([0, 128, 255], np.uint8)[TRUTH]).save("d/masks/a.jpg", quality=80)
    labels, masks, _ = read()
    sure = masks["train a"] != IGNORED
    assert len(labels) == 3 and sure.mean() > 0.95 and np.array_equal(masks["train a"][sure], TRUTH[sure])


@pytest.mark.parametrize(
    ("value", "files", "ignore"),
    [(255, {}, ()), (3, {}, ["3"]), (3, {"classes.txt": "0,0\n1,1\n2,2\n3,Void"}, ())],
)
def test_ignored_pixels(value, files, ignore):
    mask, wanted = TRUTH.copy(), TRUTH.copy()
    mask[:4], wanted[:4] = value, IGNORED
    write({"images/a.jpg": PHOTO, "masks/a.png": mask, **files})
    labels, masks, _ = read(ignore=ignore)
    assert labels == ["0", "1", "2"] and np.array_equal(masks["train a"], wanted)


def test_a_background_named_unlabeled_is_learned():
    write({"images/a.jpg": PHOTO, "masks/a.png": TRUTH, "classes.txt": "unlabeled\nweeds\nsugar beet"})
    assert read()[0] == NAMES


def test_every_process_judges_a_void_class_alike():
    """It covers half of the set, of which only a sample is measured."""
    for role, value in (("train", 0), ("val", 1)):
        mask = np.full_like(TRUTH, value)
        mask[:2] = 2
        for n in range(11):
            write({f"{role}/images/{n}.jpg": PHOTO, f"{role}/masks/{n}.png": mask})
    write({"classes.txt": "void\nweeds\nsugar beet"})
    program = "from tests.edge.data.test_masks import read; print(read()[0])"
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[3])}
    labels = {
        subprocess.check_output([sys.executable, "-c", program], env={**environment, "PYTHONHASHSEED": seed})
        for seed in "03"
    }
    assert len(labels) == 1


def test_a_model_names_the_numbers():
    write({"images/a.jpg": PHOTO, "masks/a.png": 2 * (TRUTH == 2).astype(np.uint8)})
    labels, masks, _ = read(labels=NAMES)
    assert labels == NAMES and masks["train a"].max() == 2


@pytest.mark.parametrize(
    "files",
    [
        ["train/images/a.jpg", "train/masks/a.png", "val/images/b.jpg", "val/masks/b.png"],
        [
            "images/training/a.jpg",
            "annotations/training/a.png",
            "images/validation/b.jpg",
            "annotations/validation/b.png",
        ],
        ["train/a.png", "trainannot/a.png", "val/b.png", "valannot/b.png"],
        ["train/a.png", "train_labels/a_L.png", "val/b.png", "val_labels/b_L.png"],
        ["x/train_images/a.jpg", "x/train_masks/a.png", "x/val_images/b.jpg", "x/val_masks/b.png"],
        ["train/a.jpg", "train/a_mask.png", "valid/b.jpg", "valid/b_mask.png"],
        ["train/a.jpg", "train/a.png", "valid/b.jpg", "valid/b.png"],
        [
            "segmentation/train/a.png",
            "segmentation/trainannot/a.png",
            "segmentation/val/b.png",
            "segmentation/valannot/b.png",
        ],
    ],
)
@pytest.mark.parametrize("archived", [False, True])
def test_layouts(files, archived):
    root = write(dict(zip(files, [PHOTO, TRUTH, PHOTO, TRUTH[::-1]])))
    root = Path(shutil.make_archive("set", "zip", root)) if archived else root
    _, masks, skipped = read(root)
    assert has_masks([root]) and sorted(masks) == ["train a", "val b"] and skipped == "[]"
    assert np.array_equal(masks["val b"], TRUTH[::-1])


def test_the_same_name_in_two_splits_and_a_folder_of_pictures_alone():
    write(
        {"train/1.png": PHOTO, "trainannot/1.png": TRUTH, "test/1.png": PHOTO, "testannot/1.png": TRUTH[::-1]}
    )
    assert np.array_equal(read()[1]["train 1"], TRUTH)
    assert np.array_equal(read("d/test")[1]["train 1"], TRUTH[::-1])


def test_pascal_voc():
    pictures = {f"JPEGImages/{name}.jpg": PHOTO for name in "abc"}
    kinds = {"Class": TRUTH, "Object": BINARY}
    masks = {
        f"Segmentation{kind}/{name}.png": paletted(its, COLOURS)
        for name in "ab"
        for kind, its in kinds.items()
    }
    lists = {"Segmentation/train": "a", "Segmentation/val": "b", "Main/test": "a"}
    write(pictures | masks | {f"ImageSets/{name}.txt": text for name, text in lists.items()})
    _, masks, skipped = read()
    assert sorted(masks) == ["train a", "val b"] and np.array_equal(masks["val b"], TRUTH)
    assert "c.jpg" in skipped and "SegmentationObject" in skipped


def test_only_pictures_that_are_filed_as_good_need_no_mask():
    write(
        {f"photos/{name}.jpg": PHOTO for name in ("good/a", "scratch/b", "scratch/c")}
        | {"masks/b.png": BINARY}
    )
    labels, masks, skipped = read()
    assert has_masks([Path("d")]) and labels == ["background", "scratch"] and "c.jpg" in skipped
    assert np.array_equal(masks["train a"], 0 * BINARY) and np.array_equal(masks["train b"], BINARY)


def test_a_folder_of_masks_for_each_class():
    write({"images/a.jpg": PHOTO, "masks/crack/a.png": TRUTH == 1, "masks/rust/a.png": TRUTH == 2})
    labels, masks, _ = read()
    assert labels == ["background", "crack", "rust"] and np.array_equal(masks["train a"], TRUTH)


def test_sets_are_merged_by_class_name():
    write({"images/a.jpg": PHOTO, "masks/a.png": TRUTH, "classes.txt": "\n".join(NAMES)})
    write({"images/b.jpg": PHOTO, "masks/b.png": BINARY, "classes.txt": "Sugar_Beet"}, "more")
    labels, masks, _ = read("d", "more")
    assert labels == NAMES and np.array_equal(masks["train b"], 2 * BINARY)


def turned_photo(path):
    """Stored on its side, and upright by its tag."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PHOTO)).save(path, exif=exif)


@pytest.mark.parametrize("mask", [TRUTH, np.rot90(TRUTH)])
def test_a_mask_follows_its_pictures_orientation_tag(mask):
    turned_photo("d/images/a.jpg")
    write({"masks/a.png": mask})
    assert np.array_equal(read()[1]["train a"], TRUTH)


def test_masks_of_another_size_are_kept_and_broken_ones_are_named():
    pictures = {f"images/{name}.jpg": PHOTO for name in "abc"}
    write(
        pictures
        | {"masks/a.png": TRUTH[::2, ::2], "masks/b.png": TRUTH.T, "masks/c.png": "x", "masks/e.png": TRUTH}
    )
    _, masks, skipped = read()
    assert list(masks) == ["train a"] and masks["train a"].shape == (32, 48)
    assert all(words in skipped for words in ("lies across", "c.png cannot be read", "e.png"))


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({"masks/a.png": TRUTH, "classes.txt": "weeds\nbeet"}, {}, "`background`.*`void`"),
        ({"masks/a.png": 3 * TRUTH, "classes.txt": "0 soil\n3 weeds"}, {}, "values 6, which"),
        ({"masks/a.png": COLOURS[TRUTH], "class_dict.csv": "weeds,128,0,0"}, {}, "#008040"),
        ({"masks/a.png": TRUTH, "classes.txt": "0 soil\nweeds\n2 beet"}, {}, "line 'weeds'"),
        ({"masks/a.jpg": TRUTH}, {}, "JPEGs, which blur"),
        ({"masks/a.png": PHOTO}, {}, "look like photos"),
        ({"masks/b.png": TRUTH}, {}, "no masks that match"),
        ({"masks/a.png": TRUTH}, {"ignore": ["7"]}, "no class '7'"),
        ({"labels/a.txt": "0 .5 .5 .2 .2"}, {}, "--task detect"),
    ],
)
def test_refusals(files, options, words):
    write({"images/a.jpg": PHOTO, **files})
    with pytest.raises(UserError, match=words):
        read(**options)


def coco(shapes, size=SIZE):
    marks = [
        {
            "image_id": 1,
            "category_id": number,
            "bbox": [8, 8, 9, 9],
            "segmentation": shape,
            "iscrowd": number - 1,
        }
        for number, shape in enumerate(shapes, 1)
    ]
    image = {"id": 1, "file_name": "a.jpg", "width": size[0], "height": size[1]}
    classes = [{"id": number, "name": name} for number, name in enumerate(NAMES)]
    return json.dumps({"images": [image], "annotations": marks, "categories": classes})


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({"a.txt": "0 .5 .5 .2 .2"}, id="boxes"),
        pytest.param({"x.json": coco([[[8, 8, 17, 8, 17, 17, 8, 17]], []])}, id="corners"),
        pytest.param({"face/1.jpg": PHOTO, "mask/1.jpg": PHOTO}, id="face masks"),
        pytest.param({"gloves/1.jpg": PRODUCT, "masks/1.jpg": PRODUCT}, id="products on white"),
        pytest.param(
            {"train/good/1.png": PHOTO, "test/cut/1.png": PHOTO, "ground_truth/cut/1_mask.png": BINARY},
            id="MVTec",
        ),
        pytest.param(
            {"cat/1.jpg": PHOTO, "cat/1_mask.png": BINARY, "dog/2.jpg": PHOTO, "dog/2_mask.png": BINARY},
            id="classes",
        ),
    ],
)
def test_sets_for_other_tasks(files):
    assert not has_masks([write(files | ({"a.jpg": PHOTO} if len(files) == 1 else {}))])


@pytest.mark.parametrize("form", ["YOLO", "COCO", "COCO, turned", "RLE", "packed RLE", "CVAT", "LabelMe"])
def test_outlines_give_the_pixels_that_pycocotools_gives_and_still_give_boxes(form):
    tools = pytest.importorskip("pycocotools.mask")
    packed = [tools.frPyObjects([corners], *SIZE[::-1])[0] for corners in (TRIANGLE, DIAMOND)]
    each = [tools.decode(its) for its in packed]
    runs = [np.diff(np.flatnonzero(np.diff(its.T.ravel(), prepend=2, append=2))).tolist() for its in each]
    points = [np.reshape(corners, (-1, 2)) for corners in (TRIANGLE, DIAMOND)]
    yolo = "\n".join(f"{n} {' '.join(map(str, (its / SIZE).ravel()))}" for n, its in enumerate(points))
    drawn = "".join(
        f'<polygon label="{name}" points="{";".join(f"{x},{y}" for x, y in its)}"/>'
        for name, its in zip(NAMES[1:], points)
    )
    declared = "<meta><task><labels><label><name>weeds</name></label></labels></task></meta>"
    drawn = f'<image name="a.jpg" width="96" height="64">{drawn}</image>'
    stored = [[np.column_stack([its[:, 1], SIZE[0] - its[:, 0]]).ravel().tolist()] for its in points]
    shapes = [{"label": n, "points": its.tolist(), "shape_type": "polygon"} for n, its in zip("ab", points)]
    forms = {
        "YOLO": {"a.txt": yolo, "classes.txt": "weeds\nsugar beet"},
        "COCO": {"x.json": coco([[TRIANGLE], [DIAMOND]])},
        "COCO, turned": {"x.json": coco(stored, SIZE[::-1])},
        "RLE": {"x.json": coco([{"size": SIZE[::-1], "counts": its} for its in runs])},
        "packed RLE": {"x.json": coco([{**its, "counts": its["counts"].decode()} for its in packed])},
        "LabelMe": {"a.json": json.dumps({"shapes": shapes})},
        "CVAT": {"x.xml": f"<annotations>{declared}{drawn}</annotations>"},
    }
    turned_photo("d/a.jpg") if "turned" in form else write({"a.jpg": PHOTO})
    assert has_masks([write(forms[form])])
    labels, masks, _ = read()
    assert (masks["train a"] != each[0] + 2 * each[1]).mean() <= 0.006 * ("RLE" not in form)
    assert labels == (["background", "a", "b"] if form == "LabelMe" else NAMES)
    boxes = find_boxes([Path("d")], Skipped()).parts["train"].photos[0].boxes
    assert [box.label for box in boxes] == labels[1:] and not any(box.outline for box in boxes)


def test_an_object_with_only_a_box_is_not_learned_as_background():
    write({"a.jpg": PHOTO, "x.json": coco([[], [DIAMOND]])})
    mask = read()[1]["train a"]
    assert mask[12, 12] == IGNORED and mask[40, 70] == 2 and mask[2, 2] == 0


@pytest.mark.parametrize(
    "shape", [{"size": [64, 96], "counts": [5, 5]}, [[1, 2, 3]], [["a", "b"]], {"counts": "x"}]
)
def test_a_broken_outline_is_named(shape, capsys):
    write({"a.jpg": PHOTO, "x.json": coco([shape, [DIAMOND]])})
    with pytest.raises(UserError, match="no picture with a mask"):
        read()
    assert "one of its outlines is broken" in capsys.readouterr().err


def test_the_tiles_as_they_lie():
    tiles = shared("data/tiles")
    labels, parts = find_masks([tiles], skipped := Skipped())
    assert has_masks([tiles]) and labels == ["background", "defect"] and not skipped.files + skipped.ignored
    assert [sum(photo.target == name for photo in parts["train"].photos) for name in ("", "defect")] == [
        203,
        52,
    ]


def test_masks_of_0_and_1_beside_masks_of_0_and_255_are_refused():
    photos = {f"images/{name}.png": PHOTO for name in "ab"}
    write({**photos, "masks/a.png": BINARY, "masks/b.png": 255 * BINARY})
    with pytest.raises(UserError, match=r"a\.png marks its class with 1"):
        read()
    write({"classes.txt": "0 background\n1 weeds\n255 void\n"})
    labels, masks, _ = read()
    assert labels == ["background", "weeds"] and (masks["train b"] == IGNORED * BINARY).all()


def test_a_mask_is_of_the_faulty_part_where_a_good_one_has_its_name():
    photos = {f"{kind}/{n}.png": PHOTO for kind in ("good", "bad") for n in range(3)}
    root = write({**photos, **{f"ground_truth/{n}.png": 255 * BINARY for n in range(3)}})
    assert has_masks([root])
    shown = {
        (p.path.parent.name, len(p.mask.classes)) for p in find_masks([root], Skipped())[1]["train"].photos
    }
    assert shown == {("good", 1), ("bad", 2)}
