"""The contenders of one data set: trained, converted and scored, but not yet timed."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from benchmarks.rivals.networks import RIVALS, fine_tuned
from benchmarks.rivals.runtimes import RUNTIMES, open_rival
from benchmarks.trained import classifier, work_folder
from edge.core.errors import UserError, say
from edge.core.frame import ModelInput, Transform
from edge.core.results import Thresholds
from edge.data import Skipped
from edge.data.find import find_dataset
from edge.imaging.loading import load_picture
from edge.imaging.preprocessing import stretch
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.cpu import open_file
from edge.runtime.model import Model
from edge.tasks.classify.prediction import Classification
from training.experiments.compare.contenders import MOBILENET_V2, Contender
from training.models.summary import count
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.evaluation import top_five

DEFAULT, FASTEST = "smobilenet", "smobilenet --fastest"
# The default model is always compared with this rival at this size, and no larger network is tried.
BASELINE = MOBILENET_V2, 160
# A network with this many times another's multiply-adds is taken to be the slower.
MACS_MARGIN = 2
OUR_FILES = ("smobilenet.tflite", "smobilenet.fp32.tflite", "smobilenet.onnx")
# A rival may run in int8 if that costs it no more than this. It is credited with its float32 accuracy.
INT8_ALLOWANCE = 0.02
MOST_PHOTOS = 400


class Run(NamedTuple):
    model: Model
    pixels: np.ndarray

    def prediction(self) -> Classification:
        given = ModelInput(self.pixels, Transform(0, 0, *self.pixels.shape[:2]))
        return cast(Classification, self.model.predict_from(given, Thresholds()))

    def best(self) -> int:
        """A small input has a classifier of its own, outside the graph."""
        ours = self.model.metadata.rejection is not None
        return int((self.prediction().scores if ours else self.model.outputs(self.pixels)["logits"]).argmax())


def _cascade(small: Run, large: Run) -> list[Run]:
    first, cascade = small.prediction(), large.model.cascade()
    return [small] if cascade and cascade.answer(first, large.prediction) is first else [small, large]


@dataclass
class Entry:
    name: str
    sizes_px: list[int]
    # By seed and test photo: whether the prediction was correct.
    right: np.ndarray
    # By runtime, a way to open each model that may differ in speed, on so many threads.
    variants: dict[str, list[Callable[[int], Model]]]
    notes: dict[str, object] = field(default_factory=dict)

    @property
    def top1(self) -> float:
        return float(self.right.mean())


class Field:
    """Everything slow is kept in `work`, and an interrupted run resumes."""

    def __init__(self, root: Path, work: Path, seeds: int) -> None:
        splits = find_dataset(root, Skipped())
        if not {"train", "test"} <= splits.keys():
            raise UserError(f"{root} needs a train and a test folder. Name another with DATA=.")
        train, test = (splits[role].photos for role in ("train", "test"))
        self._root, self._seeds = root, range(seeds)
        self._work, self._rivals_work = work, work_folder(root, work) / "rivals"
        self._labels = sorted({photo.target for photo in train})
        self._truth = class_numbers(test, self._labels)
        paths = {
            "test": [photo.path for photo in test],
            "train": _some([photo.path for photo in train]),
        }
        self.rival = cache(self._rival)
        self._inputs = cache(lambda role, size_px: [stretch(load_picture(p), size_px) for p in paths[role]])

    def runs(self, model: Model) -> list[list[Run]]:
        """For each test photo, the runs that `model` needs for it. The last gives the answer."""
        large = [Run(model, x) for x in self._inputs("test", model.metadata.input.side_px)]
        if not model.small:
            return [[run] for run in large]
        small = [Run(model.small, x) for x in self._inputs("test", model.small.metadata.input.side_px)]
        return [_cascade(*pair) for pair in zip(small, large)]

    def _right(self, model: Model) -> np.ndarray:
        return np.array([its[-1].best() for its in self.runs(model)]) == self._truth

    def ours(self, name: str) -> Entry:
        """Scored in int8."""

        def opened(path: Path, threads: int) -> Model:
            return open_file(path, RuntimeSettings(threads))

        folders = [classifier(self._root, seed, *name.split()[1:], work=self._work) for seed in self._seeds]
        int8 = [opened(folder / OUR_FILES[0], 1) for folder in folders]
        variants: dict[str, list[Callable[[int], Model]]] = {
            opened(folders[0] / file, 1).runtime: [partial(opened, folder / file) for folder in folders]
            for file in OUR_FILES
        }
        notes: dict[str, object] = {"runs_a_photo": [np.mean([*map(len, self.runs(m))]) for m in int8]}
        sizes_px = [each.metadata.input.side_px for model in int8 for each in (model.small, model) if each]
        return Entry(name, sizes_px, np.array([self._right(model) for model in int8]), variants, notes)

    def rivals(self, names: Sequence[str], sizes_px: Sequence[int], top1: float) -> list[Entry]:
        """Each one's sizes are bisected, until no other could be the quickest to reach `top1`."""
        chosen = [rival for rival in RIVALS if rival.name in names]
        macs = {(r, px): count(r.build(2), px)["macs"] for r in chosen for px in sorted(sizes_px)}
        most = count(BASELINE[0].build(2), BASELINE[1])["macs"]
        left, tried = [each for each in macs if macs[each] <= most], {}
        while left:
            its = [each for each in left if each[0] is min(left, key=macs.__getitem__)[0]]
            rival, size_px = now = BASELINE if BASELINE in left else its[len(its) // 2]
            tried[now] = self.rival(rival, size_px)
            if tried[now].top1 >= top1:
                left = [each for each in left if macs[each] <= MACS_MARGIN * macs[now]]
                left = [(other, px) for other, px in left if other is not rival or px < size_px]
            elif now == BASELINE:
                # On a small test set, its smaller sizes often score higher.
                left.remove(now)
            else:
                left = [(other, px) for other, px in left if other is not rival or px > size_px]
        return [tried[each] for each in macs if each in tried]

    def _rival(self, rival: Contender, size_px: int) -> Entry:
        work = self._rivals_work
        networks = [fine_tuned(rival, self._root, len(self._labels), size_px, s, work) for s in self._seeds]
        test = self._inputs("test", size_px)
        right = np.array([top_five(n, test.__getitem__, len(test))[:, 0] == self._truth for n in networks])
        folder = work / f"{rival.name}-{size_px}"
        if not folder.exists():
            from benchmarks.rivals.export import export  # Takes many seconds to import.

            say(f"Converting {folder}")
            staging = folder.with_name("converting")
            shutil.rmtree(staging, ignore_errors=True)
            export(networks[0], self._inputs("train", size_px)[::4], staging)
            staging.rename(folder)
        openers = {name: partial(open_rival, folder, name, self._labels, size_px) for name in RUNTIMES}
        scores = {name: float(self._right(opener(1)).mean()) for name, opener in openers.items()}
        variants: dict[str, list[Callable[[int], Model]]] = {
            name: [opener]
            for name, opener in openers.items()
            if scores[name] >= right[0].mean() - INT8_ALLOWANCE
        }
        notes: dict[str, object] = {
            "seed_0_top1_by_runtime": scores,
            "left_out": sorted(scores.keys() - variants),
        }
        return Entry(rival.name, [size_px], right, variants, notes)


def _some(paths: list[Path]) -> list[Path]:
    return paths[:: -(-len(paths) // MOST_PHOTOS)]
