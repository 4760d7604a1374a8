"""Keeping a camera's totals over a restart. docs/counting.md has the format."""

from __future__ import annotations

import json
import math
from functools import partial
from pathlib import Path
from typing import Any

from edge.core.counts import DWELL_S, Counts, Line, Parked, Totals, Zones
from edge.core.errors import UserError, say
from edge.core.metadata import require_known_version
from edge.core.results import Result, Row
from edge.util.files import numbered, write_whole
from edge.util.worker import Worker

FORMAT_VERSION = 1
DEFAULT_FOLDER = Path("totals")
# An SD card wears, so the file is written only after something has happened, and at most this often.
SAVE_EVERY_S, CLOSING_S = 3.0, 2.0


class TotalsFile:
    """A sink. Totals are kept by view and place, so a line or a region that is moved starts from 0."""

    def __init__(self, path: Path, view: str, zones: Zones, own: bool = True) -> None:
        """`view` names the camera and its framing. A damaged file is set aside, if it is our `own` choice."""
        self.path, self._view = path, view
        try:
            self.totals, self.parked = self._ours(self._read(), self._keys(zones))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            if not own:
                raise UserError(
                    f"{path} holds no totals, or is damaged. Give --totals a new file name."
                ) from error
            aside = next(p for p in numbered(path.with_suffix(".damaged")) if not p.exists())
            path.rename(aside)
            say(f"Warning: {path} is damaged, so the totals start from 0. It is kept as {aside.name}.")
            self.totals, self.parked = {}, []
        self._latest: Counts | None = None
        self._saved: object = self._events(self.totals, self.parked)
        self._due_s = 0.0
        self._worker = Worker("Saving the totals", backlog=1, may_drop=True)

    def _keys(self, zones: Zones) -> dict[str | None, str]:
        keys: dict[str | None, str] = {None: self._view}
        for zone in zones.all:
            keys[zone.name] = f"{self._view} {'line' if isinstance(zone, Line) else 'region'} {zone}"
        return keys

    def _read(self) -> dict[str, Any]:
        if not self.path.exists():
            return {"totals": {}, "parked": {}}
        stored = json.loads(self.path.read_bytes())
        require_known_version(stored["format_version"], FORMAT_VERSION, self.path)
        return stored

    def _ours(self, stored: dict[str, Any], keys: dict[str | None, str]) -> tuple[Totals, list[Parked]]:
        totals: Totals = {
            (zone, measure, label): _number(value) if measure == DWELL_S else int(_number(value))
            for zone, key in keys.items()
            for measure, by_class in stored["totals"].get(key, {}).items()
            for label, value in by_class.items()
        }
        zones = {key: zone for zone, key in keys.items()}
        parked = []
        for each in stored["parked"].get(self._view, []):
            left, top, right, bottom = map(_number, each["box"])
            stays_s = [(zones[key], _number(s)) for key, s in each["stays_s"].items() if key in zones]
            parked.append(Parked(str(each["label"]), (left, top, right, bottom), stays_s))
        return totals, parked

    def result(self, result: Result) -> None:
        self._latest = result.counts

    def second(self, row: Row) -> None:
        if self._latest and row.elapsed_s >= self._due_s:
            events = self._events(self._latest.totals, self._latest.parked)
            if events != self._saved:
                self._due_s = row.elapsed_s + SAVE_EVERY_S
                self._worker.submit(partial(self._write, self._latest))

    @staticmethod
    def _events(totals: Totals, parked: list[Parked]) -> object:
        """What changes only when something happens, unlike the time that a parked car has stayed."""
        return {key: n for key, n in totals.items() if key[1] != DWELL_S}, [each.xyxy for each in parked]

    def _write(self, counts: Counts | None) -> None:
        if counts is None:
            return
        # Read again, as another process may count other lines of this camera.
        stored, keys = {"format_version": FORMAT_VERSION, **self._read()}, self._keys(counts.zones)
        for (zone, measure, label), value in counts.totals.items():
            stored["totals"].setdefault(keys[zone], {}).setdefault(measure, {})[label] = round(value, 2)
        stored["parked"][self._view] = [
            {
                "label": label,
                "box": list(box),
                "stays_s": {keys[zone]: round(s, 2) for zone, s in stays_s},
            }
            for label, box, stays_s in counts.parked
        ]
        write_whole(self.path, json.dumps(stored, indent=1).encode())
        self._saved = self._events(counts.totals, counts.parked)

    def close(self) -> None:
        self._worker.finish(partial(self._write, self._latest))
        self._worker.wait(CLOSING_S)


def _number(value: Any) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(value)
    return float(value)
