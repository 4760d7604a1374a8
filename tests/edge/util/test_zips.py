import io
import time
import zipfile

from edge.util.zips import streamed_zip

SIZE_FOLLOWS = 0x8


def test_each_file_is_sent_whole_with_its_size_even_in_1970(monkeypatch):
    monkeypatch.setattr(time, "localtime", lambda *_: time.gmtime(60))
    files = {"a/é.jpg": b"first" * 1000, "b.json": b"{}"}
    pieces = list(streamed_zip(files.items()))
    assert len(pieces) == 3 and pieces[0].endswith(files["a/é.jpg"]) and len(pieces[1]) < 100
    with zipfile.ZipFile(io.BytesIO(b"".join(pieces))) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files
        assert not any(member.flag_bits & SIZE_FOLLOWS for member in archive.infolist())
