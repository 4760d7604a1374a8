import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from convert.photos import choose_photos
from edge.data import Sample
from edge.data.provenance import Lineage
from tests.helpers import BLUE, RED, stripes, tinted, write_classes, write_clip
from training.models.pretrained import pretrained_network
from training.tasks import load_checkpoint
from training.tasks.classify.dataset import read_dataset
from training.tasks.classify.ood import Calibrator
from training.tasks.classify.tunable import tunable
from training.tasks.classify.unlabelled import pool
from training.tasks.classify.unlabelled.pool import read_pool
from training.tasks.classify.unlabelled.teacher import Teacher, as_embeddings

COLOURS, TABLE = {"red": RED, "blue": BLUE}, Path("smobilenet.review.csv")
TRAIN = ("train", "photos", "--size", 32, "--epochs", 0, "--json")


@pytest.fixture(autouse=True)
def photos(tmp_path, loads):
    write_classes(tmp_path / "photos", COLOURS, 10)
    (more := tmp_path / "more" / "val" / "unlabelled").mkdir(parents=True)
    for number in range(12):
        for label, rgb in COLOURS.items():
            tinted(rgb, [100 + number, *rgb]).save(more / f"{label}{number}.png")
    for number in range(3):
        stripes(seed=4 * number).save(more / f"stripes{number}.png")


def pool_of(*paths, root="photos"):
    data = read_dataset(Path(root), 32, 0)
    return read_pool([Path(path) for path in paths], [Path(root)], data), data


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_the_teacher_labels_what_belongs_and_every_such_label_is_marked(cli, monkeypatch):
    Path("more/broken.jpg").write_text("no picture")
    result = cli(*TRAIN, "--unlabelled", "more").json
    found, checkpoint = result["unlabelled"], load_checkpoint(Path("smobilenet.pt"))
    assert result["counts"] == {"blue": 10, "red": 10} and result["val_count"] == 4
    learned = checkpoint.split["model_labelled"]
    assert len(learned) == sum(found["model_labelled"].values()) >= 12
    assert all(Path(path).name.startswith(label) for path, label in learned)
    assert found["found"] == 28 == len(learned) + sum(found["not_used"].values())
    assert len(checkpoint.split["train"] + checkpoint.split["val"]) == 20
    rows = rows_of(Path(found["review"]))
    assert {row["label"] for row in rows} == {""}
    assert {row["status"] for row in rows if "stripes" in row["file"]} == {"no class"}
    report = Path(result["report"]).read_text()
    assert all(words in report for words in ("Model-labelled photos", "label next", "stripes", "25 points"))
    assert cli("predict", "smobilenet.pt", "more/val/unlabelled/stripes0.png", "--json").json["unknown"]

    for path, label in learned:
        Path("again", label).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, Path("again", label))
    assert cli("evaluate", "smobilenet.pt", "again", "--json").json["looks_like_training_photos"]
    assert len(Lineage.of(checkpoint.metadata).sets) == 1
    monkeypatch.setattr("convert.photos.CALIBRATION_PHOTOS", 12)
    calibration, validation = ({p.path.parts[-3] for p in part} for part in choose_photos(checkpoint, []))
    assert (calibration, validation) == ({"val"}, {"photos"})


def test_validation_labels_do_not_reach_the_scored_model(cli):
    """The user's validation photos are the same each time, but their labels are swapped."""
    Path("data").mkdir()
    shutil.move("photos", "data/train")
    weights = []
    for names in (("red", "blue"), ("blue", "red")):
        shutil.rmtree("data/val", ignore_errors=True)
        for name, label in zip(names, COLOURS):
            Path("data/val", name).mkdir(parents=True)
            shutil.copy(f"more/val/unlabelled/{label}0.png", f"data/val/{name}")
        result = cli("train", "data", *TRAIN[2:], "--unlabelled", "more").json
        checkpoint = load_checkpoint(Path("smobilenet.pt"))
        weights.append(checkpoint.network.classifier.weight)
        assert not any(
            path.endswith(("red0.png", "blue0.png")) for path, _ in checkpoint.split["model_labelled"]
        )
    assert torch.equal(*weights) and result["val_top1"] == 0 and len(result["unlabelled"]["look_wrong"]) == 2


def test_copies_and_runs_are_passed_over_and_near_copies_of_validation_photos_are_marked():
    val = pool_of("more")[1].val[0].path
    Path("copies").mkdir()
    shutil.copy(val, "copies/same.png")
    Image.open(val).point(lambda value: value + 12).save("copies/brighter.png")
    scene, rng = np.asarray(stripes((90, 90, 90))) * 0.9, np.random.default_rng(0)
    for number in range(30):
        Image.fromarray((scene + rng.uniform(0, 4, scene.shape)).astype(np.uint8)).save(
            f"copies/run{number}.png"
        )
    found, _ = pool_of("copies", "photos")
    assert [photo.path.name for photo in found.photos] == ["brighter.png", "run0.png"]
    assert found.near_val.tolist() == [True, False] and found.copies.tolist() == [0, 29]
    assert +found.passed_over == {"labelled": 20, "duplicates": 30}


def test_scoring_photos_are_left_out():
    Path("data").mkdir()
    shutil.move("photos", "data/train")
    shutil.copytree("more", "data/test/red")
    assert not pool_of("more", root="data")[0].photos
    assert not pool_of("data", root="data/train")[0].photos
    assert pool_of("data/test", root="data/train")[0].photos


def test_a_huge_set_is_sampled_and_the_sample_stays_as_it_grows(monkeypatch):
    monkeypatch.setattr(pool, "MOST_READ", 20)
    monkeypatch.setattr(pool, "MOST_EMBEDDED", 10)
    first = pool_of("more")[0]
    tinted(RED, 999).save("more/a.png")
    assert len(first.photos) == 10 and len(set(first.photos) - set(pool_of("more")[0].photos)) <= 1


def test_the_table_comes_back_with_corrections_and_is_never_replaced(cli):
    shutil.move("photos/red/3.png", "photos/blue/slip.png")
    shutil.make_archive("more", "zip", "more")
    write_clip(Path("clip.avi"), [tinted(RED, 200 + number) for number in range(6)], fps=5)
    options = ("--unlabelled", "more.zip", "clip.avi")
    found = cli(*TRAIN, *options).json["unlabelled"]
    assert found["look_wrong"] == [
        {"file": str(Path("photos/blue/slip.png")), "label": "blue", "model_label": "red"}
    ]
    rows = rows_of(TABLE)
    for word, label in {"slip": "Red", "clip.avi": "red", "blue1": "blue", "red1": "unknown"}.items():
        next(row for row in rows if word in row["file"])["label"] = label
    with TABLE.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys(), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    edited = TABLE.read_bytes()
    result = cli("train", "photos", TABLE, *TRAIN[2:], *options).json
    assert result["counts"] == {"blue": 11, "red": 11} and result["unlabelled"]["look_wrong"] == []
    assert result["unlabelled"]["not_used"]["labelled"] == 3
    assert TABLE.read_bytes() == edited and result["unlabelled"]["review"] == "smobilenet.review-2.csv"


def test_a_teacher_alone_checks_the_labels_and_leaves_the_model_as_it_is(cli):
    shutil.move("photos/red/3.png", "photos/blue/slip.png")
    assert cli(*TRAIN, "--out", "alone").json["unlabelled"] is None
    result = cli(*TRAIN, "--teacher", "dinov2-small").json
    assert [Path(row["file"]).name for row in result["unlabelled"]["look_wrong"]] == ["slip.png"]
    assert Path("alone/smobilenet.pt").read_bytes() == Path("smobilenet.pt").read_bytes()


def test_a_poor_teacher_gives_way_to_the_networks_own_features(cli, monkeypatch):
    def noise(self, photos, grey_bits):
        return as_embeddings(*np.random.default_rng(0).normal(size=(2, len(photos), 32)))

    monkeypatch.setattr(Teacher, "embed", noise)
    result = cli(*TRAIN, "--unlabelled", "more").json
    assert result["unlabelled"]["labelled_by"] == "own" and "teacher is poor" in result["warnings"][-1]
    learned = load_checkpoint(Path("smobilenet.pt")).split["model_labelled"]
    assert all(Path(path).name.startswith(label) for path, label in learned)


def test_unrelated_photos_can_only_lower_the_threshold(small_set):
    model = tunable(pretrained_network("smobilenet", 2))
    for number in range(20):
        tinted((RED[0], 70, 70), number).save(f"{number}.png")
    near = [Sample(Path(f"{number}.png"), "") for number in range(20)]
    usual, few, lowered = (
        Calibrator(small_set, unrelated=photos).calibrate(model) for photos in ([], near[:5], near)
    )
    assert lowered.rejection.thresholds[0] < usual.rejection.thresholds[0] == few.rejection.thresholds[0]
    assert (lowered.rejection.exemplars == usual.rejection.exemplars).all()


def test_labels_that_nothing_can_learn_are_not_spread(cli):
    for number in range(0, 10, 2):
        shutil.move(f"photos/red/{number}.png", f"photos/blue/{number}b.png")
        shutil.move(f"photos/blue/{number}.png", f"photos/red/{number}b.png")
    result = cli(*TRAIN, "--unlabelled", "more").json
    assert result["unlabelled"]["labelled_by"] is None and "labelled nothing" in result["warnings"][-1]
    assert "model_labelled" not in load_checkpoint(Path("smobilenet.pt")).split


def test_resuming_gives_the_same_model(cli, interrupt):
    words = ("train", "photos", "--size", 32, "--json", "--epochs", 1, "--unlabelled", "more")
    assert cli(*words, "--out", "whole").status == 0
    interrupt(at_step=1)
    assert cli(*words).status == 130
    assert cli(*words[:-2], "--resume").refused("other settings")
    assert "Resuming" in cli(*words, "--resume").err
    assert Path("whole/smobilenet.pt").read_bytes() == Path("smobilenet.pt").read_bytes()


@pytest.mark.slow
def test_the_fastest_model_learns_from_them_too_and_converts(cli):
    words = ("train", "photos", "--size", 64, "--epochs", 1, "--json")
    result = cli(*words, "--fastest", "--unlabelled", "more").json
    assert result["tried"] and load_checkpoint(Path("smobilenet.pt")).split["model_labelled"]
    assert cli("convert", "smobilenet.pt", "--json").json["smobilenet.tflite"]["top1"] == 1


@pytest.mark.slow
def test_compare_has_the_teacher_label_the_photos_that_it_leaves_out(cli, colours, teacher):
    options = ("--size", 32, "--epochs", 4, "--seeds", 1, "--teacher", "dinov2-small", "--json")
    rows = cli("compare", colours, *options).json["rows"]
    (taught,) = (row for row in rows if row["against"] == "smobilenet")
    assert taught["photos_a_class"] == 10 and taught["steps"] > rows[0]["steps"]


def test_bad_paths_are_refused(cli):
    Path("empty").mkdir()
    assert cli(*TRAIN, "--unlabelled", "gone").refused("gone does not exist")
    assert cli(*TRAIN, "--unlabelled", "more", "empty").refused("empty holds no picture or video")
