"""Checking and applying the regions, lines and thresholds that the page sets while the camera runs."""

from __future__ import annotations

import os
import socket
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from edge.app.camera_settings import CameraSettings
from edge.app.kept_edits import KeptEdits, editable, with_values
from edge.core.counts import Line
from edge.core.errors import UserError
from edge.core.protocols import Source
from edge.imaging.cutting import smallest_share
from edge.live.loop import LiveLoop
from edge.live.model_manager import ModelManager
from edge.pipeline import zones

MOST_ZONES = 200
RANGES = {"ood": (0.01, 100), "min_score": (0, 1), "false_alarms": (0, 1), "above": (0, 1)}
# A region must be this much smaller than those at the start, before a larger frame is worth a restart.
SMALLER = 0.75


class LiveSetup:
    """For any number of threads."""

    def __init__(
        self,
        settings: CameraSettings,
        kept: KeptEdits,
        manager: ModelManager,
        seconds: Sequence[ModelManager] = (),
    ) -> None:
        self._seconds = seconds
        self.settings = self._first = settings
        self._kept, self._manager, self._history = kept, manager, manager.store.history
        self._counts = settings.plan(manager.model).counts
        self._loop: LiveLoop | None = None
        self._source_name, self._takes_lines = "Waiting for the camera", False

    def start(self, loop: LiveLoop, source: Source) -> None:
        self._loop, self._takes_lines = loop, self._counts and source.continuous
        self._source_name = Path(source.name).name if os.path.exists(source.name) else source.name

    def state(self) -> dict[str, Any]:
        model, settings = self._manager.model, self.settings
        now, first = (smallest_share(each.plan(model).cut_out) for each in (settings, self._first))
        return {
            "name": settings.name or self._source_name,
            "host": socket.gethostname(),
            "started": self._loop is not None,
            "task": model.metadata.task,
            "counts": self._counts,
            "takes_lines": self._takes_lines,
            "zones": [
                {"kind": "line" if isinstance(zone, Line) else "region", **zone._asdict()}
                for zone in settings.zones.all
            ],
            "thresholds": settings.thresholds._asdict(),
            "defaults": self._defaults(),
            "then": settings.then[0].classes if settings.then else [],
            "edited": editable(settings) != editable(self._kept.given),
            "file": str(self._kept.path),
            "restart_helps": now < SMALLER * first,
            **self._history.state(),
        }

    def _defaults(self) -> dict[str, Any]:
        """The first model's least score takes the place of a second model's."""
        models = (each.model for each in (*self._seconds, self._manager))
        return {
            k: value for each in models for k, value in each.task.default_thresholds(each.metadata).items()
        }

    def edit(self, request: dict[str, Any]) -> dict[str, Any]:
        """The edits of one drag share a `step`. While `dragging`, they are not written, as a card wears."""
        with self._history.step(request.get("step")) as step:
            if (action := request["action"]) == "reset":
                settings, title = self._kept.given, "going back to the options"
            else:
                change = {
                    "zone": self._with_zone,
                    "threshold": self._with_threshold,
                    "ignore": self._with_ignored,
                }[action]
                settings, title = change(request)
            self._require_wired_places(settings)
            settings.plan(self._manager.model).require_rectangles()
            step.title = step.title if step.reversals else title
            self._use(settings, not request.get("dragging"), undoable=not step.reversals)
        return self.state()

    def _use(self, settings: CameraSettings, keep: bool = True, undoable: bool = True) -> None:
        if self._loop is None:
            raise UserError("The camera has not started yet. Try again once there is a picture.")
        if keep:
            self._kept.keep(settings)
        if undoable and settings != self.settings:
            self._history.record(partial(self._use, self.settings))
        self.settings, self._manager.wired[settings.camera_id] = settings, settings.needed_values
        self._loop.reconfigure(settings.zones, settings.thresholds)

    def _with_zone(self, request: dict[str, Any]) -> tuple[CameraSettings, str]:
        """It adds one, or replaces the one that `was` so named. With no `xyxy` it deletes that."""
        kind, was, values = request["kind"], request.get("was"), editable(self.settings)
        make, listed = zones.line if kind == "line" else zones.region, list(values[f"{kind}s"])
        if kind == "line" and not self._takes_lines:
            raise UserError("Lines need a detector, and a camera or a video.")
        names = [zone.name for zone in listed]
        if was is not None and was not in names:
            raise UserError(f"There is no {kind} {was} any more.")
        if request.get("xyxy") is None:
            del listed[names.index(was)]
            title = f"deleting {was}"
        elif was is None:
            if len(self.settings.zones.all) >= MOST_ZONES:
                raise UserError(f"The page draws at most {MOST_ZONES} regions and lines. Delete one first.")
            listed.append(make(str.strip(request["name"]), request["xyxy"]))
            title = f"adding {listed[-1].name}"
        else:
            listed[names.index(was)] = zone = make(str.strip(request["name"]), request["xyxy"])
            title = f"{'moving' if zone.name == was else 'renaming'} {was}"
        return with_values(self.settings, {**values, f"{kind}s": listed}), title

    def _with_threshold(self, request: dict[str, Any]) -> tuple[CameraSettings, str]:
        """A `value` of None leaves it to the model."""
        limits = self.settings.thresholds
        key, label, value = request["key"], request.get("label"), request["value"]
        defaults = self._defaults()
        if key not in defaults or (key == "above" and label not in defaults[key]):
            raise UserError("This model has no such threshold. Reload the page.")
        if value is not None and key in RANGES:
            value, (least, most) = round(float(value), 6), RANGES[key]
            if not least <= value <= most:
                raise UserError(f"That threshold must be from {least} to {most}.")
        if key == "above":
            shares: dict[Any, Any] = {**dict(limits.above), label: value}
            value = tuple(each for each in shares.items() if each[1] is not None)
        elif value is None:
            value = limits._field_defaults[key]
        elif key == "enabled":
            value = bool(value)
        title = f"the new threshold for {label}" if key == "above" else "the new threshold"
        return replace(self.settings, thresholds=limits._replace(**{key: value})), title

    def _with_ignored(self, request: dict[str, Any]) -> tuple[CameraSettings, str]:
        """It adds the box, or with `again` takes it away."""
        label, limits = request["label"], self.settings.thresholds
        if not self._counts or label not in self._manager.model.metadata.labels:
            raise UserError("This model finds no such object. Reload the page.")
        box = zones.ignored(label, [round(float(share), 4) for share in request["xyxy"]])
        ignore = (*(each for each in limits.ignore if each != box), *[box] * (not request.get("again")))
        if len(ignore) > MOST_ZONES:
            raise UserError(f"At most {MOST_ZONES} things can be ignored. Take one away in Adjust first.")
        title = f"{'counting' if request.get('again') else 'ignoring'} that {label}"
        return replace(self.settings, thresholds=limits._replace(ignore=ignore)), title

    def _require_wired_places(self, settings: CameraSettings) -> None:
        if lost := sorted(settings.wired - self.settings.wired - set(self._manager.model.values)):
            raise UserError(
                f"--gpio or --only waits for {lost[0]}, which this would end. "
                "Start the camera without that trigger first."
            )
