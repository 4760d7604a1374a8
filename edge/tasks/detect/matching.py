"""Which box continues which track. A pair's cost is roughly its negative log-likelihood."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.tasks.detect.sightings import Sightings, points_within
from edge.tasks.detect.track import BOX_ERROR, Track, box_variance, centre

# A box is looked for within this many standard deviations, and the object's size.
REACH = 3.0
# For the logarithms of the ratios of the widths, of the heights, and of the place's variance to a box's.
WIDTH_COST, HEIGHT_COST, VAGUENESS_COST = 1.0, 3.0, 0.3
# For an object that has started, stopped or turned since the frame before.
TURN_COST = 5.0
# For colours that have nothing in common, and for a box of another class.
COLOUR_COST, OTHER_CLASS_COST = 14.0, 2.0
MOST_COST, MOST_WEAK_COST = 12.0, 10.0
# Under this, a strong box matches whatever its colours, as a light that comes on changes them all.
UNMISTAKABLE_COST = 3.0
# These only put a pair behind others.
WEAK_COST, UNCONFIRMED_COST = 1.5, 1.5


class _Expected(NamedTuple):
    """Each has a row for each track, with a value across and one down."""

    places: np.ndarray
    variances: np.ndarray
    sizes: np.ndarray
    last_places: np.ndarray


def matches(tracks: Sequence[Track], seen: Sightings, now_s: float, min_score: float) -> dict[int, Track]:
    """By the box's number. The cheapest pairs go first.

    Once the user has raised `min_score`, weak boxes do not continue a track that never reached it.
    """
    if not (tracks and seen.found):
        return {}
    boxes = np.array([each.xyxy for each in seen.found])
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    table = np.array([[*track.expected(now_s), *centre(track.found.xyxy)] for track in tracks])
    expected = _Expected(*table.reshape(-1, 4, 2).transpose(1, 0, 2))
    rows, columns = points_within(_reach(expected), centres)

    # From here on, there is a row for each pair.
    pairs = list(zip(rows.tolist(), columns.tolist()))
    states = np.array([(t.confirmed, t.best_score >= min_score, t.missed == 1) for t in tracks])
    (confirmed, takes_weak, just_seen), weak = states[rows].T, seen.strengths[columns] < 1
    expected = _Expected(*(each[rows] for each in expected))
    costs = _box_costs(expected, centres[columns], sizes[columns], may_turn=just_seen & ~weak)
    unmistakable = (costs < UNMISTAKABLE_COST) & ~weak
    # A box of another class must fit twice as well, or a table might walk off as a visitor.
    other_class = [tracks[row].found.label != seen.found[n].label for row, n in pairs]
    costs += np.multiply(other_class, OTHER_CLASS_COST + costs)
    colours = np.array([track.colours for track in tracks])[rows] - seen.colours[columns]
    costs += COLOUR_COST * np.abs(colours).sum(axis=1) / 2
    allowed = np.flatnonzero(unmistakable | (costs < np.where(weak, MOST_WEAK_COST * takes_weak, MOST_COST)))
    costs += WEAK_COST * weak + UNCONFIRMED_COST * ~confirmed

    matched: dict[int, Track] = {}
    used = set()
    for number in allowed[np.argsort(costs[allowed], kind="stable")].tolist():
        row, column = pairs[number]
        if row not in used and column not in matched:
            used.add(row)
            matched[column] = tracks[row]
    return matched


def _reach(expected: _Expected) -> np.ndarray:
    """For each track, the box in which its next centre may lie."""
    places, variances, sizes, last_places = expected
    reach = np.maximum(REACH * np.sqrt(variances), np.abs(places - last_places)) + sizes
    return np.hstack([places - reach, places + reach])


def _box_costs(
    expected: _Expected, centres: np.ndarray, sizes: np.ndarray, may_turn: np.ndarray
) -> np.ndarray:
    misses = (centres - expected.places) ** 2 / (expected.variances + box_variance(expected.sizes, sizes)) / 2
    vagueness = np.log1p(expected.variances / (BOX_ERROR * expected.sizes) ** 2)
    went_on = (misses + VAGUENESS_COST * vagueness).sum(axis=1)
    turned = TURN_COST + 2 * (((centres - expected.last_places) / expected.sizes) ** 2).sum(axis=1)
    misfits = np.abs(np.log(sizes / expected.sizes + 1e-3)) * (WIDTH_COST, HEIGHT_COST)
    return np.where(may_turn, np.minimum(went_on, turned), went_on) + misfits.sum(axis=1)
