"""Which photos are good, and which sets are for this task."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from edge.core.errors import UserError
from edge.data import Skipped
from edge.tasks.anomaly.photos import find_for_fitting, find_photos, is_good_alone
from tests.helpers import write_plates

MVTEC = "train/good test/good test/crack ground_truth/crack"


def made(folders):
    for folder in folders.split():
        write_plates(Path("set", folder), range(2))
    return Path("set")


def counts(parts):
    return {role: dict(Counter(photo.target for photo in part.photos)) for role, part in parts.items()}


@pytest.mark.parametrize(
    "folders, given, alone, wanted",
    [
        ("OK", "", True, {"train": {"good": 2}}),
        ("Normal", "Normal", True, {"train": {"good": 2}}),
        ("good/monday good/tuesday", "", True, {"train": {"good": 4}}),
        ("good/monday good/tuesday", "good", True, {"train": {"good": 4}}),
        ("fine/bee fine/fox", "fine", False, {"train": {"good": 4}}),
        ("good val/good val/cut", "", True, {"train": {"good": 2}, "val": {"good": 2, "cut": 2}}),
        ("ok cut test/ok", "", False, {"train": {"good": 2, "cut": 2}, "test": {"good": 2}}),
        ("no_defects", "", True, {"train": {"good": 2}}),
        ("good fine", "", True, {"train": {"good": 4}}),
        (MVTEC, "", True, {"train": {"good": 2}, "test": {"good": 2, "crack": 2}}),
        ("nut/train/good nut/test/dent", "", True, {"train": {"good": 2}, "test": {"dent": 2}}),
        ("defect_free", "", True, {"train": {"good": 2}}),
        ("good dent", "", False, {"train": {"good": 2, "dent": 2}}),
        (".", "", False, {"train": {"good": 2}}),
        ("screws", "", False, {"train": {"good": 2}}),
        ("train test/good test/dent", "", False, {"train": {"good": 2}, "test": {"good": 2, "dent": 2}}),
    ],
)  # fmt: skip
@pytest.mark.parametrize("zipped", [False, True])
def test_layouts(folders, given, alone, wanted, zipped):
    path = made(folders) / given
    path = Path(shutil.make_archive(path.name, "zip", path)) if zipped else path
    assert is_good_alone([path]) == alone and counts(find_for_fitting([path], Skipped())) == wanted


def test_defects_are_never_taken_for_good():
    root = made("good scratch other/defects")
    assert counts(find_for_fitting([root / "good", root / "scratch"], Skipped())) == {
        "train": {"good": 2, "scratch": 2}
    }
    assert counts(find_photos([root / "scratch"], Skipped())) == {"train": {"scratch": 2}}
    shutil.rmtree(root / "good")
    for path in (root, root / "other", root / "other/defects"):
        with pytest.raises(UserError, match="folder named good"):
            find_for_fitting([path], Skipped())


def test_a_folder_without_photos_is_no_class():
    root = made("good")
    (root / "runs").mkdir()
    (root / "runs/last-data.txt").write_text("set")
    assert is_good_alone([root])
    (root / "runs/monday").symlink_to(write_plates(Path("elsewhere"), range(1)).resolve())
    assert not is_good_alone([root])


def test_several_objects_are_not_taken_for_classes():
    root = made(" ".join(f"{part}/{folder}" for part in ("nut", "screw") for folder in MVTEC.split()))
    assert is_good_alone([root])
    with pytest.raises(UserError, match="Name one as DATA, such as set/nut"):
        find_photos([root], Skipped())


def test_a_lone_training_class_is_scored_as_good():
    parts = find_photos([made("train/screws test/screws test/bent")], Skipped())
    assert counts(parts)["test"] == {"good": 2, "bent": 2}


def test_masks_are_no_kind_of_defect():
    root = made("good cut")
    (root / "mask/cut").mkdir(parents=True)
    (root / "label").mkdir()
    Image.effect_noise((32, 32), 50).save(root / "label/000.png")
    Image.new("L", (32, 32)).save(root / "mask/cut/000.png")
    assert counts(find_photos([root], Skipped())) == {"train": {"good": 2, "cut": 2, "label": 1}}


def test_a_folder_named_anomalies_is_not_learned():
    with pytest.raises(UserError, match="folder named good"):
        find_for_fitting([made("anomalies") / "anomalies"], Skipped())


def test_file_names_and_tables_that_mark_defects_are_heeded():
    root = made("train")
    (root / "labels.csv").write_text("file,label\ntrain/000.png,OK\ntrain/001.png,dent\n")
    assert counts(find_for_fitting([root], Skipped())) == {"train": {"good": 1, "dent": 1}}
    for path in write_plates(Path("named"), range(12)).glob("*"):
        path.rename(path.with_name(f"{'good' if int(path.stem) < 6 else 'defect'}_{path.name}"))
    with pytest.raises(UserError, match="a folder of its own"):
        find_for_fitting([Path("named")], Skipped())
