import csv
import shutil
from pathlib import Path

import pytest

from edge.core.errors import UserError
from edge.data import Skipped
from edge.data.find import find_dataset, find_datasets
from edge.data.review import ReviewRow, write_review
from tests.helpers import BLUE, RED, tinted, write_classes, write_video

HEADER = "file,label,model label,model score\n"


@pytest.fixture(autouse=True)
def photos(tmp_path):
    write_classes(tmp_path / "photos/train", {"red": RED, "007": BLUE}, 2)
    write_classes(tmp_path / "photos/val", {"red": RED}, 1)
    tinted(RED).save("new é.png")


def labels(*texts, data=("photos",), encoding="utf-8"):
    tables = [Path(f"{number}.csv") for number in range(len(texts))]
    for table, text in zip(tables, texts):
        table.write_text(text, encoding)
    parts = find_datasets([*map(Path, data), *tables], Skipped())
    return {(role, p.path.as_posix()): p.target for role, part in parts.items() for p in part.photos}


def test_only_what_the_user_filled_in_is_a_label():
    rows = "photos/train/red/0.png,7,red,0.9\nphotos/val/red/0.png,007,,\nphotos/train/red/1.png,Unknown,,\n"
    found = labels(HEADER + rows + "new é.png,,red,1.00\n")
    assert set(found.values()) == {"007"} and len(found) == 4 and ("val", "photos/val/red/0.png") in found


def test_a_later_table_wins_and_may_add_a_class():
    found = labels(HEADER + "new é.png,red,,\n", HEADER + "new é.png,'=green,,\n")
    assert found["train", "new é.png"] == "=green"


@pytest.mark.parametrize(("mark", "encoding"), [(";", "cp1252"), ("\t", "utf-16"), (",", "utf-8-sig")])
def test_it_is_read_as_spreadsheets_save_it(mark, encoding):
    text = f"My review,,\n\nModel Score,Label,File\n1,RED ,{Path('new é.png').absolute()}\n".replace(
        ",", mark
    )
    assert list(labels(text, encoding=encoding).values()).count("red") == 4


def test_a_frame_of_a_labelled_video_in_an_archive_is_corrected():
    write_video(Path("photos/train/red/clip.avi"), [RED] * 3, fps=5)
    shutil.make_archive("photos", "zip", "photos")
    before = find_dataset(Path("photos.zip"), Skipped())["train"].photos
    frame = next(photo.path for photo in before if photo.group)
    table = write_review(Path("a.csv"), [ReviewRow(frame, "007", 0.9, "red", "")])
    text = table.read_text("utf-8-sig").replace(",,007", ",007,007")
    assert str(Path("photos.zip/train/red/clip.avi", frame.name).absolute()) in text
    found = labels(text, data=["photos.zip"])
    assert found["train", frame.as_posix()] == "007" and len(found) == len(before) + 1
    ((_, path),) = labels(text, data=[])
    assert Path(path).read_bytes() == frame.read_bytes()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEADER + "new é.png,,red,1\n", "nothing in its column `label`"),
        ("file,model label,model score\nnew é.png,red,1\n", "needs one column"),
        (HEADER + "new é.png,red,,\nnew é.png,007,,\n", "line 3 gives new é.png a second label"),
        ("file,label,notes (smobilenet review 2)\nnew é.png,red,\n", "format version 2"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(text, words):
    with pytest.raises(UserError, match=words):
        labels(text)


def test_a_table_among_the_photos_is_not_read_unasked():
    Path("photos/a.review.csv").write_text(HEADER + "train/red/0.png,007,007,1\n")
    skipped = Skipped()
    assert [p.target for p in find_dataset(Path("photos"), skipped)["train"].photos].count("red") == 2
    assert "named as DATA" in skipped.ignored[0]["reason"]


def test_class_names_stay_text_and_an_equal_table_is_not_written_twice():
    rows = [ReviewRow(Path("a.png"), "=1+1", 0.5, "@x", "")]
    assert write_review(Path("a.csv"), rows) == write_review(Path("a.csv"), rows) == Path("a.csv")
    assert list(csv.reader(Path("a.csv").read_text().splitlines()))[1][2:5] == ["'=1+1", "0.50", "'@x"]
