"""Grouping a data set's near-duplicates, and warning of those that mislead."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edge.data import Sample
from edge.data.groups import is_users_group
from edge.imaging.preprocessing import stretch
from edge.util.files import as_given
from training.data.inputs import Inputs
from training.data.similarity import INPUT_PX, find_similar
from training.data.split import joined


@dataclass(frozen=True)
class Duplicates:
    """Pairs of files."""

    across_splits: list[tuple[str, str]]
    under_two_labels: list[tuple[str, str]]

    def warnings(self) -> list[str]:
        kinds = {
            "The score is too high if photos have a near-duplicate or a group in another split": (
                self.across_splits
            ),
            "Some photos have a duplicate under another label": self.under_two_labels,
        }
        return [
            f"{kind}. This affects {len(pairs)}, such as {' and '.join(pairs[0])}. --json lists them all."
            for kind, pairs in kinds.items()
            if pairs
        ]


def grouped(found: dict[str, list[Sample]], inputs: Inputs) -> tuple[dict[str, list[Sample]], Duplicates]:
    """Takes and gives photos by role, the training photos first. Groups never reach across roles."""
    photos = [photo for part in found.values() for photo in part]
    roles = [role for role, part in found.items() for _ in part]

    def load(number: int) -> np.ndarray:
        return stretch(inputs.source(photos[number].path), INPUT_PX)

    similarity = find_similar(load, len(photos))
    duplicates = similarity.duplicates.tolist()
    # Near-duplicates with different targets are most likely one fixed scene, with and without a thing in it.
    links, sure = (
        duplicates + [[a, b] for a, b in pairs.tolist() if _show_the_same(photos[a], photos[b])]
        for pairs in (similarity.near, similarity.very_near)
    )
    firsts: dict[str, int] = {}
    given = [[firsts.setdefault(photo.group, n), n] for n, photo in enumerate(photos) if photo.group]

    def files(pairs: list[list[int]]) -> list[tuple[str, str]]:
        """One for each later photo."""
        firsts = {b: a for a, b in pairs[::-1]}
        return [(as_given(str(photos[a].path)), as_given(str(photos[b].path))) for b, a in firsts.items()]

    # A small object barely changes a thumbnail, so pictures with boxes may rightly differ in their labels.
    classified = not any(photo.boxes for photo in photos)
    report = Duplicates(
        files([[a, b] for a, b in sure + given if roles[a] != roles[b]]),
        files([[a, b] for a, b in duplicates if classified and photos[a].target != photos[b].target]),
    )
    apart = [p._replace(group=p.group and f"{role} {p.group}") for p, role in zip(photos, roles)]
    # The user's own groups are never merged, so that one video of a thing can validate another.
    links = duplicates + [
        [a, b] for a, b in links if not all(is_users_group(photos[n].group) for n in (a, b))
    ]
    together = joined(apart, [(a, b) for a, b in links if roles[a] == roles[b]])
    return {role: [p for p, its in zip(together, roles) if its == role] for role in found}, report


def _show_the_same(first: Sample, second: Sample) -> bool:
    return first.target == second.target or any(a.label == b.label for a in first.boxes for b in second.boxes)
