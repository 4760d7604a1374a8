"""What the user should look at: labels that look wrong, and the photos that are most worth labelling."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from edge.data import Sample
from edge.data.review import ReviewRow
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.unlabelled.decide import LEARNED, NO_CLASS, REPEAT, UNSURE, Decisions
from training.tasks.classify.unlabelled.self_training import out_of_fold

WRONG, NEXT = "label looks wrong", "label next"
ORDER = (WRONG, NEXT, UNSURE, NO_CLASS, LEARNED, REPEAT)
# A label looks wrong if the teacher, without it, gives it less than this share of the best score.
WRONG_SHARE = 0.15
# So many photos are suggested, out of this many times as many that the teacher is least sure of.
MOST_NEXT, CANDIDATES_EACH = 20, 4
# Each photo's row, the most urgent first, with what became of it. A user's photo has no fate.
Review = list[tuple[ReviewRow, str]]


def review(
    decisions: Decisions, users: list[Sample], photos: list[Sample], labels: Sequence[str], trusted: bool
) -> Review:
    """`users` are the photos that the teacher learned from, then those that it only scored."""
    targets = class_numbers(users, labels)
    count = len(users) - len(decisions.held_out_scores)
    unseen = np.concatenate([out_of_fold(targets[:count], decisions.model.scores), decisions.held_out_scores])
    rows = [
        (ReviewRow(photo.path, labels[scores.argmax()], float(scores.max()), photo.target, WRONG), "")
        for photo, scores, target in zip(users, unseen, targets)
        if trusted and scores[target] < WRONG_SHARE * scores.max()
    ]
    rows.sort(key=lambda row: -(row[0].model_score or 0))
    units = decisions.model.plain[count : count + len(photos)]
    suggested = [*decisions.members.clusters, *_worth_labelling(decisions, units)][:MOST_NEXT]
    # Of those in no class, the likeliest to belong come first. Of the others, the least sure do.
    doubt = np.where(decisions.status == NO_CLASS, -decisions.members.likeness, decisions.scores.max(1))
    for n in dict.fromkeys([*suggested, *doubt.argsort(kind="stable")]):
        fate, scores = decisions.status[n], decisions.scores[n]
        label, score = ("", None) if fate == NO_CLASS else (labels[scores.argmax()], float(scores.max()))
        rows.append((ReviewRow(photos[n].path, label, score, "", NEXT if n in suggested else fate), fate))
    return sorted(rows, key=lambda row: ORDER.index(row[0].status))


def _worth_labelling(decisions: Decisions, units: np.ndarray) -> list[int]:
    """The least sure photo, and then each time the doubtful one that is least like those taken so far."""
    inside = np.flatnonzero(np.isin(decisions.status, (LEARNED, UNSURE)))
    doubtful = inside[decisions.margins[inside].argsort(kind="stable")[: MOST_NEXT * CANDIDATES_EACH]]
    taken, nearest = [], np.full(len(doubtful), -1.0)
    for _ in range(min(MOST_NEXT, len(doubtful))):
        taken.append(int(doubtful[place := nearest.argmin()]))
        nearest = np.maximum(nearest, units[doubtful] @ units[taken[-1]])
        nearest[place] = np.inf
    return taken
