"""A Jetson's rails as NVIDIA's tegrastats prints them, for when sysfs cannot be read."""

from __future__ import annotations

import re
import subprocess
import threading
import time
from pathlib import Path

from edge.system.board import find_program
from edge.system.power import NoReading, PowerMeter, Reading
from edge.system.power.jetson_rails import total

INTERVAL_MS = 200
FIRST_LINE_WAIT_S = 3.0
STALE_AFTER_S = 3.0
# `NAME 1022/1022` or `NAME 5299mW/5299mW[/5299mW]`, the present value first; not `RAM 534/3964MB`.
RAIL = re.compile(r"(?<!\S)(\w+) (\d+)(?:mW)?(?:/\d+(?:mW)?)+(?!\S)")


def parse_line(line: str) -> Reading:
    return total({name: int(power_mw) / 1000 for name, power_mw in RAIL.findall(line)})


class TegrastatsMeter(PowerMeter):
    name = "tegrastats"

    def __init__(self, root: Path) -> None:
        self._program = find_program("tegrastats", root)
        self._process: subprocess.Popen[bytes] | None = None
        self._latest = ("", -STALE_AFTER_S)
        self._heard = threading.Event()
        self.present = self._program is not None

    def read(self) -> Reading:
        if self._process is None:
            self._start()
        line, heard_s = self._latest
        if not line or time.monotonic() - heard_s > STALE_AFTER_S:
            raise NoReading("it prints nothing; check that `tegrastats` runs")
        return parse_line(line)

    def _start(self) -> None:
        command = [str(self._program), "--interval", str(INTERVAL_MS)]
        try:
            self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        except OSError as error:
            raise NoReading(f"it does not start: {error}") from error
        threading.Thread(target=self._listen, daemon=True).start()
        self._heard.wait(FIRST_LINE_WAIT_S)

    def _listen(self) -> None:
        assert self._process is not None and self._process.stdout is not None
        with self._process.stdout as lines:
            for line in filter(bytes.strip, lines):
                self._latest = (line.decode(errors="replace"), time.monotonic())
                self._heard.set()
        self._heard.set()

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
