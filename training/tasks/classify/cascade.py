"""Choosing a classifier's small input, and how sure of a picture it must be there, on validation photos."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from edge.data import Sample
from edge.tasks.classify.postprocess import softmax
from edge.util.intervals import units_of
from training.data.dataset import Dataset
from training.data.sampling import balanced_order
from training.models.network import device_of
from training.tasks.classify.classifier import head_of
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.evaluation import embed_inputs
from training.tasks.classify.ood import Calibration, Calibrator
from training.tasks.classify.trainer import refit
from training.tasks.classify.tunable import Tunable

STEP_PX, LEAST_PX = 16, 32
# A run's time, as a share of the large input's, is its share of the area and this much more.
OVERHEAD = 0.1
# A cascade that would take more of the large input's time is not worth its second run.
MOST_COST = 0.9
# Each validation photo is seen as it is and so many times in all, up to a limit.
VIEWS_A_PHOTO, MOST_VIEWS = 5, 1000
MARGINS = np.linspace(0.15, 1, 35)
# With this many independent validation photos, the margin is at least halfway from the least to 0.7.
DOUBTED_PHOTOS, DOUBTFUL_MARGIN = 20, 0.7
# The large input's logits are multiplied by whichever of these makes its scores the best probabilities.
SHARPNESS = np.geomspace(0.5, 4, 19).tolist()


class Goal(NamedTuple):
    # The small sides to try, as shares of the large one. The first is the one that training teaches.
    shares: tuple[float, ...]
    allowed_loss: float

    def sizes_px(self, large_px: int) -> list[int]:
        sizes = dict.fromkeys(round(share * large_px / STEP_PX) * STEP_PX for share in self.shares)
        return [size for size in sizes if LEAST_PX <= size < large_px]


DEFAULT, FASTEST = Goal((1 / 2, 2 / 3), 0.004), Goal((1 / 2, 1 / 3, 2 / 3), 0.01)


class Candidate(NamedTuple):
    size_px: int
    margin: float
    # On the validation photos: the share that the large input must see too, and the mean time as a share
    # of that input's.
    escalated: float
    cost: float
    estimated_loss: float


class CascadeSearch:
    """For a network that has not been trained on the validation photos."""

    def __init__(self, model: Tunable, data: Dataset, goal: Goal, unrelated: Sequence[Sample]) -> None:
        self._model, self._data, self._goal, self._unrelated = model, data, goal, unrelated
        self._calibrated: dict[int, tuple[Calibrator, Calibration]] = {}
        self._truth = class_numbers(data.val, data.labels)
        more = max(0, min(VIEWS_A_PHOTO * len(data.val), MOST_VIEWS) - len(data.val))
        self._views = np.append(
            np.arange(len(data.val)), balanced_order(self._truth, more, np.random.default_rng(0))
        )
        # For each validation photo, from whichever input would answer for it.
        self.val_scores = np.zeros((0, len(data.labels)))
        self.tried: list[Candidate] = []
        self.chosen: Candidate | None = None

    def run(self) -> CascadeSearch:
        data, count = self._data, len(self._data.val)
        sizes = self._goal.sizes_px(data.inputs.size_px)
        logits = self._look(self._model, data, len(self._views) if sizes else count)[1]
        self.val_scores = large = softmax(logits[:count])
        given, truth = torch.from_numpy(logits), torch.from_numpy(self._truth[self._views[: len(logits)]])
        chances = softmax(
            min(SHARPNESS, key=lambda each: F.cross_entropy(each * given, truth).item()) * logits
        )
        for size_px in sizes:
            candidate, scores, sure = self._try(size_px, chances)
            self.tried.append(candidate)
            if candidate.cost < (self.chosen.cost if self.chosen else MOST_COST):
                self.chosen, self.val_scores = candidate, np.where(sure[:count, None], scores[:count], large)
        return self

    def stored(self, final: Tunable, learned: list[Sample]) -> dict[str, Any] | None:
        """The metadata's `cascade`, for the network after it has `learned` from the validation photos too."""
        if self.chosen is None:
            return None
        model, _ = self._small(final, learned, self.chosen.size_px)
        calibrator, calibration = self._calibrated[self.chosen.size_px]
        return {
            "size_px": self.chosen.size_px,
            "margin": self.chosen.margin,
            "head": head_of(model)._replace(overrides=True).to_stored(),
            "rejection": calibrator.recalibrate(model, calibration, learned).to_stored(),
        }

    def _small(self, model: Tunable, photos: list[Sample], size_px: int) -> tuple[Tunable, Dataset]:
        """The same layers, with a classifier that is fitted at that size."""
        small = Tunable(model.frozen, model.trained, copy.deepcopy(model.classifier))
        data = replace(self._data, inputs=self._data.inputs.at_size(size_px))
        refit(small, replace(data, train=photos))
        return small, data

    def _look(self, model: Tunable, data: Dataset, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The embeddings and logits of the first views, which show the same at any size."""

        def view(number: int) -> np.ndarray:
            path, rng = data.val[self._views[number]].path, np.random.default_rng(number)
            return data.inputs.plain(path) if number < len(data.val) else data.inputs.augmented(path, rng)

        embeddings = embed_inputs(model, view, count)
        return embeddings.numpy(), model.classifier(embeddings.to(device_of(model))).detach().cpu().numpy()

    def _try(self, size_px: int, chances: np.ndarray) -> tuple[Candidate, np.ndarray, np.ndarray]:
        """With the small input's scores for each view, and whether it is sure of it."""
        model, data = self._small(self._model, self._data.train, size_px)
        calibrator = Calibrator(data, unrelated=self._unrelated, small=True)
        self._calibrated[size_px] = calibrator, (calibration := calibrator.calibrate(model))
        embeddings, logits = self._look(model, data, len(chances))
        scores, best = softmax(logits), logits.argmax(1)
        second, first = np.sort(scores)[:, -2:].T
        sure = (first - second >= MARGINS[:, None]) & ~calibration.rejection.rejects(embeddings, best)
        # A small set's labels are too noisy to go by. So a changed answer costs as much as the large input
        # finds its own likelier.
        losses = (sure * (chances.max(1) - chances[np.arange(len(best)), best])).mean(1)
        independent = len(set(units_of([photo.group for photo in data.val])))
        least = np.interp(
            DOUBTED_PHOTOS / (DOUBTED_PHOTOS + independent), (0, 1), (MARGINS[0], DOUBTFUL_MARGIN)
        )
        row = np.argmax((losses <= self._goal.allowed_loss) & (least <= MARGINS) | (MARGINS == 1))
        escalated = 1 - float(sure[row, : len(data.val)].mean())
        cost = ((size_px / self._data.inputs.size_px) ** 2 + OVERHEAD) / (1 + OVERHEAD) + escalated
        return (
            Candidate(size_px, round(float(MARGINS[row]), 3), escalated, cost, float(losses[row])),
            scores,
            sure[row],
        )

    def findings(self) -> list[str]:
        large_px, chosen = self._data.inputs.size_px, self.chosen
        if chosen is None:
            unsure = f"A smaller input would too often be unsure, so it always runs at {large_px} px."
            return [unsure] if self.tried else []
        return [
            f"It runs at {chosen.size_px} px, and also at {large_px} px for the {chosen.escalated:.0%} of "
            f"them that it is unsure of. On a CPU, that takes about {chosen.cost:.0%} of the larger's time."
        ]

    def rows(self) -> list[dict[str, Any]]:
        return [{**each._asdict(), "chosen": each is self.chosen} for each in self.tried]
