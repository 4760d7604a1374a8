"""Choosing a meter, and sampling it and the board's health away from the frame loop."""

from __future__ import annotations

import contextlib
import itertools
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from edge.core.errors import UserError
from edge.system.power import NoReading, PowerMeter, Reading
from edge.system.power.health import Health
from edge.system.power.ina2xx import Ina2xxMeter
from edge.system.power.jetson_sysfs import JetsonSysfsMeter
from edge.system.power.nvml import NvmlMeter
from edge.system.power.pi_pmic import PiPmicMeter
from edge.system.power.rapl import RaplMeter
from edge.system.power.tegrastats import TegrastatsMeter

KINDS = (JetsonSysfsMeter, TegrastatsMeter, PiPmicMeter, Ina2xxMeter, RaplMeter, NvmlMeter)
METERS: dict[str, Callable[[Path], PowerMeter]] = {kind.name: kind for kind in KINDS}
SAMPLES_A_SECOND = 5
# Of a measurement's time, spent before it and not counted: caches fill, and the governor and meter settle.
SETTLING_SHARE = 0.2


def find_meter(root: Path, name: str | None = None, on_gpu: bool | None = None) -> tuple[PowerMeter, Reading]:
    """The first meter that gives a reading, or the one named. Raises NoReading with each one's reason.

    A meter of one chip alone is no use for work that is done on the other.
    """
    useless = {True: RaplMeter.name, False: NvmlMeter.name, None: ""}[on_gpu]
    reasons = []
    for each in [name] if name else [each for each in METERS if each != useless]:
        meter = METERS[each](root)
        if meter.present:
            try:
                return meter, meter.read()
            except NoReading as error:
                meter.close()
                reasons.append(f"{meter.name}: {error}")
    if name:
        raise UserError(
            f"{''.join(reasons) or f'There is no {name} meter here'}. Leave out --meter to take any."
        )
    raise NoReading("; ".join(reasons) or "no Jetson, Pi 5, INA2xx or RAPL power sensor was found")


class Monitor:
    def __init__(self, root: Path, name: str | None = None, on_gpu: bool | None = None) -> None:
        self.meter: PowerMeter | None = None
        self.first_reading: Reading | None = None
        self.why_no_meter: str | None = None
        self._samples_w: deque[float] = deque()
        try:
            self.meter, self.first_reading = find_meter(root, name, on_gpu)
        except NoReading as error:
            self.why_no_meter = str(error)
        self._health = Health(root)
        self.temperature_c = self._health.temperature_c()
        self.throttling = self._health.throttling()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._sample, daemon=True)

    def start(self) -> None:
        """If it has started already, the samples so far are dropped."""
        self.take_samples_w()
        if self._thread.ident is None:
            self._thread.start()

    def idle_w(self, seconds: float) -> float | None:
        """The mean power while this thread sleeps."""
        self.start()
        time.sleep(seconds * SETTLING_SHARE)
        self.take_samples_w()
        time.sleep(seconds)
        return self.take_mean_w()

    def take_mean_w(self) -> float | None:
        samples_w = self.take_samples_w()
        return statistics.mean(samples_w) if samples_w else None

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
