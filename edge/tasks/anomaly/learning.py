"""Learning from a set of photos, and what the user is then told. `train` and `teach` share it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from edge.core.metadata import PAD, InputSpec, ModelMetadata
from edge.core.protocols import RunModel
from edge.data import Sample
from edge.tasks.anomaly.evaluation import figures
from edge.tasks.anomaly.fit import doubt, few_enough, fit, promised_rate
from edge.tasks.anomaly.memory import GOOD, Memory
from edge.tasks.anomaly.nuisance import degraded_copies
from edge.tasks.anomaly.shapes import aspects_of, covered_by, on_picture
from edge.tasks.false_alarms import FALSE_ALARMS, supported_rate
from edge.util.files import as_given

# A good photo that scores this many times the median one, and is called a defect, may well be one.
SUSPECT_TIMES, MOST_NAMED = 2.5, 3
FINDS_LITTLE = 0.5


@dataclass(frozen=True)
class Learned:
    memory: Memory
    # The photos' maps of scores, each against a memory that lacked that photo.
    maps: dict[Sample, np.ndarray]
    # How many good photos were added to an earlier memory. They have no maps.
    accepted: int = 0
    padded: bool = False

    @cached_property
    def scores(self) -> dict[Sample, float]:
        return {photo: float(its.max()) for photo, its in self.maps.items()}

    @cached_property
    def figures(self) -> dict[str, Any]:
        return figures([photo.target for photo in self.scores], list(self.scores.values()))

    def findings(self) -> list[str]:
        memory, found = self.memory, self.figures
        photos, rate = len(memory.held_out), promised_rate(memory)
        alike = f", of which {memory.groups} count as independent" * (memory.groups < photos)
        lines = [
            f"It accepts {self.accepted} more good photos. Its threshold is for {rate} or fewer."
            if self.accepted
            else f"A score above 1 is a defect. That threshold is for {rate} or fewer, by "
            f"cross-validation on {photos} good photos{alike}."
        ]
        if self.padded and not self.accepted:
            lines.append(
                f"The photos differ in shape by up to {memory.aspects[1] / memory.aspects[0]:.1f} times, so "
                "each is padded to the input's. Photos of one shape would fill it, and show smaller defects."
            )
        if not found["defects"]:
            return [*lines, "Add photos of defects in a folder beside the good ones, to see what it finds."]
        area = f" AUROC {found['auroc']:.3f}." if found["good"] else ""
        return [
            *lines,
            f"It finds {found['found']:.1%} of {found['defects']} defects, which it never learns from.{area}",
        ]

    def warnings(self) -> list[str]:
        good = {photo: score for photo, score in self.scores.items() if photo.target == GOOD}
        least = max(SUSPECT_TIMES * np.median([*good.values()] or [0]), 1)
        suspects = sorted((photo for photo in good if good[photo] > least), key=good.__getitem__)[::-1]
        warnings = [doubt(self.memory, self.memory.false_alarms)]
        if suspects:
            warnings.append(
                f"These good photos are far stranger than the rest: "
                f"{', '.join(as_given(photo.path) for photo in suspects[:MOST_NAMED])}. If one shows "
                "a defect, move it away and start again, or such defects will pass as good."
            )
        if self.figures["defects"] and self.figures["found"] < FINDS_LITTLE:
            warnings.append(
                "It misses most of the defects. Crop the photos to the part, give `train` a larger --size, "
                "or draw masks of the defects and train a segmenter."
            )
        return list(filter(None, warnings))

    def as_json(self) -> dict[str, Any]:
        return {
            "classes": [GOOD],
            "counts": {GOOD: self.accepted or len(self.memory.held_out)},
            "false_alarms": self.memory.false_alarms,
            "supported_false_alarms": supported_rate(self.memory.groups),
            "independent": self.memory.groups,
            **{f"val_{key}": value for key, value in self.figures.items() if key != "threshold"},
            "warnings": self.warnings(),
        }


def to_learn_from(photos: Sequence[Sample], spec: InputSpec) -> list[Sample]:
    """The good photos first, and no more of either kind than memory holds."""
    kinds = ([photo for photo in photos if (photo.target == GOOD) == good] for good in (True, False))
    return [photo for kind in kinds for photo in few_enough(kind, spec)]


def learn(
    features: Mapping[Sample, np.ndarray], false_alarms: float | None, metadata: ModelMetadata, run: RunModel
) -> Learned:
    """Fits a memory to the good photos, or adds them to the model's own. Defects are only scored."""
    earlier = metadata.memory
    good = {photo: its for photo, its in features.items() if photo.target == GOOD}
    covered = dict(zip(features, covered_by(metadata.input, [photo.path for photo in features])))
    if earlier:
        memory, maps = Memory.from_stored(earlier), {}
        memory = memory if false_alarms is None else replace(memory, false_alarms=false_alarms)
        for its in good.values():
            memory = memory.accepting(its)
    else:
        rate = FALSE_ALARMS if false_alarms is None else false_alarms
        copies = degraded_copies([photo.path for photo in good], metadata, run)
        groups = [photo.group for photo in good]
        memory, held_out = fit(list(good.values()), groups, rate, copies, [covered[photo] for photo in good])
        maps = dict(zip(good, held_out))
    if memory.aspects or not earlier:
        aspects = [*memory.aspects, *aspects_of(photo.path for photo in good).values()]
        memory = replace(memory, aspects=(min(aspects), max(aspects)) if aspects else ())
    defects = {p: on_picture(memory.map(its), covered[p]) for p, its in features.items() if p not in good}
    return Learned(memory, {**maps, **defects}, len(good) if earlier else 0, metadata.input.resize == PAD)
