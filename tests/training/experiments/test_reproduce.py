import csv
import hashlib
import io
import pickle
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image

from edge.core.errors import UserError
from tests.helpers import BLUE, RED, tinted, write_classes
from training.experiments.reproduce.photos import downloaded, open_splits
from training.experiments.reproduce.protocols import PROTOCOLS, augmented, plain


@pytest.fixture
def two_colours(tmp_path):
    for role, count in (("train", 16), ("test", 5)):
        write_classes(tmp_path / "set" / role, {"red": RED, "blue": BLUE}, count)
    return tmp_path / "set"


@pytest.mark.slow
def test_both_networks_learn_and_the_table_says_what_the_run_was(cli, two_colours, tmp_path):
    for label, rgb in (("red", RED), ("blue", BLUE)):
        write_classes(two_colours / "train" / label, {"more": rgb}, 48)
    options = ("reproduce", "cifar10", "--data", two_colours, "--epochs", 8, "--batch", 8)
    text = cli(*options).out
    assert all(
        words in text for words in ("savings", "38%", "short run", "not the whole official", "one seed")
    )
    result = cli(*options, "--resume", "--json").json
    assert min(network["top1"] for network in result["networks"].values()) >= 0.8
    assert result["top1_difference"]["low"] < 0 < result["top1_difference"]["high"]
    assert result["schedule"]["epochs"] == 8 and result["latency"]["smobilenet_ms"] > 0
    rows = list(csv.DictReader((tmp_path / "reproduced/cifar10.csv").read_text().splitlines()))
    assert [row["run"] for row in rows] == ["smobilenet seed 0"] * 8 + ["mobilenetv2 seed 0"] * 8
    assert Image.open(tmp_path / "reproduced/cifar10.png").width > 1000


def test_a_resumed_run_gives_the_same_weights(cli, two_colours, tmp_path, interrupt):
    command = ("reproduce", "cifar100", "--data", two_colours, "--batch", 16)
    options = (*command, "--epochs", 2)
    cli(*options, "--out", "straight")
    cli(*command, "--epochs", 1)  # Its finished progress must not block the longer run's.
    interrupt(at_step=3)
    assert cli(*options).status == 130 and cli(*options, "--resume").status == 0
    for name in ("cifar100-smobilenet-seed0.pt", "cifar100-mobilenetv2-seed0.pt"):
        assert (tmp_path / "reproduced" / name).read_bytes() == (tmp_path / "straight" / name).read_bytes()


@pytest.mark.slow
def test_imagenet_runs_at_224_px_on_its_val_folder(cli, tmp_path):
    for role, count in (("train", 2), ("val", 1), ("test", 3)):
        write_classes(tmp_path / "set" / role, {"n01": RED, "n02": BLUE}, count)
    result = cli("reproduce", "imagenet", "--data", "set", "--epochs", 1, "--batch", 4, "--json").json
    assert result["test_photos"] == 2 and result["networks"]["smobilenet"]["macs"] == 187_454_912 - 998 * 1280


def test_cifar_is_only_ever_mirrored():
    picture, protocol = tinted(RED, size=(32, 32)), PROTOCOLS["cifar10"]
    pixels = np.asarray(picture)
    views = {augmented(picture, protocol, np.random.default_rng(seed)).tobytes() for seed in range(20)}
    assert views == {pixels.tobytes(), pixels[:, ::-1].tobytes()}
    assert np.array_equal(plain(picture, protocol), pixels)


def test_mistakes_are_named(cli, two_colours):
    assert cli("reproduce", "imagenet").refused("image-net.org", "--data")
    assert cli("reproduce", "cifar10", "--data", "set/train").refused("needs a train folder")
    assert cli("reproduce", "cifar10", "--data", "set").refused("do not fill a batch", "--batch")
    (two_colours / "test/red").rename(two_colours / "test/Red")
    assert cli("reproduce", "cifar10", "--data", "set").refused("training lacks: Red")
    write_classes(two_colours / "train", dict.fromkeys("abcdefgh", RED), 1)
    assert cli("reproduce", "cifar100", "--data", "set").refused("10 classes", "DATASET=cifar10")


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The address of a web server for `tmp_path`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_torchvisions_download_becomes_class_folders(tmp_path, monkeypatch, served):
    """The real torchvision, pointed at a small archive in CIFAR's format."""
    cifar = pytest.importorskip("torchvision.datasets").CIFAR10
    pictures = np.stack([np.asarray(tinted(rgb, size=(32, 32))) for rgb in (RED, BLUE, RED)])
    rows = pictures.transpose(0, 3, 1, 2).reshape(3, -1)
    members = {
        "data_batch_1": pickle.dumps({"data": rows[:2], "labels": [0, 1]}),
        "test_batch": pickle.dumps({"data": rows[2:], "labels": [0]}),
        "batches.meta": pickle.dumps({"label_names": ["red", "blue"]}),
    }
    md5 = {name: hashlib.md5(content).hexdigest() for name, content in members.items()}
    archive = tmp_path / "cifar.tar.gz"
    monkeypatch.setattr(cifar, "url", f"{served}/{archive.name}")
    monkeypatch.setattr(cifar, "tgz_md5", None)
    monkeypatch.setattr(cifar, "train_list", [["data_batch_1", md5["data_batch_1"]]])
    monkeypatch.setattr(cifar, "test_list", [["test_batch", md5["test_batch"]]])
    monkeypatch.setitem(cifar.meta, "md5", md5["batches.meta"])
    with pytest.raises(UserError, match=r"Cannot download cifar10.*--data"):
        downloaded("cifar10")

    with tarfile.open(archive, "w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(f"{cifar.base_folder}/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    train, test = open_splits("cifar10", downloaded("cifar10"), PROTOCOLS["cifar10"])
    assert [train.labels[target] for target in (*train.targets, *test.targets)] == ["blue", "red", "red"]
    assert np.array_equal(train.plain(0), pictures[1]) and np.array_equal(test.plain(0), pictures[2])
