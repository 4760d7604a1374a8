"""An NVIDIA graphics card's own meter, through the driver's library."""

from __future__ import annotations

import contextlib
import ctypes
from pathlib import Path
from typing import Any

from edge.system.power import NoReading, PowerMeter, Reading

COVERS = "the first NVIDIA card only, without the CPU and the rest of the machine"


class NvmlMeter(PowerMeter):
    name = "nvml"

    def __init__(self, root: Path) -> None:
        self._library: Any = None
        self._device, self._started = ctypes.c_void_p(), False
        if (root / "proc/driver/nvidia").exists():
            with contextlib.suppress(OSError):
                self._library = ctypes.CDLL("libnvidia-ml.so.1")
        self.present = self._library is not None

    def _call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self._library, function)(*arguments):
            raise NoReading(f"{function} failed with status {status}; see whether `nvidia-smi` shows watts")

    def read(self) -> Reading:
        if not self._started:
            self._call("nvmlInit_v2")
            self._started = True
            self._call("nvmlDeviceGetHandleByIndex_v2", 0, ctypes.byref(self._device))
        power_mw = ctypes.c_uint()
        self._call("nvmlDeviceGetPowerUsage", self._device, ctypes.byref(power_mw))
        return Reading(power_mw.value / 1000, {"gpu0": power_mw.value / 1000}, COVERS)

    def close(self) -> None:
        if self._started:
            self._library.nvmlShutdown()
            self._started = False
