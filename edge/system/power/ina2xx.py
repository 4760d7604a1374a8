"""An INA219, INA226 or INA260 that the user has wired in, read through its kernel driver."""

from __future__ import annotations

from pathlib import Path

from edge.system.board import find_chips, read_system_number
from edge.system.power import NoReading, PowerMeter, Reading


class Ina2xxMeter(PowerMeter):
    name = "ina2xx"

    def __init__(self, root: Path) -> None:
        kinds = ("ina219", "ina226", "ina260")
        self._chips = [(kind, chip) for kind in kinds for chip in find_chips(root, kind)]
        self.present = bool(self._chips)

    def read(self) -> Reading:
        kind, chip = self._chips[0]
        power_uw = read_system_number(chip / "power1_input")
        if power_uw is None:
            raise NoReading(f"{chip / 'power1_input'} cannot be read; check the chip's wiring")
        covers = f"whatever is wired through the {kind.upper()}, which may not be the whole board"
        return Reading(power_uw / 1e6, {kind: power_uw / 1e6}, covers)
