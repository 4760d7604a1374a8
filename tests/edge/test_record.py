import json
import zipfile
from dataclasses import replace

import onnx
import pytest

from edge.check import check_picture
from edge.errors import UserError
from edge.files import sha256
from edge.record import append_to_tflite, read_record

VERSION_1 = """{"labels": ["b", "a"], "size_px": 160, "arch": "smobilenet", "checkpoint_hash": "ab",
"trained_on": "parts", "synthetic": true, "precision": "int8", "resize": "stretch-antialiased",
"check": {"logits": [1, 2], "embedding": [3]}, "rejection": null, "format_version": 1}"""


def test_version_1_is_read_whole(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.tflite", "w") as archive:
        archive.writestr("smobilenet.json", VERSION_1)
        archive.writestr("model.sha256", sha256(b""))
    assert json.loads(read_record(tmp_path / "m.tflite").to_json()) == json.loads(VERSION_1) | {
        "pruned": False
    }


def test_check_picture_never_changes():
    assert sha256(check_picture(160).tobytes())[:16] == "7ab88807a91c740e"


def test_other_tools_find_the_labels(trained):
    with zipfile.ZipFile(trained / "smobilenet.tflite") as archive:
        assert archive.read("labels.txt") == b"blue\nred\n"
    (entry,) = onnx.load(trained / "smobilenet.onnx").metadata_props
    assert json.loads(entry.value)["labels"] == ["blue", "red"]


def test_files_tell_nothing_of_where_the_photos_are(trained, colours):
    for path in (trained / "smobilenet.tflite", trained / "smobilenet.onnx"):
        assert colours.parent.name not in read_record(path).to_json()


@pytest.mark.parametrize("change", [{"format_version": 2}, {"resize": "centre-crop"}])
def test_a_later_format_asks_for_an_update(trained, tmp_path, change):
    later = replace(read_record(trained / "smobilenet.tflite"), **change)
    (tmp_path / "m.tflite").write_bytes(append_to_tflite(b"", later))
    with pytest.raises(UserError, match="Update smobilenet"):
        read_record(tmp_path / "m.tflite")
