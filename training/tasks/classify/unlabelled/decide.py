"""What the teacher decides about each unlabelled photo, from embeddings alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from training.tasks.classify.unlabelled.membership import Membership, membership
from training.tasks.classify.unlabelled.self_training import SelfTraining, out_of_fold

LEARNED, UNSURE, REPEAT, NO_CLASS = "model-labelled", "unsure", "repeat", "no class"
# Between the best class's probability and the next one's.
LEAST_MARGIN = 0.3


@dataclass(frozen=True)
class Decisions:
    # These three are for the unlabelled photos.
    status: np.ndarray
    scores: np.ndarray
    members: Membership
    # Of the photos that were only to be scored.
    held_out_scores: np.ndarray
    model: SelfTraining

    @property
    def margins(self) -> np.ndarray:
        return _margins(self.scores)


def decide(
    labelled: np.ndarray,
    targets: np.ndarray,
    groups: list[str],
    unlabelled: np.ndarray,
    copies: np.ndarray,
    held_out: np.ndarray,
    refused: np.ndarray,
) -> Decisions:
    """Takes embeddings. The `held_out` ones change nothing, and the user called the `refused` unknown."""
    count, pool = len(labelled), len(unlabelled)
    pooled = np.concatenate([labelled, unlabelled])["pooled"]
    members = membership(pooled, targets, groups, copies, refused["pooled"])
    # A long run of one scene counts once.
    inside = np.flatnonzero(members.belongs)
    distinct = np.sort(inside[np.unique(members.first[inside], return_index=True)[1]])
    fitted = np.concatenate([np.arange(count), count + distinct])
    model = SelfTraining(np.concatenate([labelled, unlabelled, held_out]), fitted, count, targets.max() + 1)
    scores, held_out_scores = np.split(model.scores(np.arange(count), targets)[count:], [pool])
    sure = np.flatnonzero(members.belongs & (_margins(scores) >= LEAST_MARGIN))
    # What looks the same but gets another label is no repeat.
    kinds = members.first[sure] * scores.shape[1] + scores[sure].argmax(1)
    status = np.where(members.belongs, UNSURE, NO_CLASS).astype(object)
    status[sure] = REPEAT
    status[sure[np.unique(kinds, return_index=True)[1]]] = LEARNED
    return Decisions(status, scores, members, held_out_scores, model)


def cross_validate(labelled: np.ndarray, targets: np.ndarray) -> float:
    """The balanced accuracy of a linear probe. The photos of a group must come one after another."""
    model = SelfTraining(labelled, np.arange(len(targets)), len(targets), targets.max() + 1)
    right = out_of_fold(targets, partial(model.scores, rounds=0)).argmax(1) == targets
    return float(np.mean([right[targets == target].mean() for target in np.unique(targets)]))


def _margins(scores: np.ndarray) -> np.ndarray:
    return np.diff(np.sort(scores, 1)[:, -2:])[:, 0]
