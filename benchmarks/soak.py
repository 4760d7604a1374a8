"""A long run of each task, all at once, with everything on and faults along the way. Needs mosquitto.

python -m benchmarks.soak [--rounds N]

It fails if memory, threads or descriptors grow, if a folder exceeds the cap, or if the history stops.
"""

from __future__ import annotations

import argparse
import contextlib
import resource
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks import publish
from benchmarks.rig import logged, private_mb, wait_for_frames
from benchmarks.scenes import SCENES, add_scene_options, tiny_model
from benchmarks.station import Station

FPS, CALM_S, WARM_UP_ROUNDS, CAP_MB = 60, 8, 4, 0.3
# How far each may rise above its most in the warm-up.
SLACK = {"memory_mb": 5, "threads": 2, "descriptors": 2}
CAPPED = {
    "log": "logs/*.*",
    "history": "logs/history/**/*.*",
    "snapshots": "snapshots/*",
    "collected": "collected/*",
}


def cause_faults(station: Station, stall: bool) -> None:
    stream, viewer, pid = station.stream, station.viewer, station.camera.pid
    stream.state = "stalled" if stall else "unplugged"
    time.sleep(9 if stall else 1)
    stream.state = "on"
    time.sleep(2)
    wait_for_frames(station.folder / "logs")
    station.kill_broker()
    # No file can grow, as on a full disk.
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    with viewer.stalled():
        time.sleep(3)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    station.start_broker()
    whole = station.model.read_bytes()
    for content in (whole[:-100], whole):
        station.model.write_bytes(content)
        time.sleep(2)
    if station.scene.shot:
        for _ in range(5):
            station.teach("one")
            time.sleep(0.2)
        viewer.ask("undo", {})


def browse(station: Station) -> int:
    """As in the page's History and Review. Gives the number of the newest event that has a picture."""
    viewer = station.viewer
    pictured = [event["id"] for event in viewer.ask("history/events")["events"] if event["picture"]]
    frames = [frame["id"] for group in viewer.ask("review")["groups"] for frame in group["frames"]]
    paths = [f"history/thumbnail?id={n}" for n in pictured[:5]] + [
        f"review/picture?id={n}" for n in frames[:5]
    ]
    for path in ("history/day", "history/events.csv", *paths):
        with contextlib.suppress(OSError):  # The cap may just have taken it.
            viewer.fetch(path)
    return max(pictured, default=0)


def look(station: Station) -> dict[str, float]:
    """The camera stands still meanwhile, or a file might be counted with the one that replaces it."""
    pid = station.camera.pid
    station.camera.send_signal(signal.SIGSTOP)
    try:
        while "stopped" not in Path(f"/proc/{pid}/status").read_text():
            time.sleep(0.002)
        threads, descriptors = (len(list(Path(f"/proc/{pid}", name).iterdir())) for name in ("task", "fd"))
        found = {"memory_mb": private_mb(pid), "threads": threads, "descriptors": descriptors}
        for name, pattern in CAPPED.items():
            with contextlib.suppress(FileNotFoundError):  # A write that was under way has just ended.
                found[name] = sum(path.stat().st_size for path in station.folder.glob(pattern)) / 1e6
        return found
    finally:
        station.camera.send_signal(signal.SIGCONT)


def sample(station: Station) -> dict[str, Any]:
    """The process's least in several looks, as a request may be under way at any one; and the disk's most."""
    looks = []
    for _ in range(8):
        looks.append(look(station))
        time.sleep(0.25)
    rows = logged(station.folder / "logs")
    return {
        "seconds": float(rows[-1]["elapsed_s"]),
        "frames": sum(int(row["frames"]) for row in rows),
        "events": browse(station),
        **{name: min(each[name] for each in looks) for name in SLACK},
        "disk_mb": {name: max(each.get(name, 0) for each in looks) for name in CAPPED},
    }


def soak(task: str, model: Path, folder: Path, rounds: int) -> dict[str, Any]:
    samples: list[dict[str, Any]] = []
    with contextlib.closing(Station(SCENES[task], model, folder, FPS)) as station:
        station.start("--cap", CAP_MB)
        wait_for_frames(folder / "logs")
        station.viewer.watching = True
        for number in range(WARM_UP_ROUNDS + rounds):
            cause_faults(station, stall=number % 4 == 1)
            time.sleep(CALM_S)
            samples.append(sample(station))
            print(task, samples[-1], file=sys.stderr)
        station.camera.terminate()
        station.wait()
    print(task, *+station.said, sep="\n  ", file=sys.stderr)
    warm, later = samples[:WARM_UP_ROUNDS], samples[WARM_UP_ROUNDS:]
    levels = {name: [max(each[name] for each in part) for part in (warm, later)] for name in SLACK}
    disk_mb = {name: max(each["disk_mb"][name] for each in samples) for name in CAPPED}
    faults = [f"{name} grew" for name, (first, most) in levels.items() if most > first + SLACK[name]]
    faults += [f"{name} exceeded the cap" for name, most in disk_mb.items() if most > CAP_MB]
    faults += ["the history stopped"] * any(b["events"] <= a["events"] for a, b in pairwise(samples))
    faults += ["it did not stop cleanly"] * bool(station.camera.returncode)
    faults += ["a traceback"] * bool(station.times_said("Traceback"))
    faults += ["the history was damaged"] * bool(station.times_said("history is damaged"))
    return {
        **{key: samples[-1][key] for key in ("frames", "events", "seconds")},
        "warm_and_most": levels,
        "most_disk_mb": disk_mb,
        "faults": faults,
        "after_each_round": samples,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=24, help="after the warm-up; each takes about 27 s")
    add_scene_options(parser)
    given = parser.parse_args()
    models = {task: tiny_model(task, given.work) for task in given.tasks}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(models)) as pool:
        runs = pool.map(lambda task: soak(task, models[task], Path(folder, task), given.rounds), models)
        tasks = dict(zip(models, runs))
    publish("soak", {"rounds": given.rounds, "cap_mb": CAP_MB, "tasks": tasks})
    return any(run["faults"] for run in tasks.values())


if __name__ == "__main__":
    sys.exit(main())
