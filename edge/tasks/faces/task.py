"""Face recognition, as the pipeline sees it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from edge.core.metadata import ModelMetadata
from edge.core.protocols import Outcome
from edge.data import Sample
from edge.data.names import as_spelt_in
from edge.tasks.base import BaseTask, Report, Scorer
from edge.tasks.classify.task import Classify
from edge.tasks.faces.learner import FaceShots
from edge.tasks.faces.recognition import Postprocessor, Recognition, Smoother


class RightAnswers(Scorer):
    """A folder that names nobody who is enrolled holds strangers."""

    def __init__(self, metadata: ModelMetadata, samples: Collection[Sample]) -> None:
        super().__init__(metadata, samples)
        spelt = as_spelt_in({sample.target for sample in samples}, metadata.labels)
        self.people = dict(zip(spelt, metadata.labels))

    def outcome(self, sample: Sample, prediction: Recognition) -> Outcome:
        named = None if prediction.unknown else prediction.label
        return Outcome(float(named == self.people.get(sample.target)), prediction.label)

    def report(self, predicted: Iterable[tuple[Sample, Recognition]]) -> Report:
        counts: Counter[str] = Counter()
        for sample, got in predicted:
            if name := self.people.get(sample.target):
                right = got.label == name
                counts.update(enrolled=1, named=right, misnamed=not (right or got.unknown))
            else:
                counts.update(strangers=1, passed=not got.unknown)
            counts.update(no_verdict=bool(got.fault))
        keys = "enrolled", "named", "misnamed", "strangers", "passed", "no_verdict"
        figures = {key: int(counts[key]) for key in keys}
        lines = [
            "Of {enrolled} photos of enrolled people, {named} get the right name, and {misnamed} another's.",
            "Of {strangers} photos of strangers, {passed} pass for someone enrolled.",
            "{no_verdict} of them all show too little of a face for a verdict.",
        ]
        return figures, [line.format(**figures) for line in lines]


class Faces(BaseTask):
    columns: tuple[str, ...] = ("label", "score")
    postprocessor, smoother, learner, headline = Postprocessor, Smoother, FaceShots, RightAnswers
    find, deviation = Classify().find, Classify().deviation

    def default_thresholds(self, metadata: ModelMetadata) -> dict[str, Any]:
        return {}
