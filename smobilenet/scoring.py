"""Running a model over labelled photos, and comparing two models photo by photo."""

from __future__ import annotations

import math
import textwrap
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edge.core.errors import UserError
from edge.core.frame import ModelInput
from edge.core.protocols import Outcome
from edge.core.results import Prediction, Thresholds
from edge.data import Part, Sample, Skipped, load_photos
from edge.data.provenance import has_learned, knows_all_photos
from edge.runtime.model import Model
from edge.util.files import as_given
from edge.util.intervals import units_of
from edge.util.paired import bootstrap_difference
from edge.util.table import aligned

# A smaller change in a photo's merit is not listed, as a mask never stays quite the same.
LEAST_CHANGE, MOST_LISTED = 0.02, 10


class Scoring:
    """One model on one set of photos. If it is `paired` with another, each photo's outcome is kept."""

    def __init__(self, model: Model, part: Part, thresholds: Thresholds, paired: bool) -> None:
        self.model, self._part, self._thresholds, self._paired = model, part, thresholds, paired
        self.headline = model.task.headline(model.metadata, part.photos)
        self.count = 0
        self.learned: set[Sample] = set()
        self.outcomes: dict[Sample, Outcome] = {}

    def run(self, skipped: Skipped) -> tuple[dict[str, Any], list[str]]:
        """The task's own JSON and lines. A model that lacks a class has none, but can still be compared."""
        if self._paired and self.headline.missing:
            deque(self._predicted(skipped), 0)
            return {}, []
        return self.model.task.score(self.model.metadata, self._part.photos, self._predicted(skipped))

    def _predicted(self, skipped: Skipped) -> Iterator[tuple[Sample, Prediction]]:
        metadata, (photos, origin) = self.model.metadata, self._part

        def prepare(path: Path, picture: Image.Image) -> tuple[Image.Image, ModelInput, bool]:
            return picture, self.model.prepare(picture), has_learned(metadata, path, picture)

        for photo, (picture, prepared, known) in load_photos(photos, skipped, metadata.grey_bits, prepare):
            prediction = self.model.predict(picture, self._thresholds, prepared)
            self.count += 1
            if known:
                self.learned.add(photo)
            if self._paired:
                self.outcomes[photo] = self.headline.outcome(photo, prediction)
            yield photo, prediction
        if not self.count:
            raise UserError(f"No picture in {origin} can be read. Save them again as JPEG or PNG.")


def require_one_task(models: Sequence[Model]) -> None:
    if len({model.metadata.task for model in models}) > 1:
        tasks = " and ".join(f"the task of {model.path} is {model.metadata.task}" for model in models)
        raise UserError(f"These models cannot be compared, as {tasks}. Name two of one task.")


def compare(new: Scoring, old: Scoring) -> tuple[dict[str, Any], list[str]]:
    """The JSON and the lines. Photos that either model learned are left out, unless too few would be left."""
    every = [photo for photo in new.outcomes if photo in old.outcomes]
    unseen = [photo for photo in every if photo not in new.learned and photo not in old.learned]
    fair = bool(unseen) and not math.isnan(_score(new, unseen))
    photos = unseen if fair else every
    figures = (each.headline.figure([each.outcomes[photo] for photo in photos]) for each in (new, old))
    groups = [photo.group for photo in photos]
    difference = bootstrap_difference(next(figures), next(figures), groups)
    better = difference.low > 0 if fair and (difference.low > 0 or difference.high < 0) else None
    gains = {photo: new.outcomes[photo].merit - old.outcomes[photo].merit for photo in photos}
    changed = sorted((p for p in photos if abs(gains[p]) >= LEAST_CHANGE), key=lambda p: -abs(gains[p]))
    rows = [
        {
            "file": as_given(photo.path),
            "label": photo.target,
            "old": old.outcomes[photo].answer,
            "new": new.outcomes[photo].answer,
            "better": gains[photo] > 0,
        }
        for photo in changed
    ]
    result: dict[str, Any] = {
        "model": str(old.model.path),
        "figure": new.headline.key,
        "new": _score(new, photos),
        "old": _score(old, photos),
        "difference": difference.mean,
        "interval": [difference.low, difference.high],
        "better": better,
        "count": len(photos),
        "groups": len(set(units_of(groups))),
        "left_out": len(every) - len(photos),
        "changed": rows,
        "warnings": _warnings(new, old, fair),
    }
    grouped = f" in {result['groups']} independent groups" * (result["groups"] != len(photos))
    verdicts = {True: "is better than", False: "is worse than", None: "cannot be told apart from"}
    lines = [
        *_listing("Better", [row for row in rows if row["better"]]),
        *_listing("Worse", [row for row in rows if not row["better"]]),
        *[f"Left out {result['left_out']} photos that one of the models learned."] * bool(result["left_out"]),
        f"{new.headline.title} went from {result['old']:.1%} to {result['new']:.1%} on {len(photos)} photos"
        f"{grouped}. In points, with a 95% interval, that is {difference}.",
        *(f"Warning: {warning}" for warning in result["warnings"]),
        *[f"{new.model.path} {verdicts[better]} {old.model.path}."] * fair,
    ]
    return result, lines


def _score(scoring: Scoring, photos: Sequence[Sample]) -> float:
    return scoring.headline.figure([scoring.outcomes[photo] for photo in photos])(np.ones(len(photos), int))


def _warnings(new: Scoring, old: Scoring, fair: bool) -> list[str]:
    warnings = ["The models learned these photos, so this does not tell which is better. Use new ones."]
    warnings *= not fair
    for each in (new, old):
        if missing := textwrap.shorten(", ".join(each.headline.missing), 200):
            warnings.append(f"{each.model.path} has no class {missing}, so it misses all of those.")
        if fair and each.learned and not knows_all_photos(each.model.metadata):
            warnings.append(
                f"{each.model.path} recognises only a sample of its training photos, so it probably learned "
                "more of these than were left out."
            )
    return warnings


def _listing(title: str, rows: Sequence[dict[str, Any]]) -> list[str]:
    cells = [[row[key] for key in ("file", "label", "old", "new")] for row in rows[:MOST_LISTED]]
    table = aligned([[f"{title} on {len(rows)}:", "label", "old", "new"], *cells])
    more = [f"and {len(rows) - MOST_LISTED} more, which --json lists"] * (len(rows) > MOST_LISTED)
    return [table, *more, ""] if rows else []
