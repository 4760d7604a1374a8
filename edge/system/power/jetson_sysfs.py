"""A Jetson's INA3221 monitors, and Thor's INA238, read from sysfs."""

from __future__ import annotations

import math
from pathlib import Path

from edge.system.board import find_chips, read_system_file, read_system_number
from edge.system.power import PowerMeter, Reading
from edge.system.power.jetson_rails import total


class JetsonSysfsMeter(PowerMeter):
    name = "jetson-sysfs"

    def __init__(self, root: Path) -> None:
        drivers = root / "sys/bus/i2c/drivers"
        # For each rail, the files whose product is its power, and that product's unit in watts.
        self._rails: dict[str, tuple[list[Path], float]] = {}
        for label in drivers.glob("ina3221x/*/iio:device*/rail_name_[0-2]"):
            power = label.with_name(f"in_power{label.name[-1]}_input")
            self._rails[read_system_file(label)] = ([power], 1e-3)
        for chip in find_chips(root, "ina3221"):
            for channel in (1, 2, 3):
                files = [chip / f"in{channel}_input", chip / f"curr{channel}_input"]
                self._rails[read_system_file(chip / f"in{channel}_label")] = (files, 1e-6)
        # On any board but Thor, an INA238 is the user's own and may measure anything.
        if "VDD_CPU_SOC_MSS" in self._rails:
            for chip in find_chips(root, "ina238"):
                self._rails["VIN"] = ([chip / "power1_input"], 1e-6)
        self.present = bool(self._rails)

    def read(self) -> Reading:
        rails_w = {}
        for name, (files, unit_w) in self._rails.items():
            values = [value for value in map(read_system_number, files) if value is not None]
            if name and len(values) == len(files):
                rails_w[name] = math.prod(values, start=unit_w)
        return total(rails_w)
