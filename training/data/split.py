"""A stratified split into training and validation samples that keeps each group on one side."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from edge.data import Sample
from edge.util.union_find import union_find
from training.data.sampling import by_stratum

VAL_SHARE = 0.15
# A group is never set aside if that leaves a stratum less than this share to learn from.
LEAST_TRAIN_SHARE = 0.4


def joined(photos: Sequence[Sample], links: Iterable[Sequence[int]]) -> list[Sample]:
    """The photos, with one group for all that share a group or a link. One that stands alone has none."""
    firsts: dict[str, int] = {}
    given = [(firsts.setdefault(photo.group, n), n) for n, photo in enumerate(photos) if photo.group]
    root = union_find((*given, *links))
    sizes = Counter(map(root, range(len(photos))))
    return [p._replace(group=str(root(n)) if sizes[root(n)] > 1 else "") for n, p in enumerate(photos)]


def split(
    photos: Sequence[Sample], seed: int, val_share: float = VAL_SHARE
) -> tuple[list[Sample], list[Sample], list[str]]:
    """Training photos, validation photos, and the strata in which a group had to be cut."""
    strata, groups = by_stratum(photos), defaultdict(list)
    for photo in photos:
        groups[photo.group].append(photo)
    rng = np.random.default_rng(seed)
    held: set[Sample] = set()
    taken: Counter[str] = Counter()
    in_order: list[Sample] = []
    cut = []

    def fits(unit: list[Sample], share: float) -> bool:
        counts = Counter(photo.target for photo in unit)
        return all(taken[key] + n <= max(1, share * len(strata[key])) for key, n in counts.items())

    def hold(members: list[Sample]) -> None:
        held.update(members)
        taken.update(photo.target for photo in members)

    for key, members in sorted(strata.items()):
        shuffled = [members[index] for index in rng.permutation(len(members))]
        in_order += shuffled
        wanted = max(1, round(len(members) * val_share))
        firsts = list({photo.group or photo: photo for photo in members}.values())
        # A long take is no likelier to be drawn than one photo, as it would fill the stratum's whole share.
        units = [
            groups[p.group] if p.group else [p] for p in (firsts[n] for n in rng.permutation(len(firsts)))
        ]
        # Small groups first; a large one only if the stratum would otherwise have too few.
        for share, enough in ((2 * val_share, wanted), (1 - LEAST_TRAIN_SHARE, wanted / 3)):
            for unit in units:
                if taken[key] < enough and held.isdisjoint(unit) and fits(unit, share):
                    hold(unit)
        if not taken[key] and len(units) > 1:
            smallest = min(units, key=len)
            hold(smallest if all(photo.target == key for photo in smallest) else [])
        if not taken[key]:
            # One stretch, which in a video is further from the rest than scattered frames are.
            start = min(members.index(shuffled[0]), len(members) - wanted)
            hold(members[start : start + wanted])
            cut.append(key)
    return [p for p in in_order if p not in held], [p for p in in_order if p in held], cut
