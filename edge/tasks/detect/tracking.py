"""Following objects from frame to frame. Boxes are in shares of the frame."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from edge.core.counts import Found
from edge.tasks.detect.matching import matches
from edge.tasks.detect.sightings import COLOURS, Sightings, points_within
from edge.tasks.detect.track import IN_PLACE_SHARE, Track, area, overlap, shared_area

# A track is an object once it has had this many strong boxes. Nothing ends in fewer missed frames.
CONFIRM_FRAMES = MISSED_FRAMES = 3
# The `Track.evidence` that it needs too.
CONFIRM_EVIDENCE = 1.6
# Two frames that are this far apart count as much as three.
SLOW_FRAME_S = 0.4
# How long a hidden object is taken to move on as it did. A slow one gets the time for twice its size.
COAST_S, MOST_COAST_S = 3.0, 10.0
# The same for one that was leaving, with its box this near the frame's left or right.
LEAVING_S, BORDER_SHARE = 0.5, 0.01
# How long a track that is not yet an object may be missed.
UNCONFIRMED_S = 1.5
# A box that lies this much within an object's, or around it, and is not tiny beside it, may be a duplicate.
NESTED_SHARE, NESTED_IOU, NESTED_FOR_S = 0.9, 0.1, 0.3
# One of another class, such as a rider or a bag, must be nearly the same box.
OTHER_CLASS_IOU = 0.6
MOST_TRACKS = 500
# An object is looked at again before it has moved by this share of its size.
STEP_SHARE = 0.25


class Tracker:
    """It goes by the scene's time, and by class names, so that the rate and the model may both change."""

    def __init__(self, remember_s: float) -> None:
        """A parked object keeps its identity while it is hidden for up to `remember_s`."""
        self.tracks: list[Track] = []
        self._remember_s, self._identities = remember_s, itertools.count(1)

    @property
    def undecided(self) -> bool:
        """Whether something has just come or gone, which only further frames can settle."""
        return any(
            track.missed or (not track.confirmed and track.seen_s - track.first_s < UNCONFIRMED_S)
            for track in self.tracks
            if track.missed < MISSED_FRAMES
        )

    @property
    def patience_s(self) -> float:
        return STEP_SHARE / max([1e-6, *(track.sizes_a_second for track in self.tracks if not track.missed)])

    def remember(self, label: str, place: Sequence[float]) -> Track:
        """An object that was parked before the start."""
        track = Track(Found(label, 0.0, place, next(self._identities)), np.zeros(COLOURS), -MOST_COAST_S)
        track.place, track.frames, track.missed, track.best_score = place, 0, MISSED_FRAMES, 1.0
        self.tracks.append(track)
        return track

    def update(self, seen: Sightings, now_s: float, min_score: float = 0.0) -> list[Track]:
        """Weak boxes continue tracks, and start none. Gives the tracks that have ended."""
        for track in self.tracks:
            if track.missed >= MISSED_FRAMES:
                track.strong_frames = 0
            track.missed += 1
        moving = [each for each in self.tracks if now_s - each.seen_s < _coast_s(each)]
        matched = matches(moving, seen, now_s, min_score)
        strengths = np.where(seen.scenery, 0, seen.strengths).tolist()
        for number, track in matched.items():
            track.continue_with(seen.found[number], strengths[number], seen.colours[number], now_s)
        hidden = [each for each in self.tracks if each.place and each.missed]
        for number, found in enumerate(seen.found):
            if number not in matched and seen.strengths[number] >= 1:
                if parked := _parked_at(found, hidden):
                    parked.continue_with(found, strengths[number], seen.colours[number], now_s)
                elif strengths[number]:
                    self.tracks.append(Track(found, seen.colours[number], now_s))
        self._confirm(now_s)
        ended = {track: None for track in self.tracks if self._has_ended(track, now_s)}
        if len(self.tracks) > MOST_TRACKS:
            ended.update(dict.fromkeys(sorted(self.tracks, key=lambda track: -track.seen_s)[MOST_TRACKS:]))
        self.tracks = [track for track in self.tracks if track not in ended]
        return list(ended)

    def _confirm(self, now_s: float) -> None:
        """A detector may box both a car and its bonnet, which overlap too little to be suppressed."""
        shown = [t for t in self.tracks if not t.missed or (t.confirmed and now_s - t.seen_s < NESTED_FOR_S)]
        if all(track.confirmed for track in shown):
            return
        boxes = np.array([track.found.xyxy for track in shown])
        for pair in np.transpose(points_within(boxes, (boxes[:, :2] + boxes[:, 2:]) / 2)).tolist():
            lesser, other = sorted((shown[n] for n in pair), key=_standing)
            if lesser is not other and not lesser.confirmed and _nested(lesser.found, other.found):
                lesser.strong_frames, lesser.evidence = 0, 0.0
        for track in sorted(shown, key=lambda track: -track.found.score):
            if not track.confirmed and _is_object(track):
                track.found = track.found._replace(tracker_id=next(self._identities))

    def _has_ended(self, track: Track, now_s: float) -> bool:
        gap_s = now_s - track.seen_s
        if track.missed < MISSED_FRAMES:
            return False
        if not track.confirmed:
            return gap_s > UNCONFIRMED_S
        if track.place:
            return gap_s > max(self._remember_s, COAST_S)
        return gap_s > _coast_s(track) or not all(0 <= share <= 1 for share in track.expected(now_s)[:2])


def _coast_s(track: Track) -> float:
    left, _, right, _ = track.found.xyxy
    if not track.place and (left if track.axes[0].speed < 0 else 1 - right) < BORDER_SHARE:
        return LEAVING_S
    speed = max(abs(axis.speed) for axis in track.axes)
    return min(max(2 * track.scale / max(speed, 1e-6), COAST_S), MOST_COAST_S)


def _standing(track: Track) -> tuple[bool, float, float]:
    return track.confirmed, track.evidence, track.found.score


def _is_object(track: Track) -> bool:
    """One that has clearly moved needs less, as it may soon be gone."""
    if track.strong_frames == track.frames and track.has_moved:
        return track.frames >= CONFIRM_FRAMES or track.seen_s - track.first_s >= SLOW_FRAME_S
    return track.strong_frames >= CONFIRM_FRAMES and track.evidence >= CONFIRM_EVIDENCE


def _parked_at(found: Found, hidden: Sequence[Track]) -> Track | None:
    """The box may be only the first part of it to come back into view."""
    fits = {
        track: overlap(track.place, found.xyxy)
        for track in hidden
        if track.place
        and track.missed
        and track.found.label == found.label
        and shared_area(track.place, found.xyxy) >= IN_PLACE_SHARE * area(found.xyxy)
    }
    return max(fits, key=fits.__getitem__, default=None)


def _nested(first: Found, second: Found) -> bool:
    a, b = first.xyxy, second.xyxy
    within = shared_area(a, b) >= NESTED_SHARE * min(area(a), area(b))
    return within and overlap(a, b) >= (NESTED_IOU if first.label == second.label else OTHER_CLASS_IOU)
