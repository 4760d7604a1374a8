"""The second stage: a model on each object's crop gives the object a name, for which its events wait."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from edge.core.counts import LEAVE, RENAME, UNSEEN, Change, Found, totals
from edge.core.frame import Frame
from edge.core.results import Thresholds
from edge.imaging.preprocessing import as_frame
from edge.pipeline.crops import merit_of
from edge.pipeline.result import Item, Result
from edge.pipeline.votes import Votes, votes_for
from edge.runtime.model import Model

# The most crops that one frame pays for.
MOST_A_FRAME = 4
# How often the objects that have gone are forgotten, and how long they are kept to spare.
SWEEP_S, SPARE_S = 1.0, 10.0


class Then(NamedTuple):
    """A second model, and the detector's classes that it is run on."""

    classes: Sequence[str]
    # Asked before each frame, as it may be taught or replaced.
    model: Callable[[], Model]


@dataclass
class _Ballot:
    """What is known of one object's name."""

    first_s: float
    seen_s: float
    votes: Votes | None = None
    # Those of the model before, which stand until the new one has decided.
    earlier: Votes | None = None
    counted: str | None = None
    # Its changes that wait for the name, with the frame that has shown it best since.
    held: list[Change] = field(default_factory=list)
    held_s: float = 0.0
    best: tuple[Found, Result] | None = None
    # The object as its last event gave it.
    told: Found | None = None

    def named(self, found: Found, now_s: float) -> Found:
        named = self.votes.named(found, now_s) if self.votes else found
        return self.earlier.named(found, now_s) if self.earlier and not _is_verdict(named) else named

    def hold(self, change: Change, now_s: float) -> None:
        self.held_s = self.held_s if self.held else now_s
        self.held.append(change)

    def is_ready(self, now_s: float) -> bool:
        """Whether its events have waited enough. One that came from afar still gets the whole time."""
        if not (votes := self.votes):
            return True
        waited = self.held and (now_s - self.held_s >= votes.wait_s or self.held[-1].key == LEAVE)
        if waited or now_s - self.first_s >= votes.wait_s:
            votes.time_up()
        return bool(votes.settled or waited or not self.held)

    def start_again(self, model: Model | None, now_s: float) -> None:
        """A name that the model no longer has is dropped at once."""
        said = self.named(nobody := Found("", 0, ()), now_s)
        if not (model and said.called and said.name in (None, *model.values)):
            self.earlier = None
        elif self.votes and (not self.earlier or _is_verdict(self.votes.named(nobody, now_s))):
            self.earlier = self.votes
        self.votes, self.first_s = votes_for(model) if model else None, now_s


def _is_verdict(found: Found) -> bool:
    return bool(found.called) and found.face != UNSEEN


class Naming:
    """After counting. An object's events wait for its name, and a `rename` follows if that changes."""

    def __init__(self, then: Sequence[Then], hidden_s: float) -> None:
        """An object may come back after `hidden_s`."""
        self._then = {label: each for each in then for label in each.classes}
        self._taught, self._forget_s, self._thresholds = then[0], hidden_s + SPARE_S, Thresholds()
        self._ballots: dict[int, _Ballot] = {}
        self._names: Counter[str] = Counter()
        self._swept_s = 0.0

    def reconfigure(self, thresholds: Thresholds) -> None:
        # The least score is the detector's.
        wanted = Thresholds(thresholds.ood, enabled=thresholds.enabled, false_alarms=thresholds.false_alarms)
        if wanted != self._thresholds:
            self._thresholds = wanted
            for ballot in self._ballots.values():
                ballot.start_again(ballot.votes.model if ballot.votes else None, ballot.seen_s)

    def process(self, result: Result) -> Result:
        assert result.counts
        counts, now_s = result.counts, result.scene_s
        ballots = {_key(found): self._ballot(found, now_s) for found in counts.objects}
        crops = self._vote(result.frame, counts.objects, ballots, now_s)
        changes: list[Change] = []
        for change in counts.changes:
            if ballot := self._ballots.get(_key(change.found)):
                ballot.hold(change, now_s)
            else:
                changes.append(change)
        ready = {number for number, ballot in self._ballots.items() if ballot.is_ready(now_s)}

        def named(found: Found) -> Found:
            ballot = ballots.get(_key(found)) or self._ballots.get(_key(found))
            return ballot.named(found, now_s) if ballot else found

        objects, verdicts = list(map(named, counts.objects)), []
        for plain, found in zip(counts.objects, objects):
            if ballot := ballots[_key(plain)]:
                self._count(ballot, found.called)
                if ballot.votes and ballot.votes.verdict and found.label in self._taught.classes:
                    verdicts.append((found, ballot.votes.verdict))
                if ballot.held and not (ballot.best and merit_of(ballot.best[0]) > merit_of(found)):
                    ballot.best = found, result
        changes = [change._replace(found=named(change.found)) for change in changes]
        shown, earlier = {found.tracker_id: found for found in objects}, {}
        for number in sorted(ready):
            ballot = self._ballots[number]
            if ballot.best and ballot.best[1] is not result:
                shown[number], earlier[number] = self._shown_earlier(ballot, *ballot.best, now_s)
            changes += self._release(ballot, shown.get(number), now_s)
        counts = counts._replace(
            objects=objects,
            present=[(region, named(found)) for region, found in counts.present],
            changes=changes,
            names=dict(+self._names),
        )
        self._forget(now_s)
        return result._replace(counts=counts, verdicts=verdicts, crops=crops, earlier=earlier)

    def _ballot(self, found: Found, now_s: float) -> _Ballot | None:
        ballot, then = self._ballots.get(_key(found)), self._then.get(found.label)
        if ballot is None and then:
            ballot = _Ballot(now_s, now_s)
            if found.tracker_id is not None:
                self._ballots[found.tracker_id] = ballot
        if ballot:
            ballot.seen_s = now_s
            if (model := then and then.model()) is not (ballot.votes and ballot.votes.model):
                ballot.start_again(model, now_s)
        return ballot

    def _vote(
        self, frame: Frame, objects: Sequence[Found], ballots: dict[int, _Ballot | None], now_s: float
    ) -> list[Item]:
        """Gives the crops that the first of the second models has run on."""
        wanted = [
            (found, votes)
            for found in objects
            if (ballot := ballots[_key(found)]) and (votes := ballot.votes) and votes.wants(found, now_s)
        ]
        if not wanted:
            return []
        if objects[0].tracker_id is not None:
            wanted = sorted(wanted, key=lambda each: each[1].looks)[:MOST_A_FRAME]
        crops, frame = [], frame._replace(picture=as_frame(frame.picture))
        for found, votes in wanted:
            others = [each for each in objects if each.label == found.label and each is not found]
            crop = votes.look(frame, found, others, self._thresholds, now_s)
            votes.looks += 1
            if found.tracker_id is None:
                votes.time_up()
            if found.label in self._taught.classes:
                crops.append(crop)
        return crops

    def _count(self, ballot: _Ballot, called: str | None) -> None:
        if called != ballot.counted:
            self._names.subtract(filter(None, [ballot.counted]))
            self._names.update(filter(None, [called]))
            ballot.counted = called

    def _shown_earlier(
        self, ballot: _Ballot, found: Found, result: Result, now_s: float
    ) -> tuple[Found, Result]:
        """One who has waited for a name may have gone, and an alert should still show them."""
        named = ballot.named(Found(ballot.held[-1].found.label, *found[1:4]), now_s)
        named = named._replace(shows_face=found.shows_face)
        return named, result._replace(counts=result.counts and result.counts._replace(objects=[named]))

    def _release(self, ballot: _Ballot, found: Found | None, now_s: float) -> list[Change]:
        held, told, changes = ballot.held, ballot.told, []
        if found := found or (ballot.named(held[-1].found, now_s) if held else None):
            # A change of class, which the counter has noticed, stands for that of the name.
            if told and told.called != found.called and all(each.key != RENAME for each in held):
                changes.append(Change(RENAME, found, was=told))
            changes += (each._replace(found=found, was=each.was and (told or each.was)) for each in held)
            self._count(ballot, found.called)
            ballot.held, ballot.best, ballot.told = [], None, found if changes else told
        return changes

    def _forget(self, now_s: float) -> None:
        if abs(now_s - self._swept_s) >= SWEEP_S:
            self._swept_s, since_s = now_s, now_s - self._forget_s
            self._ballots = {
                n: each for n, each in self._ballots.items() if each.held or each.seen_s > since_s
            }

    def flush(self, result: Result) -> Result | None:
        """The last result with only the changes that still wait, if there are any."""
        assert result.counts
        changes, earlier = [], {}
        for number, ballot in self._ballots.items():
            if ballot.held and ballot.is_ready(math.inf):
                found = None
                if ballot.best:
                    found, earlier[number] = self._shown_earlier(ballot, *ballot.best, result.scene_s)
                changes += self._release(ballot, found, result.scene_s)
        counts = result.counts._replace(changes=changes)
        return result._replace(counts=counts, fresh=(), crops=(), earlier=earlier) if changes else None

    def totals(self) -> dict[str, int]:
        return totals(self._names.elements())


def _key(found: Found) -> int:
    """An object that is not tracked is known only within its frame."""
    return -id(found) if found.tracker_id is None else found.tracker_id
