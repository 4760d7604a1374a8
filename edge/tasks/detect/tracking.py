"""Following objects from frame to frame, after ByteTrack. Boxes are in shares of the frame."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from edge.core.counts import Found
from edge.tasks.detect.detections import areas, intersections, iou

# A track is an object once it has had this many strong boxes. Nothing ends in fewer missed frames.
CONFIRM_FRAMES = MISSED_FRAMES = 3
# How long a hidden object is taken to move on as it did. A slow one gets the time for twice its size.
COAST_S, MOST_COAST_S = 3.0, 10.0
VELOCITY_SMOOTHING_S, SIZE_SMOOTHING_S = 0.3, 2.0
# A box's least overlap with where it is expected: if it is strong and of the track's class, and if not.
MATCH_IOU, STRICT_IOU = 0.2, 0.45
# For an object whose speed is not known yet, in frame widths a second.
MOST_SPEED, MOST_SIZE_RATIO = 1.0, 2.5
# An object has parked if it keeps this overlap for this long. It stays so while most of it is in that place.
STILL_IOU, STILL_S, IN_PLACE_SHARE = 0.6, 1.0, 0.7
# A box that lies this much within an object's, or around it, and is not tiny beside it, may be a duplicate.
NESTED_SHARE, NESTED_IOU, NESTED_FOR_S = 0.8, 0.1, 1.0
MOST_TRACKS = 500


class Track:
    def __init__(self, found: Found, now_s: float) -> None:
        self.found, self.seen_s, self.best_score = found, now_s, found.score
        self.velocity, self._side_speeds = [0.0] * 2, [0.0] * 4
        # Its width and height, which follow a shrinking box slowly, as the object may only be partly hidden.
        self.size = _size(found.xyxy)
        self.frames, self.strong_frames, self.missed = 1, 1, 0
        # Its box, while it is parked. Something that passes in front of it may hide a part of that.
        self.place: Sequence[float] | None = None
        self._still_box, self._still_since_s = found.xyxy, now_s
        self._votes = defaultdict(float, {found.label: found.score})

    @property
    def confirmed(self) -> bool:
        return self.found.tracker_id is not None

    @property
    def speed(self) -> float:
        return math.hypot(*self.velocity) if self.frames > 1 else MOST_SPEED

    @property
    def coast_s(self) -> float:
        return min(max(2 * max(self.size) / max(self.speed, 1e-6), COAST_S), MOST_COAST_S)

    def expected(self, now_s: float) -> list[float]:
        dx, dy = (speed * (now_s - self.seen_s) for speed in self.velocity)
        return [side + step for side, step in zip(self.found.xyxy, (dx, dy, dx, dy))]

    def continue_with(self, found: Found, strong: bool, now_s: float) -> None:
        gap_s = max(now_s - self.seen_s, 1e-3)
        gain = max(1 / self.frames, 1 - math.exp(-gap_s / VELOCITY_SMOOTHING_S))
        moves = zip(self._side_speeds, found.xyxy, self.found.xyxy)
        self._side_speeds = speeds = [old + gain * ((now - last) / gap_s - old) for old, now, last in moves]
        # As it goes behind something, one side of its box stops, and only the other shows its speed.
        self.velocity = [min(max(a + b, min(a, b)), max(a, b)) for a, b in zip(speeds[:2], speeds[2:])]
        kept = math.exp(-gap_s / SIZE_SMOOTHING_S)
        self.size = [max(new, kept * old) for new, old in zip(_size(found.xyxy), self.size)]
        self._votes[found.label] += found.score
        label = max(self._votes, key=self._votes.__getitem__)
        self.found = Found(label, found.score, found.xyxy, self.found.tracker_id)
        self.seen_s, self.missed, self.best_score = now_s, 0, max(self.best_score, found.score)
        self.frames, self.strong_frames = self.frames + 1, self.strong_frames + strong
        self._note_place(found.xyxy)

    def _note_place(self, box: Sequence[float]) -> None:
        if self.place and _shared(box, self.place) < IN_PLACE_SHARE * _area(box):
            self.place = None
        if _iou(box, self._still_box) < STILL_IOU:
            self._still_box, self._still_since_s = box, self.seen_s
        elif self.place is None and self.seen_s - self._still_since_s >= STILL_S:
            self.place = box


class Tracker:
    """It goes by the scene's time, and by class names, so that the rate and the model may both change."""

    def __init__(self, remember_s: float) -> None:
        """A parked object keeps its identity while it is hidden for up to `remember_s`."""
        self.tracks: list[Track] = []
        self._remember_s, self._identities = remember_s, itertools.count(1)

    def remember(self, label: str, place: Sequence[float]) -> Track:
        """An object that was parked before the start."""
        track = Track(Found(label, 0.0, place, next(self._identities)), -COAST_S)
        track.place, track.missed, track.best_score = place, MISSED_FRAMES, 1.0
        self.tracks.append(track)
        return track

    def update(
        self, strong: Sequence[Found], weak: Sequence[Found], now_s: float, min_score: float = 0.0
    ) -> list[Track]:
        """Weak boxes continue tracks, and start none. Gives the tracks that have ended.

        Once the user has raised `min_score`, they do not continue a track that never reached it.
        """
        found = [*strong, *weak]
        for track in self.tracks:
            track.missed += 1
        unmatched = set(range(len(strong)))
        if self.tracks and found:
            affinities = self._affinities(found, len(strong), now_s)
            affinities[[track.best_score < min_score for track in self.tracks], len(strong) :] = 0
            for row, column in _best_pairs(affinities):
                self.tracks[row].continue_with(found[column], column < len(strong), now_s)
                unmatched.discard(column)
        self.tracks += [Track(strong[column], now_s) for column in sorted(unmatched)]
        for track in sorted(self.tracks, key=lambda track: -track.found.score):
            if track.confirmed or track.missed:
                continue
            if self._is_duplicate(track.found, now_s):
                track.strong_frames = 0
            elif track.strong_frames >= CONFIRM_FRAMES:
                track.found = track.found._replace(tracker_id=next(self._identities))
        ended = {track: None for track in self.tracks if self._has_ended(track, now_s)}
        if len(self.tracks) > MOST_TRACKS:
            ended.update(dict.fromkeys(sorted(self.tracks, key=lambda track: -track.seen_s)[MOST_TRACKS:]))
        self.tracks = [track for track in self.tracks if track not in ended]
        return list(ended)

    def _is_duplicate(self, found: Found, now_s: float) -> bool:
        """A detector may box both a car and its bonnet, which overlap too little to be suppressed."""
        return any(
            _nested(found.xyxy, other.expected(now_s))
            for other in self.tracks
            if other.confirmed and other.found.label == found.label and now_s - other.seen_s < NESTED_FOR_S
        )

    def _has_ended(self, track: Track, now_s: float) -> bool:
        if track.missed < MISSED_FRAMES:
            return False
        if not track.confirmed:
            return True
        if track.place:
            return now_s - track.seen_s > max(self._remember_s, COAST_S)
        in_view = all(0 <= share <= 1 for share in centre(track.expected(now_s)))
        return now_s - track.seen_s > track.coast_s or not in_view

    def _affinities(self, found: Sequence[Found], strong_count: int, now_s: float) -> np.ndarray:
        """How well each track fits each box, or 0 if it does not. Each rule outranks the next."""
        tracks, boxes = self.tracks, np.array([each.xyxy for each in found])
        strong = np.arange(len(found)) < strong_count
        same_class = np.array([each.found.label for each in tracks])[:, None] == np.array(
            [f.label for f in found]
        )
        # Each is a column, with a row for each track.
        gap_s, speed, missed, confirmed, parked = np.array(
            [(now_s - t.seen_s, t.speed, t.missed, t.confirmed, bool(t.place)) for t in tracks]
        ).T[:, :, None]
        coasting = gap_s < [[track.coast_s] for track in tracks]
        expected = np.array(
            [t.expected(now_s) if on else t.found.xyxy for t, on in zip(tracks, coasting[:, 0])]
        )

        # It is where it is expected. Of two that are, it is the one that is established and was just seen.
        overlap = iou(expected, boxes)
        fits = overlap >= np.where(strong & same_class & coasting, MATCH_IOU, STRICT_IOU)
        by_overlap = fits * (
            3 + overlap + 0.3 * (missed == 1) + 0.2 * (same_class + confirmed) + 0.5 * strong
        )

        # It is near there, as at a low frame rate, or after a gap in which it changed its speed.
        sizes, box_sizes = np.array([track.size for track in tracks])[:, None], boxes[:, 2:] - boxes[:, :2]
        reach = 0.75 * np.maximum(sizes, box_sizes) + (gap_s * speed)[:, :, None]
        offsets = (expected[:, None, :2] + expected[:, None, 2:] - boxes[:, :2] - boxes[:, 2:]) / 2
        distance = np.linalg.norm(offsets / np.maximum(reach, 1e-6), axis=2)
        # One that comes out from behind something has only its width or its height yet.
        ratios = (box_sizes + 1e-6) / (sizes + 1e-6)
        alike = strong & same_class & (np.abs(np.log(ratios.max(axis=2))) < math.log(MOST_SIZE_RATIO))
        by_distance = (alike & coasting & (distance < 1)) * (2 - distance)

        # It is a parked object, or the first part of one to come back into view.
        places = np.array([track.place or track.found.xyxy for track in tracks])
        in_place = intersections(places, boxes) >= IN_PLACE_SHARE * areas(boxes)
        by_place = parked * (strong & same_class & in_place) * iou(places, boxes)
        return np.maximum(by_overlap, np.maximum(by_distance, by_place))


def centre(box: Sequence[float]) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _size(box: Sequence[float]) -> list[float]:
    return [box[2] - box[0], box[3] - box[1]]


def _shared(first: Sequence[float], second: Sequence[float]) -> float:
    """`intersections` for one pair, for which NumPy is slow."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    return max(width, 0) * max(min(first[3], second[3]) - max(first[1], second[1]), 0)


def _area(box: Sequence[float]) -> float:
    return _shared(box, box)


def _iou(first: Sequence[float], second: Sequence[float]) -> float:
    shared = _shared(first, second)
    return shared and shared / (_area(first) + _area(second) - shared)


def _nested(first: Sequence[float], second: Sequence[float]) -> bool:
    least_area = min(_area(first), _area(second))
    return _iou(first, second) >= NESTED_IOU and _shared(first, second) >= NESTED_SHARE * least_area


def _best_pairs(affinities: np.ndarray) -> Iterator[tuple[int, int]]:
    """Rows with columns, each at most once, by greedy matching."""
    rows, columns = np.nonzero(affinities)
    order = np.argsort(-affinities[rows, columns], kind="stable")
    used_rows, used_columns = set(), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist()):
        if row not in used_rows and column not in used_columns:
            used_rows.add(row)
            used_columns.add(column)
            yield row, column
