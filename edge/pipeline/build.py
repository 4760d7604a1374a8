"""From settings to stages."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from edge.core.counts import UNENROLLED, UNKNOWN, Region, Zones
from edge.core.errors import UserError
from edge.core.frame import Frame, ModelInput
from edge.core.protocols import CountSettings, Footage
from edge.core.results import Thresholds
from edge.imaging.cutting import needed_px
from edge.pipeline import captions
from edge.pipeline.clock import SceneClock
from edge.pipeline.inference import Inference
from edge.pipeline.naming import Naming, Then
from edge.pipeline.result import Item, Result
from edge.runtime.backends.imx500 import IMX500, ONLY_IN_CAMERA
from edge.runtime.model import Model

# The shorter side that a camera is asked for, when objects are cut from its frames.
CROPPED_PX = 1080
# While objects are slow, a detector runs only at this rate, but on at least one of this many frames.
TRACKED_FPS, TRACKED_EVERY = 12, 3


@dataclass
class Stills:
    """Footage whose pictures are each judged alone."""

    name: str = "photos"
    fps: float = 1.0
    live: bool = False
    continuous: bool = False


@dataclass(frozen=True)
class Plan:
    """What is asked of a model. A detector counts in the regions, and any other model judges each alone."""

    model: Model
    thresholds: Thresholds = field(default_factory=Thresholds)
    counting: CountSettings = field(default_factory=CountSettings)
    on_motion: bool = False
    then: Sequence[Then] = ()
    whole_frames: bool = False

    @property
    def counts(self) -> bool:
        return self.model.task.counter is not None

    @property
    def cut_out(self) -> tuple[Region, ...]:
        """The regions that the model is run on."""
        return () if self.counts else self.counting.zones.regions

    @property
    def least_px(self) -> int:
        """The frame's shorter side at which the model has all the pixels that it uses."""
        cropped = bool(self.then or self.model.finder)
        return max(needed_px(self.model.metadata.input.side_px, self.cut_out), CROPPED_PX * cropped)

    @property
    def keys(self) -> list[str]:
        """Those of the whole frame's events."""
        return [] if self.counts or self.cut_out else list(self.model.postprocessor.values)

    @property
    def values(self) -> list[str]:
        """All that its events can say."""
        names = [name for each in self.then for name in each.model().values]
        names += [UNENROLLED for each in self.then if each.model().finder]
        return list(dict.fromkeys([*self.model.values, *names, *[UNKNOWN] * bool(names or not self.counts)]))

    def require_fit(self, totals: object = None) -> None:
        if (self.counting.zones.lines or totals) and not self.counts:
            raise UserError(
                f"--line and --totals count objects, and {self.model.path.name} is not a detector. Run "
                "`pretrained-detector` or a model trained on boxes; or judge parts with --region or --crop."
            )
        seconds = [each.model() for each in self.then]
        if any("false_alarms" in each.task.default_thresholds(each.metadata) for each in seconds):
            self.model.require_fit(self.thresholds._replace(false_alarms=None))
        else:
            self.model.require_fit(self.thresholds)
        self.require_rectangles()
        self._require_classes()
        self._require_second_stage()

    def _require_classes(self) -> None:
        known, limits = self.model.metadata.labels, self.thresholds
        named = {
            "--then": [label for each in self.then for label in each.classes],
            "--classes": limits.classes,
            "--min-score": dict(limits.class_scores),
            "--ignore": dict(limits.ignore),
        }
        for option, label in ((option, label) for option, its in named.items() for label in its):
            if not self.counts:
                raise UserError(
                    f"{option} {label} is about objects, and {self.model.path.name} finds none. "
                    "Run `pretrained-detector`, or a model trained on boxes."
                )
            if label not in known:
                listed = textwrap.shorten(", ".join(known), 700)
                raise UserError(f"{option}: the detector has no class {label!r}. It finds {listed}.")
            if limits.classes and option == "--then" and label not in limits.classes:
                raise UserError(f"--then waits for {label}, which --classes leaves out. Add it there.")

    def require_rectangles(self) -> None:
        if self.cut_out and self.model.path.suffix == IMX500:
            raise UserError("An AI Camera judges only its whole picture. For regions, run the .tflite file.")
        for region in self.cut_out:
            if region.is_polygon:
                raise UserError(
                    f"The region {region.name} is a polygon, which only a detector can count in. "
                    f"{self.model.path.name} judges rectangles: give LEFT,TOP,RIGHT,BOTTOM."
                )

    def _require_second_stage(self) -> None:
        classes = [label for each in self.then for label in each.classes]
        for label in classes:
            if classes.count(label) > 1:
                raise UserError(f"--then names {label} twice. Give each class one model.")
        for model in (each.model() for each in self.then):
            if model.path.suffix == IMX500:
                raise UserError(ONLY_IN_CAMERA)
            if list(model.postprocessor.values) != ["label"] or "score" not in model.task.columns:
                raise UserError(
                    f"--then needs a classifier, an anomaly model or a face model, and {model.path} is none."
                )


class Pipeline:
    """Inference, then counting, then naming. For one source, and one thread."""

    def __init__(self, plan: Plan, source: Footage, paced: bool = False) -> None:
        """If `paced`, a detector's result may be carried over to the next frames."""
        if plan.counting.zones.lines and not source.continuous:
            raise UserError(
                f"Nothing can cross a line in {source.name}, as each picture is judged alone. "
                "Use a camera or a video, or count in a region."
            )
        plan.require_rectangles()
        zooms = plan.counts and not plan.whole_frames
        self.inference = Inference(plan.model, source.continuous, plan.on_motion, not plan.counts, zooms)
        # It outlasts a change of model.
        counter = plan.model.task.counter
        self._counter = counter(plan.counting, source.continuous) if counter else None
        self._naming = Naming(plan.then, plan.counting.rearm_s) if plan.then else None
        self._clock, self._continuous = SceneClock(source), source.continuous
        # Whether the model must really look at the next frame, however still that is.
        self._undecided = False
        self._file: str | None = None
        self._paced, self._frame_s = paced and zooms and source.continuous, 1 / source.fps
        # The last result that was not carried over, and the frames since.
        self._last: Result | None = None
        self._carried = 0
        self.reconfigure(plan.counting.zones, plan.thresholds)

    def reconfigure(self, zones: Zones, thresholds: Thresholds) -> None:
        """A line or a region keeps its state if its name and its place stay the same."""
        self.zones, self.thresholds, self._last = zones, thresholds, None
        self.inference.reconfigure(zones, thresholds)
        if self._counter and zones != self._counter.zones:
            self._counter.rezone(zones)
        if self._naming:
            self._naming.reconfigure(thresholds)

    def process(
        self,
        frame: Frame,
        prepared: Sequence[ModelInput] = (),
        heat: bool = False,
        ran: Callable[[], object] = bool,
    ) -> Result:
        """`ran` is called after each run of the model, as a frame of many regions may take seconds."""
        if frame.file != self._file or frame.is_photo:
            self._file = frame.file
            self.inference.use(self.inference.model)
            if self._counter:
                self._counter.cut(self._continuous and not frame.is_photo)
        self._clock.advance(frame)
        now_s, counts = self._clock.now_s, None
        if self._last and self._may_carry(self._last, frame):
            self._carried += 1
            return self._last.carried_to(frame, now_s)
        items, fresh = self.inference.run(frame, now_s, prepared, self._undecided, heat, ran)
        if self._counter:
            wanted = items[0].prediction.filtered(self.thresholds)
            items, counts = [Item(frame, wanted)], self._counter.update(wanted, now_s)
            self._undecided = self._counter.undecided
        result = Result(frame, items, counts, now_s, fresh)
        if self._naming:
            result = self._naming.process(result)
        self._last, self._carried = result if self._paced else None, 0
        return result

    def _may_carry(self, last: Result, frame: Frame) -> bool:
        """If the next frame is about soon enough. A model inside the camera has run anyway."""
        assert self._counter
        patience_s = min(1 / TRACKED_FPS, self._counter.patience_s)
        in_time = self._clock.now_s + 0.75 * self._frame_s - last.scene_s < patience_s
        return (
            in_time and self._carried + 1 < TRACKED_EVERY and self.inference.saw_motion and not frame.outputs
        )

    def flush(self, last: Result) -> Result | None:
        """At the end: the last frame's result again, if any changes of its objects have been held back."""
        return self._naming.flush(last) if self._naming else None

    def cells(self, result: Result | None) -> dict[str, Any]:
        """For the log. None stands for a time without frames."""
        counted = captions.cells(self.zones, result.counts if result else None) if self._counter else {}
        return {**self.inference.cells(result), **counted}

    def summary(self, result: Result | None) -> dict[str, Any]:
        if not self._counter:
            return captions.region_facts(result) if result and result.regions else {}
        names = {"names": self._naming.totals()} if self._naming else {}
        return {**captions.as_json(result.counts if result else None), **names}
