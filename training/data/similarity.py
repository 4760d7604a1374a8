"""Finding duplicate and near-duplicate photos, in time that grows as n log n."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from training.engine.batches import Loader, outputs
from training.models.pretrained import shipped_network

INPUT_PX, MIDDLE_STAGE = 96, 5
LAYOUT_CELLS, THUMBNAIL_CELLS = 6, 12
# Cosines of the descriptors. Of flowers, a photo's nearest other lies at 0.5, and its cropped, turned and
# relit copy at 0.95.
# A false link costs the split nothing, but a false report costs the user's time.
NEAR, VERY_NEAR = 0.85, 0.92
# A duplicate may be resized or compressed, but no thumbnail cell differs by more than this, of 255.
DUPLICATE, DUPLICATE_LEVELS = 0.95, 8
# Photos are compared within blocks, made once by their order and several times by their looks.
BLOCK, TREES = 1024, 4
MOST_LINKS = 8


@dataclass(frozen=True)
class Similarity:
    """Pairs of photos' numbers, the lower first. Among many that are alike, enough to join them up."""

    near: np.ndarray
    very_near: np.ndarray
    duplicates: np.ndarray


@dataclass(frozen=True)
class Looks:
    """A descriptor of unit length, and a thumbnail, for each photo."""

    units: Tensor
    thumbnails: Tensor

    @staticmethod
    def of(load: Loader, count: int, centred_on: int | None = None) -> Looks:
        """`load` gives INPUT_PX inputs. On the CPU, so that every process finds the same."""
        network = shipped_network()
        early, late = network.before(MIDDLE_STAGE), network.stages[MIDDLE_STAGE:]

        def describe(x: Tensor) -> np.ndarray:
            middle = early(x)
            layout, thumbnail = (F.adaptive_avg_pool2d(x, cells) for cells in (LAYOUT_CELLS, THUMBNAIL_CELLS))
            layout = layout - layout.mean((2, 3), keepdim=True)
            parts = middle.mean((2, 3)), late(middle).mean((2, 3)), layout.flatten(1), thumbnail.flatten(1)
            return torch.cat(parts, 1).half().numpy()

        described = torch.from_numpy(
            outputs(describe, load, count, torch.device("cpu"), "Looking for duplicates")
        )
        *parts, thumbnails = described.split([96, 320, 3 * LAYOUT_CELLS**2, 3 * THUMBNAIL_CELLS**2], 1)
        # What the first photos share, such as a fixed background, makes no two of them duplicates.
        centred = [F.normalize(part.float() - part[:centred_on].float().mean(0), eps=1e-2) for part in parts]
        return Looks(F.normalize(torch.cat(centred, 1)), thumbnails)

    def same_thumbnails(self, first: Tensor | int, second: Tensor) -> Tensor:
        # Normalised pixels are about 58 levels to the unit.
        return (self.thumbnails[first] - self.thumbnails[second]).abs().amax(1) * 58 <= DUPLICATE_LEVELS


def find_similar(load: Loader, count: int) -> Similarity:
    looks = Looks.of(load, count)
    near, cosines = near_pairs(looks.units)
    close = near[cosines > DUPLICATE]
    same = [looks.same_thumbnails(a, b) for a, b in _pieces(close)]
    return Similarity(near.numpy(), near[cosines > VERY_NEAR].numpy(), close[torch.cat(same)].numpy())


def leaders(
    units: Tensor, least_cosine: float, fixed: int = 0, confirm: Callable[[int, Tensor], Tensor] | None = None
) -> np.ndarray:
    """For each photo, the first leader that it is like, or else itself. The first `fixed` are all leaders.

    Unlike a chain of links, this keeps several photos of a scene that changes slowly. It is quadratic.
    """
    first, leads = np.arange(len(units)), torch.ones(len(units), dtype=torch.bool)
    for start in range(fixed, len(units), BLOCK):
        alike = units[start : start + BLOCK] @ units[: start + BLOCK].T > least_cosine
        for number, row in enumerate(alike, start):
            earlier = (row[:number] & leads[:number]).nonzero()[:, 0]
            earlier = earlier[confirm(number, earlier)] if confirm else earlier
            if len(earlier):
                first[number], leads[number] = earlier[0], False
    return first


def _pieces(pairs: Tensor) -> Iterator[Tensor]:
    return (piece.T for piece in pairs.split(BLOCK))


def near_pairs(units: Tensor) -> tuple[Tensor, Tensor]:
    """Of unit vectors. Gives the pairs and their cosines."""
    everything, generator = torch.arange(len(units)), torch.Generator().manual_seed(0)
    blocks = list(everything.split(BLOCK))
    if len(blocks) > 1:
        blocks += [block for _ in range(TREES) for block in _halves(units, everything, generator)]
    found = []
    for block in blocks:
        # Towards earlier photos only, so that a long burst joins up, and does not fall into cliques.
        cosines, others = (units[block] @ units[block].T).tril(-1).topk(min(MOST_LINKS, len(block)))
        mine, rank = (cosines > NEAR).nonzero().T
        found.append(block[others[mine, rank]] * len(units) + block[mine])
    codes = torch.cat(found).unique()
    pairs = torch.stack([codes // len(units), codes % len(units)], 1)
    return pairs, torch.cat([(units[a] * units[b]).sum(1) for a, b in _pieces(pairs)])


def _halves(units: Tensor, members: Tensor, generator: torch.Generator) -> Iterator[Tensor]:
    if len(members) <= BLOCK:
        yield members.sort().values
        return
    first, second = units[members[torch.randint(len(members), (2,), generator=generator)]]
    for half in members[(units[members] @ (first - second)).argsort(stable=True)].chunk(2):
        yield from _halves(units, half, generator)
