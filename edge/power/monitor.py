"""Choosing a meter, and sampling it and the board's health away from the frame loop."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections import deque
from pathlib import Path

from edge.power import NoReading, PowerMeter, Reading
from edge.power.health import Health
from edge.power.ina2xx import Ina2xxMeter
from edge.power.jetson_sysfs import JetsonSysfsMeter
from edge.power.pi_pmic import PiPmicMeter
from edge.power.tegrastats import TegrastatsMeter

METERS = (JetsonSysfsMeter, TegrastatsMeter, PiPmicMeter, Ina2xxMeter)
SAMPLES_A_SECOND = 5


def find_meter(root: Path) -> tuple[PowerMeter, Reading]:
    """The first meter that gives a reading. Raises NoReading with each one's reason."""
    reasons = []
    for kind in METERS:
        meter: PowerMeter = kind(root)
        if meter.present():
            try:
                return meter, meter.read()
            except NoReading as error:
                meter.close()
                reasons.append(f"{meter.name}: {error}")
    raise NoReading("; ".join(reasons) or "no Jetson, Pi 5 or INA2xx power sensor was found")


class Monitor:
    def __init__(self, root: Path) -> None:
        self.meter: PowerMeter | None = None
        self.first_reading: Reading | None = None
        self.why_no_meter: str | None = None
        self._samples_w: deque[float] = deque()
        try:
            self.meter, self.first_reading = find_meter(root)
        except NoReading as error:
            self.why_no_meter = str(error)
        self._health = Health(root)
        self.temperature_c = self._health.temperature_c()
        self.throttling = self._health.throttling()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._sample, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def take_samples_w(self) -> list[float]:
        """The power samples since the last call."""
        return [self._samples_w.popleft() for _ in range(len(self._samples_w))]

    def _sample(self) -> None:
        for count in itertools.count(1):
            if self.meter is not None:
                with contextlib.suppress(NoReading):
                    self._samples_w.append(self.meter.read().power_w)
            if count % SAMPLES_A_SECOND == 0:
                self.temperature_c = self._health.temperature_c()
                self.throttling = self._health.throttling()
            if self._stop.wait(1 / SAMPLES_A_SECOND):
                return

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(timeout=0.5)
        if self.meter is not None:
            self.meter.close()
