"""A long run with the page, the log and MQTT on, and faults along the way. Needs Linux and mosquitto.

python -m benchmarks.soak [FRAMES]
"""

from __future__ import annotations

import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import command, publish, smobilenet
from benchmarks.drawn import drawn, write_drawn
from benchmarks.rig import LOOPBACK, Stream, Viewer, free_port, logged, private_mb, wait_for_frames
from edge.imaging.preprocessing import as_jpeg

# Small and quick, so that a million frames take minutes.
SIZE_PX, FPS = 32, 2500
CALM_S, WARM_UP_ROUNDS = 15, 2


class Soak:
    def __init__(self, folder: Path) -> None:
        self._folder, self._model = folder, folder / "smobilenet.tflite"
        photos = write_drawn(folder / "photos", 2, 20)
        smobilenet("train", photos, "--out", folder, "--size", SIZE_PX, "--epochs", 0)
        smobilenet("convert", folder / "smobilenet.pt", "--out", folder)
        self._broker_port, port = free_port(), free_port()
        self._broker = self._start_broker()
        self._stream = Stream([as_jpeg(drawn(n // FPS, n % 20), 80) for n in range(2 * FPS)], FPS)
        self._viewer = Viewer(port)
        words = ("--engine", self._model, "--source", self._stream.url, "--web", "--web-port", port, "--json")
        triggers = ("--mqtt", f"{LOOPBACK}:{self._broker_port}", "--snapshots", "snapshots", "--cap", 0.2)
        self._camera = subprocess.Popen(
            command("camera", *words, *triggers),
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        wait_for_frames(folder / "logs")
        self._viewer.watching = True

    def _start_broker(self) -> subprocess.Popen[bytes]:
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        return subprocess.Popen([program, "-p", str(self._broker_port)], stderr=subprocess.DEVNULL)

    def faults(self, stall: bool) -> None:
        self._stream.state = "stalled" if stall else "unplugged"
        time.sleep(9 if stall else 1)
        self._stream.state = "on"
        time.sleep(2)
        wait_for_frames(self._folder / "logs")
        self._broker.kill()
        self._broker.wait()
        # No file can grow, as on a full disk.
        limits = resource.prlimit(self._camera.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        with self._viewer.stalled():
            time.sleep(4)
        resource.prlimit(self._camera.pid, resource.RLIMIT_FSIZE, limits)
        self._broker = self._start_broker()
        whole = self._model.read_bytes()
        for content in (whole[:-100], whole):
            self._model.write_bytes(content)
            time.sleep(2)
        for _ in range(5):
            self._viewer.ask("teach", {"label": "new", "step": "one"})
            time.sleep(0.2)
        self._viewer.ask("undo", {})

    def sample(self) -> dict[str, float]:
        """The least of several looks, as a request or a write may be under way at any one."""
        process, looks = Path(f"/proc/{self._camera.pid}"), []
        for _ in range(20):
            counts = (len(list((process / name).iterdir())) for name in ("task", "fd"))
            looks.append((private_mb(self._camera.pid), *counts))
            time.sleep(0.1)
        frames = sum(int(row["frames"]) for row in logged(self._folder / "logs"))
        return {"frames": frames, **dict(zip(("memory_mb", "threads", "descriptors"), map(min, zip(*looks))))}

    def stop(self) -> dict[str, Any]:
        start_s = time.monotonic()
        self._camera.terminate()
        printed = self._camera.communicate()[0]
        self._broker.kill()
        summary = json.loads(printed)
        return {
            "stop_s": time.monotonic() - start_s,
            **{key: summary[key] for key in ("frames", "dropped", "seconds")},
        }


def main(frames: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        soak, samples = Soak(Path(folder)), list[dict[str, float]]()
        try:
            while len(samples) <= WARM_UP_ROUNDS or samples[-1]["frames"] < frames:
                soak.faults(stall=len(samples) % 4 == 1)
                time.sleep(CALM_S)
                samples.append(soak.sample())
                print(samples[-1], file=sys.stderr)
        finally:
            summary = soak.stop()
    warm, *later = samples[WARM_UP_ROUNDS - 1 :]
    growth = {name: max(sample[name] for sample in later) - warm[name] for name in warm if name != "frames"}
    publish("soak", {**summary, "most_growth_after_warm_up": growth, "after_each_round": samples})


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
