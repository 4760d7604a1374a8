"""Running every contender on every amount of photos, with every seed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from edge.core.errors import say
from edge.util.files import replace_keeping_earlier, sha256
from training.data.dataset import fingerprint
from training.data.sampling import at_most
from training.data.synthetic import is_synthetic
from training.data.workspace import refuse_to_displace_real_model
from training.engine.checkpoint import checkpoint_bytes
from training.engine.device import choose_device
from training.engine.resume import ResumeState
from training.experiments.compare.contenders import Contender
from training.models.hub import timm_name
from training.models.network import Network
from training.models.pretrained import SHIPPED_WEIGHTS
from training.tasks.classify.dataset import read_dataset, require_known_classes
from training.tasks.classify.evaluation import is_correct
from training.tasks.classify.ood import Calibrator
from training.tasks.classify.trainer import Recipe, Trainer
from training.tasks.classify.tunable import tunable
from training.tasks.classify.unlabelled.labelling import label
from training.tasks.classify.unlabelled.pool import pool_of
from training.tasks.classify.unlabelled.teacher import Teacher
from training.tasks.describe import describe


@dataclass(frozen=True)
class CompareSettings:
    size_px: int
    seeds: int
    # Photos a class. None is all of them.
    amounts: Sequence[int | None]
    recipe: Recipe
    stem: str


@dataclass(frozen=True)
class Trial:
    # For each scoring photo, whether the prediction was correct.
    right: list[bool]
    photos: int
    steps: int
    seconds: float


class Trials:
    """Each finished trial is saved, so an interrupted comparison loses at most one."""

    def __init__(self, root: Path, out: Path, settings: CompareSettings, resume: bool) -> None:
        self.root, self.out, self.settings = root, out, settings
        self.synthetic = is_synthetic(root)
        if self.synthetic:
            refuse_to_displace_real_model(out)
        # One split serves all seeds, so that every trial is scored on the same photos.
        self.data = read_dataset(root, settings.size_px, seed=0)
        self.scored_on = "test" if self.data.test else "validation"
        self.scoring = self.data.test or self.data.val
        require_known_classes(self.scoring, self.data.labels, f"The test split of {root}")
        self._device = choose_device()
        job = {
            "photos": fingerprint(self.data.train + self.scoring),
            "stem": settings.stem,
            "size": settings.size_px,
            "shipped weights": sha256(SHIPPED_WEIGHTS[settings.stem].read_bytes()),
            **asdict(settings.recipe),
        }
        out.mkdir(parents=True, exist_ok=True)
        self._resume_state = ResumeState(out / "compare.resume", job, resume)
        self._saved = self._resume_state.open() or {"efforts": {}, "trials": {}}

    def run(self, contenders: Sequence[Contender]) -> dict[tuple[int | None, Contender], list[Trial]]:
        """The first contender trains by the recipe, and the others for as long as that takes."""
        for contender in contenders:
            if contender.teacher:
                timm_name(contender.teacher)  # A misspelt name fails now, and not after minutes.
        self._match_efforts(contenders)
        trials: dict[tuple[int | None, Contender], list[Trial]] = {}
        for amount in self.settings.amounts:
            for seed in range(self.settings.seeds):
                # With all the labels, a teacher has nothing to do.
                for contender in (each for each in contenders if amount or not each.teacher):
                    title = f"{contender.name}, {amount or 'all'} photos a class, seed {seed}"
                    if title not in self._saved["trials"]:
                        say(title)
                        self._saved["trials"][title] = asdict(self._trial(contender, amount, seed))
                        self._resume_state.save(self._saved)
                    trials.setdefault((amount, contender), []).append(Trial(**self._saved["trials"][title]))
        return trials

    def _match_efforts(self, contenders: Sequence[Contender]) -> None:
        efforts = self._saved["efforts"]
        efforts.update({c.name: 1.0 for c in contenders if c is contenders[0] or c.teacher})
        untimed = [contender for contender in contenders if contender.name not in efforts]
        if untimed:
            say("Timing a few steps of each network, to give them all the same time")
            rounds = [[self._time_steps(c) for c in (contenders[0], *untimed)] for _ in range(3)]
            first, *others = map(min, zip(*rounds))
            efforts.update({contender.name: first / other for contender, other in zip(untimed, others)})

    def _time_steps(self, contender: Contender) -> float:
        data = replace(self.data, train=[self.data.train[n] for n in at_most(self.data.train, 1, 0)], val=[])
        recipe = self.settings.recipe
        ten_steps = replace(recipe, epochs=10, effort=recipe.batch / len(data.train))
        model = contender.parts(contender.build(len(data.labels)).to(self._device))
        rows = Trainer(model, data, ten_steps, seed=0).fit()
        return rows[-1]["seconds"] - rows[0]["seconds"]

    def _trial(self, contender: Contender, amount: int | None, seed: int) -> Trial:
        numbers = at_most(self.data.train, amount or len(self.data.train), seed)
        train = [self.data.train[number] for number in numbers]
        data = replace(self.data, train=train, val=[])
        torch.manual_seed(seed)
        network = contender.build(len(data.labels)).to(self._device)
        start_s = time.monotonic()
        if contender.teacher:
            given = replace(self.data, train=train, set_aside=False)
            teacher = Teacher(contender.teacher, self._device)
            rest = [photo._replace(target="") for photo in sorted(set(self.data.train) - set(train))]
            data = replace(data, train=train + label(given, pool_of(rest, given), teacher, network).scored)
        model = contender.parts(network)
        recipe = replace(self.settings.recipe, effort=self._saved["efforts"][contender.name])
        Trainer(model, data, recipe, seed).fit()
        seconds = time.monotonic() - start_s
        right = is_correct(model, data, self.scoring)
        if isinstance(network, Network) and (amount, seed, contender.teacher) == (None, 0, None):
            self._save(network, seed)
        return Trial(right.tolist(), len(train), recipe.steps(len(data.train)), seconds)

    def _save(self, network: Network, seed: int) -> None:
        """As it was scored, without the second stage that trains on the validation photos."""
        path, data = self.out / f"{network.arch}.pt", replace(self.data, set_aside=False)
        rejection = Calibrator(data).calibrate(tunable(network)).rejection
        saved = describe(network, data, [self.root], seed, path).with_metadata(
            rejection=rejection.to_stored()
        )
        replace_keeping_earlier({path: checkpoint_bytes(saved)})
