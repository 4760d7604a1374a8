import csv
import gc
import io
import itertools
import json
import math
import os
import re
import subprocess
import sys
from contextlib import nullcontext

import pytest
import torch
from PIL import Image

from tests.helpers import BLUE, CLONE, RED, write_classes
from training.data import inputs
from training.engine import loop
from training.models.network import ConvUnit
from training.tasks.classify import trainer
from training.tasks.classify.dataset import read_dataset

SMALL = ("--size", 32, "--epochs", 3)


def weights(path):
    return torch.load(path, weights_only=True)["state_dict"]


def distance(first, second):
    return sum((first[name] - second[name]).square().sum().item() for name in first) ** 0.5


@pytest.mark.slow
def test_a_resumed_run_gives_the_same_file(cli, colours, tmp_path, interrupt):
    cli("train", colours, "--out", "straight", *SMALL)
    interrupt(at_step=4)
    assert cli("train", colours, *SMALL).status == 130
    assert not (tmp_path / "smobilenet.pt").exists()
    steps = interrupt(at_step=None)
    assert "Resuming" in cli("train", colours, *SMALL, "--resume").err
    assert steps == [4, 5, 6, 0, 1, 2, 3]
    assert (tmp_path / "smobilenet.pt").read_bytes() == (tmp_path / "straight/smobilenet.pt").read_bytes()
    assert not (tmp_path / "smobilenet.resume").exists()

    straight, resumed = (
        [(row["step"], row["loss"], row["val_top1"]) for row in csv.DictReader(path.read_text().splitlines())]
        for path in (tmp_path / folder / "smobilenet.metrics.csv" for folder in ("straight", "."))
    )
    assert straight == resumed and [row[0] for row in resumed] == ["1", "2", "4", "5", "7"]
    assert "validation top-1" in (tmp_path / "smobilenet.metrics.svg").read_text()


@pytest.mark.slow
def test_progress_is_never_mixed_with_another_run_or_lost(cli, tmp_path, interrupt):
    photos = write_classes(tmp_path / "photos", {"red": RED, "blue": BLUE})
    interrupt(at_step=2)
    cli("train", photos, *SMALL)
    saved = (tmp_path / "smobilenet.resume").read_bytes()
    assert cli("train", photos, "--size", 48, "--epochs", 3, "--resume").refused("other settings: size")
    (photos / "red/0.png").unlink()
    assert cli("train", photos, *SMALL, "--resume").refused("other settings: photos")
    assert cli("train", photos, *SMALL).status == 0
    assert [path.read_bytes() for path in tmp_path.glob("runs/*/smobilenet.resume")] == [saved]
    earlier = torch.load(io.BytesIO(saved), weights_only=True)
    del earlier["job"]["stem"]
    torch.save(earlier, "smobilenet.resume")
    assert cli("train", photos, *SMALL, "--resume").refused("earlier release")
    (tmp_path / "smobilenet.resume").write_bytes(saved[:5000])
    assert cli("train", photos, *SMALL, "--resume").refused("damaged")


CRASHING = """
from smobilenet.cli import main
from training.engine import loop, optimise
loop.SAVE_EVERY_S, step = -1, optimise.ScheduledOptimiser.step
optimise.ScheduledOptimiser.step = lambda self: 1 / 0 if self.done == 5 else step(self)
main()
"""
LEAVING_NO_GLOO_THREAD = """
from pathlib import Path
from smobilenet.cli import main
assert main() == 0
assert not [path for path in Path("/proc/self/task").glob("*/comm") if "gloo" in path.read_text()], "gloo"
"""


def torchrun(*words, program=("-m", "smobilenet")):
    launcher = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        2,
    ]
    command = [sys.executable, *launcher, *program, *words]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=CLONE, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.skipif(torch.cuda.is_available(), reason="would need two GPUs")
@pytest.mark.slow
class TestTwoProcesses:
    def test_fine_tune_as_one_does(self, cli, colours, tmp_path, monkeypatch):
        """In float32, as bfloat16 rounds by the batch's size."""
        monkeypatch.setattr(loop, "mixed_precision", lambda device: nullcontext())
        monkeypatch.setenv("ATEN_CPU_CAPABILITY", "avx2")
        options = (colours, "--size", 64, "--epochs", 1)
        result = json.loads(torchrun("train", *options, "--out", tmp_path / "two", "--json"))
        assert (result["val_count"], result["val_top1"]) == (6, 1)
        cli("train", *options, "--out", "one")
        cli("train", *options, "--out", "half", "--batch", 8)
        one, two, half = (weights(tmp_path / folder / "smobilenet.pt") for folder in ("one", "two", "half"))
        assert distance(one, two) < distance(one, half) / 20

    def test_stop_their_threads_before_python_ends(self, colours, tmp_path):
        """A thread that outlives Python can abort a run that has succeeded."""
        (tmp_path / "leaving.py").write_text(LEAVING_NO_GLOO_THREAD)
        torchrun(
            "train",
            colours,
            "--size",
            64,
            "--epochs",
            1,
            "--out",
            tmp_path,
            program=[tmp_path / "leaving.py"],
        )

    def test_resume_training_from_scratch(self, tmp_path):
        for role, count in (("train", 32), ("test", 5)):
            write_classes(tmp_path / "set" / role, {"red": RED, "blue": BLUE}, count)
        options = ("--data", tmp_path / "set", "--out", tmp_path, "--epochs", 2, "--batch", 16, "--json")
        assert json.loads(torchrun("reproduce", "cifar10", *options))["hardware"].startswith("2 x ")
        straight = (tmp_path / "cifar10-smobilenet-seed0.pt").read_bytes()
        (tmp_path / "crashing.py").write_text(CRASHING)
        with pytest.raises(AssertionError, match="ZeroDivisionError"):
            torchrun("reproduce", "cifar10", *options, program=[tmp_path / "crashing.py"])
        (tmp_path / "cifar10-smobilenet-seed0.pt").unlink()
        torchrun("reproduce", "cifar10", *options, "--resume")
        assert (tmp_path / "cifar10-smobilenet-seed0.pt").read_bytes() == straight


@pytest.mark.slow
def test_photos_beyond_the_memory_limit_stream_from_disk(cli, colours, tmp_path, monkeypatch):
    cli("train", colours, "--out", "kept", *SMALL)
    monkeypatch.setattr(inputs, "KEPT_BYTES", 20_000)
    cli("train", colours, *SMALL)
    assert (tmp_path / "smobilenet.pt").read_bytes() == (tmp_path / "kept/smobilenet.pt").read_bytes()

    def pictures_alive():
        gc.collect()
        return sum(issubclass(type(thing), Image.Image) for thing in gc.get_objects())

    before = pictures_alive()
    data = read_dataset(colours, 32, 0)
    assert len(data.train + data.val) == 40 and pictures_alive() - before <= 2


def test_mixed_precision_computes_in_bfloat16_and_learns_what_float32_does(fine_tune, monkeypatch):
    """The CPU's bfloat16 stands in for CUDA's."""
    monkeypatch.setattr(loop, "mixed_precision", lambda device: nullcontext())
    start, exact = (fine_tune(epochs).trained[1].conv.weight for epochs in (0, 1))
    kinds = set()

    def watch(module, inputs, output):
        if isinstance(module, ConvUnit) and output.requires_grad:
            kinds.add(output.dtype)

    monkeypatch.setattr(loop, "mixed_precision", lambda device: torch.autocast("cpu", torch.bfloat16))
    with torch.nn.modules.module.register_module_forward_hook(watch):
        mixed = fine_tune(1).trained[1].conv.weight
    assert kinds == {torch.bfloat16} and mixed.dtype == torch.float32
    # Unrelated updates of this size have a cosine of about 0.
    assert torch.cosine_similarity((mixed - start).flatten(), (exact - start).flatten(), dim=0) > 0.3


@pytest.mark.parametrize("spoiled", ["loss", "last gradient"])
def test_training_that_diverges_stops_and_saves_no_model(cli, colours, tmp_path, monkeypatch, spoiled):
    forward, steps = trainer._Objective.forward, itertools.count(1)

    def poisoned(objective, *batch):
        loss, step = forward(objective, *batch), next(steps)
        if (spoiled, step) == ("last gradient", 7):
            loss.register_hook(lambda gradient: gradient * math.nan)
        return loss * math.nan if (spoiled, step) == ("loss", 3) else loss

    monkeypatch.setattr(trainer._Objective, "forward", poisoned)
    assert cli("train", colours, *SMALL).refused(f"diverged at step {3 if spoiled == 'loss' else 7}")
    assert not list(tmp_path.glob("smobilenet.*"))


@pytest.mark.parametrize("command", ["train", "pretrain", "reproduce cifar10 --data", "compare", "inherit"])
def test_every_command_that_trains_takes_at_most_eight_threads(command, cli, tmp_path, monkeypatch):
    taken = []
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    monkeypatch.setattr(torch, "set_num_threads", taken.append)
    (tmp_path / "empty").mkdir()
    cli(*command.split(), "empty")
    assert taken == [8]


@pytest.mark.parametrize("command", ["compare", "inherit"])
def test_a_command_for_one_process_refuses_torchrun(command, cli, colours, monkeypatch):
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "0")
    assert cli(command, colours).refused(f"`{command}` runs as one process")


def test_torchs_threads_spin_only_briefly_while_they_wait():
    """OpenMP's own report of its settings, which it reads once, as torch loads."""
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    done = subprocess.run(
        [sys.executable, "-m", "smobilenet", "summary"],
        env={**environment, "OMP_DISPLAY_ENV": "VERBOSE"}, capture_output=True, text=True, cwd=CLONE,
    )  # fmt: skip
    if "GOMP_SPINCOUNT" not in done.stderr:
        pytest.skip("needs a torch that is built on GNU OpenMP")
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\w+)'", done.stderr)) == {"1000"}
