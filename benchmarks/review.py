"""The taps that it takes to label 110 collected frames in Review, starting from a weak model.

python -m benchmarks.review DATA...

Each DATA holds `train/` and `test/`, with a folder for each class. Those labels stand in for the reviewer.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from benchmarks import command, publish, smobilenet
from edge.sinks.collect.record import read_records

FRAMES, OFFERED, DRAWS = 110, 170, 5
# Of each class, for `teach pretrained`. With none, the model knows only ImageNet's classes.
SHOTS = (0, 1, 3)
# As in review.js: with so few other classes, each has a button.
MOST_DIRECT = 2
# The pencil and a class; and the pencil, the field and Enter. The letters of a new name are not counted.
CHOOSING_TAPS, NAMING_TAPS = 2, 3
Ask = Callable[..., Any]


@contextmanager
def page(words: list[str], board: Path) -> Iterator[Ask]:
    """Gives the function that makes a request."""
    served = [*words, "--web", "--web-port", "0", "--max-fps", "0.2"]
    with subprocess.Popen(
        served, cwd=board, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        assert run.stderr
        address = next(found[0] for line in run.stderr if (found := re.search(r"http://[\d.:]+", line)))

        def ask(path: str, body: Any = None) -> Any:
            content = None if body is None else json.dumps(body).encode()
            with urlopen(Request(address + path, content, {"Content-Type": "application/json"})) as reply:
                return json.load(reply)

        try:
            yield ask
        finally:
            run.terminate()
            run.communicate()


def answers(ask: Ask, truth: Mapping[str, str]) -> Iterator[tuple[dict[str, Any], int]]:
    """Each request with its taps, which gives the first group its commonest class. The caller sends it."""
    while (listed := ask("/review"))["groups"]:
        group, classes = listed["groups"][0], listed["labels"]
        frames, maybe = ([frame["id"] for frame in group[key]] for key in ("frames", "maybe"))
        counts = Counter(truth[name] for name in frames)
        label = max(counts, key=lambda its: (counts[its], its == group["suggested"]))
        answer: dict[str, Any] = {
            "label": label,
            "frames": [name for name in frames + maybe if truth[name] == label],
            "unticked": [name for name in frames if truth[name] != label],
            "passed_over": [name for name in maybe if truth[name] != label],
        }
        direct = label == group["suggested"] or len({*classes} - {group["suggested"]}) <= MOST_DIRECT
        naming = NAMING_TAPS if label not in classes else 1 if direct else CHOOSING_TAPS
        yield answer, naming + len(answer["unticked"]) + len(maybe) - len(answer["passed_over"])


def collected(data: Path, shots: int, draw: int, board: Path) -> tuple[list[str], dict[str, str]]:
    """Fills `board`. Gives the options of its camera, and each waiting frame's class."""
    rng, engine = random.Random(draw), "pretrained"
    for folder in sorted(path for path in (data / "train").iterdir() if path.is_dir()) if shots else []:
        (board / "shots" / folder.name).mkdir(parents=True)
        for photo in rng.sample(sorted(folder.glob("*.jpg")), shots):
            shutil.copy(photo, board / "shots" / folder.name)
    if shots:
        smobilenet("teach", engine, board / "shots", "--out", engine := str(board / "weak.tflite"))
    photos = sorted(data.glob("test/*/*.jpg"))
    photos = rng.sample(photos, min(OFFERED, len(photos)))
    (board / "frames").mkdir()
    for number, photo in enumerate(photos):
        shutil.copy(photo, board / "frames" / f"{number:03}.jpg")
    options = ["--engine", engine, "--source", str(board / "frames"), "--collect", str(board / "collected")]
    smobilenet("camera", *options, "--no-log")
    records = read_records(board / "collected")
    assert len(records) >= FRAMES, f"only {len(records)} frames were collected"
    for record in records[FRAMES:]:
        record.picture(board / "collected").unlink()
    # The camera goes on with one picture, which it has already.
    for path in sorted((board / "frames").iterdir())[1:]:
        path.unlink()
    return options, {
        each.name: photos[int(str(each.source_file)[:3])].parent.name for each in records[:FRAMES]
    }


def review(data: Path, shots: int, draw: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        options, truth = collected(data, shots, draw, board := Path(folder))
        right = sum(each.suggested == truth.get(each.name) for each in read_records(board / "collected"))
        taps = []
        with page(command("camera", *options), board) as ask:
            start_s = time.perf_counter()
            for answer, its in answers(ask, truth):
                ask("/review/confirm", answer)
                taps.append(its)
            seconds = time.perf_counter() - start_s
    figures = {"right": right / FRAMES, "answers": len(taps), "taps": sum(taps), "seconds": seconds}
    return {"data": data.name, "shots": shots, "draw": draw, **figures}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    sets = parser.parse_args().data
    publish(
        "review", [review(data, shots, draw) for data in sets for shots in SHOTS for draw in range(DRAWS)]
    )
