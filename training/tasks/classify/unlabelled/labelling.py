"""From the user's labels and unlabelled photos to the training sets of both stages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from edge.core.errors import say
from edge.data import Sample
from edge.imaging.loading import load_picture
from edge.imaging.preprocessing import stretch
from edge.util.intervals import wilson
from training.data.dataset import Dataset
from training.engine import distributed
from training.models.network import Network
from training.tasks.classify.dataset import class_numbers
from training.tasks.classify.evaluation import embed_inputs
from training.tasks.classify.unlabelled.decide import LEARNED, UNSURE, Decisions, cross_validate, decide
from training.tasks.classify.unlabelled.pool import Pool
from training.tasks.classify.unlabelled.review import Review, review
from training.tasks.classify.unlabelled.teacher import Teacher, as_embeddings

# The network's own features do the labelling if they get this much more of the user's labels right.
OWN_LEAD = 0.1
# A photo is clearly of something else below this likeness.
UNRELATED_LIKENESS = 0.5
# Gives the photos' embeddings.
Embed = Callable[[Sequence[Path]], np.ndarray]


@dataclass(frozen=True)
class Labelling:
    teacher: str
    # Balanced accuracies on the user's training photos, of the teacher's features and the network's own.
    cross_validated: dict[str, float]
    # Which of those two labelled the photos. None if neither could be told from guessing.
    labelled_by: str | None
    val_top1: float
    pool: Pool
    # Model-labelled photos: for the scored model, from the training labels alone, and for the saved one.
    scored: list[Sample]
    final: list[Sample]
    unrelated: list[Sample]
    # The sizes of the clusters that were set aside. The review suggests a photo of each.
    clusters: list[int]
    review: Review

    def stages(self, data: Dataset) -> tuple[Dataset, Dataset]:
        """In the second, the photos whose model label is new or changed are added like the held-out ones."""
        earlier = set(self.scored)
        same, new = ([p for p in self.final if (p in earlier) == is_same] for is_same in (True, False))
        first = replace(data, train=data.train + self.scored)
        return first, replace(data, train=data.train + same, val=data.val + new)


def label(data: Dataset, pool: Pool, teacher: Teacher, network: Network) -> Labelling:
    """`network` has not been fine-tuned yet."""
    train, val = (sorted(part, key=lambda p: (p.group, p.path)) for part in (data.train, data.val))
    sources: dict[str, Embed] = {
        "teacher": partial(teacher.embed, grey_bits=data.inputs.grey_bits),
        "own": partial(_own_embeddings, network, data),
    }
    paths, targets = [photo.path for photo in train], class_numbers(train, data.labels)
    of_train = {name: embed(paths) for name, embed in sources.items()}
    accuracy = distributed.on_rank_zero(lambda: {n: cross_validate(e, targets) for n, e in of_train.items()})
    best = "own" if accuracy["own"] >= accuracy["teacher"] + OWN_LEAD else "teacher"
    trusted = wilson(accuracy[best], len(train))[0] > 1 / len(data.labels)
    if pool.found:
        say(f"Unlabelled: {pool.found} photos, of which {len(pool.photos)} go to the teacher")
    rest = sources[best]([photo.path for photo in (*val, *pool.refused, *pool.photos)])
    teacher.unload()
    of_val, refused, unlabelled = np.split(rest, np.cumsum([len(val), len(pool.refused)]))
    every = np.concatenate([of_train[best], of_val])

    def decided(photos: list[Sample], usable: np.ndarray) -> tuple[Decisions, list[Sample]]:
        labelled, held_out = np.split(every, [len(photos)])
        known = labelled, class_numbers(photos, data.labels), [photo.group for photo in photos]
        found = decide(*known, unlabelled[usable], pool.copies[usable], held_out, refused)
        found.status[(found.status == LEARNED) & (not trusted)] = UNSURE
        rows = zip(np.flatnonzero(usable), found.status, found.scores.argmax(1))
        return found, [pool.photos[n]._replace(target=data.labels[k]) for n, its, k in rows if its == LEARNED]

    def labelling() -> Labelling:
        first, scored = decided(train, ~pool.near_val)
        right = first.held_out_scores.argmax(1) == class_numbers(val, data.labels)
        # The user's own validation photos never train, and so neither do their labels or near-duplicates.
        usable = ~pool.near_val | data.set_aside
        last, final = decided(train + val, usable) if data.set_aside else (first, scored)
        photos = [photo for photo, is_usable in zip(pool.photos, usable) if is_usable]
        found = review(last, train + val, photos, data.labels, trusted)
        far = first.members.likeness < UNRELATED_LIKENESS
        unrelated = [pool.photos[n] for n in np.flatnonzero(~pool.near_val)[far & trusted]]
        by, sizes = best if trusted else None, list(last.members.clusters.values())
        return Labelling(
            teacher.name, accuracy, by, float(right.mean()), pool, scored, final, unrelated, sizes, found
        )

    return distributed.on_rank_zero(labelling)


def _own_embeddings(network: Network, data: Dataset, photos: Sequence[Path]) -> np.ndarray:
    def load(number: int) -> np.ndarray:
        return stretch(load_picture(photos[number], data.inputs.grey_bits), data.inputs.size_px)

    embeddings = embed_inputs(network.eval(), load, len(photos)).numpy()
    return as_embeddings(embeddings, embeddings)
