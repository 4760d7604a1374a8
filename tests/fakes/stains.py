"""A toy task with a layer, a mask, measures and an event key for each class. It runs no model."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from edge.core.frame import Transform
from edge.core.results import Layer, Measure, Prediction, Thresholds
from tests.fakes.toy_task import ToyTask

# By the channel that is bright. A name need not suit a template, a topic or a variable.
CLASSES = {"rust": 0, "wet = paint": 2}
GREEN = (0, 255, 0)


@dataclass
class Stained(Prediction):
    classes: np.ndarray
    transform: Transform
    thresholds: Thresholds

    def measures(self):
        return [Measure(name, 100 * (self.classes == n).mean(), "%") for n, name in enumerate(CLASSES, 1)]

    def values(self):
        above = dict(self.thresholds.above)
        return {n: n if share > 100 * above.get(n, 0.1) else f"no {n}" for n, share, _ in self.measures()}

    def caption(self):
        return ", ".join(self.values().values())

    def facts(self):
        return {"false_alarms": self.thresholds.false_alarms}

    def printed(self):
        return {**self.facts(), **self.values()}, self.caption()

    def layer(self):
        return Layer(np.uint8([*GREEN, 255]) * (self.classes > 0)[..., None], [("stain", "#00ff00")])

    def mask(self):
        size = round(self.transform.right), round(self.transform.bottom)
        return np.asarray(Image.fromarray(self.classes).resize(size, Image.NEAREST))


class Stains(ToyTask):
    columns, description = (), "It finds stains."
    values = {name: [name, f"no {name}"] for name in CLASSES}  # noqa: RUF012

    def default_thresholds(self, metadata):
        return {"false_alarms": 0.05}

    def decode(self, output, model_input, thresholds):
        bright = [model_input.pixels[:, :, channel] > 128 for channel in CLASSES.values()]
        return Stained(np.select(bright, [1, 2]).astype(np.uint8), model_input.transform, thresholds)


install = Stains().install
