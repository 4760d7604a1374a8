"""The energy counters of x86 processors."""

from __future__ import annotations

import time
from pathlib import Path

from edge.system.board import read_system_file, read_system_number
from edge.system.power import NoReading, PowerMeter, Reading

COVERS = "the CPU package only, without memory, GPU, screen and the rest of the machine"
# Over less, the counter's steps show; over more, it is no longer the power now.
SHORTEST_S, LONGEST_S = 0.1, 1.0


class RaplMeter(PowerMeter):
    name = "rapl"

    def __init__(self, root: Path) -> None:
        zones = sorted(root.glob("sys/class/powercap/intel-rapl:*"))
        named = {read_system_file(zone / "name"): zone for zone in zones}
        # The other zones lie inside the packages, or around them.
        self._zones = {name: zone for name, zone in named.items() if name.startswith("package")}
        self._last: tuple[float, dict[str, int]] | None = None
        self.present = bool(self._zones)

    def read(self) -> Reading:
        if self._last is None or time.monotonic() - self._last[0] > LONGEST_S:
            self._last = self._count()
        since_s, before_uj = self._last
        time.sleep(max(0.0, since_s + SHORTEST_S - time.monotonic()))
        now_s, now_uj = self._last = self._count()
        rails_w = {}
        for name, zone in self._zones.items():
            used_uj = now_uj[name] - before_uj[name]
            if used_uj < 0:
                used_uj += read_system_number(zone / "max_energy_range_uj") or 0
            rails_w[name] = used_uj / 1e6 / (now_s - since_s)
        if min(rails_w.values()) <= 0:
            raise NoReading("its counter stands still, as in a virtual machine")
        return Reading(sum(rails_w.values()), rails_w, COVERS)

    def _count(self) -> tuple[float, dict[str, int]]:
        counts_uj = {}
        for name, zone in self._zones.items():
            count_uj = read_system_number(zone / "energy_uj")
            if count_uj is None:
                raise NoReading(f"only root may read it; run `sudo chmod a+r {zone}/energy_uj`")
            counts_uj[name] = count_uj
        return time.monotonic(), counts_uj
