"""The Raspberry Pi 5's power chip, read through vcgencmd."""

from __future__ import annotations

import re
from pathlib import Path

from edge.system.board import ask_program, find_program
from edge.system.power import NoReading, PowerMeter, Reading

COVERS = "the Pi 5's PMIC rails, without USB, HATs, NVMe and conversion loss"


def parse_adc(text: str) -> Reading:
    amps, volts = (
        dict(re.findall(rf"(\w+)_{unit} {kind}\(\d+\)=(\d+(?:\.\d+)?){unit}", text))
        for kind, unit in (("current", "A"), ("volt", "V"))
    )
    if "not registered" in text:
        raise NoReading("only the Pi 5 can measure its own power; earlier ones need an INA219")
    if "open device file" in text or "VCHI" in text:
        raise NoReading("vcgencmd is refused; run `sudo usermod -aG video $USER` and log in again")
    if not amps or not amps.keys() <= volts.keys():
        raise NoReading(f"`vcgencmd pmic_read_adc` gave no whole answer: {text[:80]!r}")
    rails_w = {name: float(current) * float(volts[name]) for name, current in amps.items()}
    return Reading(sum(rails_w.values()), rails_w, COVERS)


class PiPmicMeter(PowerMeter):
    name = "pi5-pmic"

    def __init__(self, root: Path) -> None:
        self._root = root
        self.present = find_program("vcgencmd", root) is not None

    def read(self) -> Reading:
        return parse_adc(ask_program("vcgencmd", "pmic_read_adc", root=self._root))
