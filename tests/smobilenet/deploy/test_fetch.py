import io
import json
import shutil
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO as Coco

from convert.photos import choose_photos
from edge.core.pretrained import PRETRAINED_FOLDER
from edge.data import Skipped
from edge.data.boxes.find import find_boxes
from edge.data.fetched import COCO, LABEL_STUDIO, MANIFEST, Entry, Manifest, fetched_task, labelled_only
from edge.data.find import find_datasets
from edge.data.masks.find import find_masks
from edge.data.names import data_name
from edge.data.provenance import digest_of, with_training_photos
from edge.runtime.model_file import read_metadata
from edge.sinks.collect.frames import Frames
from edge.sinks.collect.record import CONFIRMED, DISCARDED, TAUGHT, read_records
from edge.store.pictures import PictureStore
from edge.tasks.anomaly.photos import find_for_fitting
from edge.tasks.classify.few_shot.store import FewShotStore
from smobilenet.commands import fetch as command
from smobilenet.deploy import merge
from tests.edge.sinks.web.conftest import serve  # noqa: F401
from tests.helpers import BLUE, RED, eventually, plate, squares, stripes, tinted
from training.tasks import load_checkpoint


class Board:
    """A folder in which a camera has collected pictures."""

    def __init__(self, cli, model, pictures):
        self.cli, self.model, self.collected = cli, model / "smobilenet.tflite", Path("collected")
        Path("seen").mkdir(exist_ok=True)
        for number, picture in enumerate(pictures):
            picture.save(f"seen/{number}.png")
        assert cli("camera", "--engine", self.model, "--source", "seen", "--collect").status == 0
        self.frames = read_records(self.collected)
        assert len(self.frames) == len(pictures)

    def mark(self, number, state, label=None):
        """As the page does."""
        frame = self.frames[number]
        if state == TAUGHT:
            shots = FewShotStore(read_metadata(self.model)).shots
            shots.add(label, frame.picture(self.collected).read_bytes(), "step")
        with closing(Frames(self.collected, PictureStore())) as frames:
            frames.mark(frame.name, state, label)

    def fetch(self):
        return self.cli("fetch", "--folder", ".", "--json").json

    def fetched(self, number):
        """The folders in which that frame now is."""
        files = Path("fetched").rglob(f"*-{self.frames[number].digest}.jpg")
        return [path.parent.relative_to("fetched").as_posix() for path in files]


@pytest.fixture
def classifying(cli, trained):
    return Board(cli, trained, [tinted(RED), tinted(BLUE), stripes(), stripes((0, 0, 0)).rotate(90)])


def classes_beside(colours, path):
    photos = find_datasets(labelled_only([colours, Path(path)]), Skipped())["train"].photos
    return sorted(photo.target for photo in photos if colours not in photo.path.parents)


def test_fetching_again_follows_the_review_and_only_labels_train(classifying, colours):
    board = classifying
    assert (board.fetch()["new"], classes_beside(colours, "fetched")) == (4, [])
    assert board.cli("train", "fetched").refused("Nothing there is labelled")
    board.mark(2, TAUGHT, "test")
    board.mark(3, DISCARDED)
    board.frames[0].picture(board.collected).unlink()
    result = board.fetch()
    assert (result["new"], result["moved"], result["discarded"]) == (0, 1, 1)
    assert [board.fetched(n) for n in range(4)] == [["unreviewed"], ["unreviewed"], ["labelled/test"], []]
    assert classes_beside(colours, "fetched") == ["test"]
    assert data_name(*labelled_only([Path("fetched")])) == "fetched"
    Path("taught/colours/test").rename("taught/colours/a%2Fb")
    assert board.fetch()["moved"] == 1 and classes_beside(colours, "fetched") == ["a/b"]
    assert "train DATA fetched --out new" in board.cli("fetch", "--folder", ".").out


def test_a_deleted_shot_is_withdrawn_but_a_wiped_board_takes_nothing_away(classifying):
    board = classifying
    board.mark(0, TAUGHT, "red")
    board.mark(1, TAUGHT, "blue")
    board.fetch()
    shutil.rmtree("taught/colours/red")
    assert board.fetch()["withdrawn"] == 1 and board.fetched(0) == ["withdrawn/red"]
    shutil.rmtree("taught")
    board.mark(2, TAUGHT, "blue")
    board.fetch()
    assert board.fetched(1) == board.fetched(2) == ["labelled/blue"]


def test_what_the_user_moved_edited_or_deleted_stays_so(classifying):
    board = classifying
    board.fetch()
    moved, edited, deleted, _ = sorted(Path("fetched/unreviewed").iterdir())
    Path("fetched/labelled/mine").mkdir(parents=True)
    moved.rename(Path("fetched/labelled/mine", moved.name))
    edited.write_bytes(b"cropped")
    deleted.unlink()
    board.mark(0, TAUGHT, "red")
    board.mark(1, DISCARDED)
    board.mark(2, TAUGHT, "red")
    assert board.fetch()["left_alone"] == 3 and edited.read_bytes() == b"cropped"
    assert [board.fetched(n) for n in range(3)] == [["labelled/mine"], ["unreviewed"], []]


def test_a_fetch_that_was_cut_off_can_be_repeated(classifying, monkeypatch):
    board, write = classifying, merge.write_whole
    board.fetch()
    for number in range(3):
        board.mark(number, TAUGHT, "red")

    def filling(path, content):
        if len(list(Path("fetched/labelled").rglob("*.jpg"))) == 2:
            raise OSError(28, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(merge, "write_whole", filling)
        assert board.cli("fetch", "--folder", ".").refused("No space")
    board.fetch()
    assert [board.fetched(n) for n in range(4)] == [["labelled/red"]] * 3 + [["unreviewed"]]


def test_another_models_shots_do_not_train(classifying, colours, monkeypatch):
    classifying.mark(0, TAUGHT, "red")
    other = FewShotStore(read_metadata(PRETRAINED_FOLDER / "smobilenet.tflite"))
    other.shots.add("mug", stripes(seed=3), "step")
    monkeypatch.setenv("SMOBILENET_ENGINE", str(classifying.model))
    assert classifying.fetch()["other_models"] == 1 and classes_beside(colours, "fetched") == ["red"]


def test_the_download_trains_and_is_what_fetch_gives(serve, cli, colours):  # noqa: F811
    with serve("--collect", "elsewhere", "--taught-root", "shots", "--saved", "kept") as page:
        eventually(lambda: page.json("/state")["to_review"])
        page.teach("zebra", 1)
        page.json("/save", {"note": "look"})
        Path("photos.zip").write_bytes(page.ask("/photos").content)
    assert classes_beside(colours, "photos.zip") == ["zebra"]
    assert data_name(*labelled_only([Path("photos.zip")])) == "photos"
    assert cli("fetch", "--folder", ".", "--json").json["saved"] == 1
    files = {path.relative_to("fetched").as_posix() for path in Path("fetched").rglob("*.*")}
    assert files == set(zipfile.ZipFile("photos.zip").namelist())
    assert json.loads(next(Path("fetched/saved").glob("*.json")).read_text())["note"] == "look"


@pytest.mark.parametrize("name", ["../escaped.jpg", "/escaped.jpg", "labelled/a/changed.jpg"])
def test_a_faulty_archive_writes_nothing(cli, monkeypatch, name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(MANIFEST, Manifest("classify", {digest_of(b"a"): Entry(name)}).to_json())
        archive.writestr("labelled/a/changed.jpg", b"b")
    monkeypatch.setattr(command, "_packed", lambda *_: [file.getvalue()])
    assert cli("fetch", "--out", "in/out").status == 2 and not list(Path().rglob("*.jpg"))
    monkeypatch.setattr(command, "_packed", lambda *_: [file.getvalue()[:-30]])
    assert cli("fetch").refused("did not arrive whole")


def test_an_empty_board_and_a_folder_of_other_files_are_refused(cli, colours):
    assert cli("fetch", "--folder", ".").refused("--collect", "--folder") and not Path("fetched").exists()
    assert cli("fetch", "--folder", ".", "--out", colours).refused("holds other files")
    assert cli("fetch", "--folder", ".", "--out", __file__).refused("is a file")


@pytest.mark.parametrize("state, label, target", [(TAUGHT, "fine", "good"), (CONFIRMED, "defect", "defect")])
def test_an_anomaly_models_photos_are_good_parts_and_defects(cli, inspector, plates, state, label, target):
    board = Board(cli, inspector, [plate(100, stain=True)])
    board.mark(0, state, label)
    board.fetch()
    photos = find_for_fitting(labelled_only([plates, Path("fetched")]), Skipped())["train"].photos
    assert [photo.target for photo in photos if "fetched" in photo.path.parts] == [target]
    assert fetched_task([plates, Path("fetched")]) == "anomaly"


def test_boxes_come_as_coco_and_only_confirmed_ones_train(cli, detector, boxes):
    board = Board(
        cli, detector, [*(squares(seed)[0] for seed in (1, 2, 5)), Image.new("RGB", (96, 96), "white")]
    )
    board.fetch()
    unreviewed = Path("fetched/unreviewed")
    coco, wanted = Coco(unreviewed / COCO), board.frames[0].boxes
    assert "Model-labelled" in coco.dataset["info"]["description"] and len(coco.imgs) == 4
    read = min(find_boxes([unreviewed], Skipped()).parts["train"].photos, key=lambda photo: photo.path).boxes
    assert wanted and np.allclose([box[1:5] for box in read], [box["xyxy"] for box in wanted], atol=0.01)
    (predicted,) = json.loads(Path("fetched", LABEL_STUDIO).read_text())[0]["predictions"]
    assert predicted["result"][0]["value"]["x"] == pytest.approx(100 * wanted[0]["xyxy"][0], abs=0.1)

    board.mark(3, CONFIRMED)
    board.fetch()
    assert len(find_boxes(labelled_only([boxes, Path("fetched")]), Skipped()).parts["train"].photos) == 49
    content = json.loads((unreviewed / COCO).read_text())
    corrected = next(mark for mark in content["annotations"] if mark["image_id"] == 2)
    corrected["bbox"] = [1, 2, 3, 4]
    (unreviewed / COCO).write_text(json.dumps(content), encoding="utf-8-sig")
    board.mark(0, CONFIRMED)
    board.mark(1, DISCARDED)
    assert board.fetch()["left_alone"] == 1 and len(Coco(unreviewed / COCO).imgs) == 2
    assert [1, 2, 3, 4] in [mark["bbox"] for mark in Coco(unreviewed / COCO).anns.values()]
    photos = find_boxes(labelled_only([Path("fetched")]), Skipped()).parts["train"].photos
    assert sorted(len(photo.boxes) for photo in photos) == [0, len(wanted)]
    assert fetched_task([boxes, Path("fetched")]) == "detect"
    warned = ["a model drew" in cli("evaluate", board.model, data).err for data in ("fetched", boxes)]
    assert warned == [True, False]


def painted(rle):
    """The alpha channel of a brush of Label Studio's."""
    bits, values = io.StringIO("".join(f"{byte:08b}" for byte in rle)), []

    def read(count):
        return int(bits.read(count), 2)

    total, width, sizes = read(32), read(5) + 1, [read(4) + 1 for _ in range(4)]
    while len(values) < total:
        repeats, length = read(1), read(sizes[read(2)]) + 1
        values += [read(width)] * length if repeats else [read(width) for _ in range(length)]
    return np.array(values[3::4])


def test_masks_come_back_pixel_for_pixel(cli, segmenter, polygons):
    board = Board(cli, segmenter, [squares(1)[0].resize((128, 96)), tinted((120, 140, 120), 4, (96, 96))])
    wanted = np.asarray(Image.open(board.frames[0].mask(board.collected)))
    board.mark(1, CONFIRMED)
    board.fetch()
    assert find_masks(labelled_only([polygons, Path("fetched")]), Skipped()).labels == board.frames[0].classes
    coco = Coco(Path("fetched/unreviewed", COCO))
    assert wanted.any() and (sum(map(coco.annToMask, coco.anns.values())) == (wanted > 0)).all()
    brushes = json.loads(Path("fetched", LABEL_STUDIO).read_text())[0]["predictions"][0]["result"]
    assert (sum(painted(each["value"]["rle"]) for each in brushes) == 255 * (wanted > 0).ravel()).all()
    board.mark(0, CONFIRMED)
    board.fetch()
    photos = find_masks(labelled_only([Path("fetched")]), Skipped()).parts["train"].photos
    assert (
        min(photos, key=lambda photo: photo.path).mask.draw(board.frames[0].classes.index) == wanted
    ).all()


@pytest.fixture
def reviewed(classifying):
    """Has been fetched, with two shots of each class, and frames that wait."""
    shots = FewShotStore(read_metadata(classifying.model)).shots
    for seed, (label, rgb) in enumerate([("red", RED), ("blue", BLUE)] * 2):
        shots.add(label, tinted(rgb, 700 + seed), "step")
    classifying.fetch()
    return classifying


class Reached(Exception):
    """Ends a command once it has read its photos."""


@pytest.mark.parametrize("words", [("train",), ("compare", "data"), ("train", "packed.tar")])
def test_no_command_takes_the_folders_of_a_fetch_for_classes(reviewed, monkeypatch, words):
    def stop(data, _):
        raise Reached(data.labels)

    monkeypatch.setattr("training.tasks.classify.dataset._describe", stop)
    shutil.make_archive("packed", "tar", ".", "fetched")
    Path("fetched").rename("data")
    with pytest.raises(Reached, match=r"\['blue', 'red'\]"):
        reviewed.cli(*words)


def test_convert_calibrates_on_the_labelled_photos_of_a_fetch(reviewed, trained):
    checkpoint = replace(load_checkpoint(trained / "smobilenet.pt"), data_roots=[Path("gone")])
    photos = choose_photos(checkpoint, [Path("fetched")])
    assert {photo.path.parent.name for part in photos for photo in part} == {"red", "blue"}


def test_a_fetch_among_the_classes_is_refused(reviewed, colours):
    shutil.copytree(colours, "photos")
    Path("fetched").rename("photos/fetched")
    assert reviewed.cli("train", "photos").refused("photos/fetched", "not a class")


def test_the_shots_that_a_model_was_trained_on_are_its_own_whichever_model_took_them(reviewed, monkeypatch):
    first = FewShotStore(read_metadata(PRETRAINED_FOLDER / "smobilenet.tflite"))
    first.shots.add("mug", stripes(seed=3), "step")
    old = read_metadata(reviewed.model)
    new = with_training_photos(
        replace(old, labels=["mug"], trained_on="new"), list(Path("taught").glob("*/mug/*"))
    )
    FewShotStore(new).shots.add("cup", stripes(seed=4), "step")
    monkeypatch.setattr(command, "variants_of", lambda *_: {"": new})
    reviewed.fetch()
    assert {path.name for path in Path("fetched/labelled").iterdir()} == {"mug", "cup"}


def test_frames_that_were_reviewed_on_a_model_other_than_the_deployed_one_are_labelled(
    classifying, monkeypatch
):
    classifying.mark(0, TAUGHT, "red")
    monkeypatch.setenv("SMOBILENET_ENGINE", str(PRETRAINED_FOLDER / "smobilenet.tflite"))
    classifying.fetch()
    assert classifying.fetched(0) == ["labelled/red"]


def test_frames_confirmed_for_a_detector_of_other_things_do_not_train(cli, detector, monkeypatch):
    """Its own objects would be learned as background."""
    board = Board(cli, detector, [squares(1)[0], Image.new("RGB", (96, 96), "white")])
    board.mark(0, CONFIRMED)
    foreign = replace(board.frames[1], state=CONFIRMED, classes=["car", "person"], model="other")
    foreign.file(board.collected).write_bytes(foreign.to_json())
    monkeypatch.setenv("SMOBILENET_ENGINE", str(board.model))
    board.fetch()
    assert [board.fetched(n) for n in range(2)] == [["labelled"], ["other-models/detect-labelled"]]


def test_a_lone_class_stays_good_beside_a_fetch(cli, inspector, plates):
    shutil.copytree(plates / "good", "parts/plates")
    board = Board(cli, inspector, [plate(100, stain=True)])
    board.mark(0, TAUGHT, "fine")
    board.fetch()
    photos = find_for_fitting(labelled_only([Path("parts"), Path("fetched")]), Skipped())["train"].photos
    assert [photo.target for photo in photos] == ["good"] * 41
    Path("parts").rename("defects")
    photos = find_for_fitting(labelled_only([Path("defects"), Path("fetched")]), Skipped())["train"].photos
    assert {photo.target for photo in photos} == {"good", "plates"}
